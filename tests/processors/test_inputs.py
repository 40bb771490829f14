"""The files that `ingest` reads."""

import base64
import gzip
import json
import random
import re
import sqlite3
from contextlib import closing

import pytest
import zstandard
from google.protobuf.json_format import MessageToDict

from groundwatch_core.errors import InputError
from groundwatch_core.keys import Keys
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_core.times import parse_time
from groundwatch_processors.inputs import read_inputs
from groundwatch_processors.inputs.spill import Spill
from tests.support.spans import agent, assemble, chat, exchange, log, request, span

REQUESTS = [
    request(chat(2, 1, None, None)),
    request(log("gen_ai.client.inference.operation.details", 2, exchange("chat", "Hola", "Buenas"))),
    request(agent(1, 0, None, None)),
]


def as_json(message, **options):
    text = json.dumps(MessageToDict(message, use_integers_for_enums=True), **options)
    return re.sub(r'(Id": ")([^"]+)', lambda match: match[1] + base64.b64decode(match[2]).hex(), text).encode()


def framed(bodies):
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


BODIES = [item.SerializeToString() for item in REQUESTS]
KEYS = Keys([b"k" * 32])
METRICS = b'{"resourceMetrics": []}'


@pytest.fixture
def read(tmp_path):
    def reading(*contents, name="input", **settings):
        paths = [tmp_path / f"{number}.{name}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        errors = []
        turns = sorted(read_inputs(paths, TraceSettings(**settings), KEYS, errors.append), key=lambda turn: turn.time)
        reading.errors = [str(error).removeprefix(f"{paths[0]}, ") for error in errors]
        return turns

    return reading


@pytest.mark.parametrize(
    "files",
    [
        BODIES[::-1],
        [gzip.compress(body) for body in BODIES],
        [as_json(item, indent=2) for item in REQUESTS],
        [as_json(REQUESTS[0]), *BODIES[1:]],
        [b"\xef\xbb\xbf" + b"\r\n".join([*map(as_json, REQUESTS), b"", METRICS])],
        [framed(BODIES)],
        [framed(map(zstandard.compress, BODIES))],
        [framed(zstandard.compress(as_json(item)) for item in REQUESTS)],
    ],
    ids=["protobuf", "gzip", "indented", "mixed", "lines", "framed", "framed-zstd", "framed-json"],
)
def test_otlp_in_every_wrapping(read, files):
    (turn,) = read(*files)
    assert ([turn], turn.answer, read.errors) == (assemble(*REQUESTS), "Buenas", [])


def test_a_bad_request_is_reported_by_line_and_the_rest_are_read(read):
    lines = [as_json(REQUESTS[0]), b'{"resourceSpans": [', as_json(REQUESTS[1]), b"oops", as_json(REQUESTS[2])]
    assert read(b"\n".join(lines)) == assemble(*REQUESTS)
    assert [error[:6] for error in read.errors] == ["line 2", "line 4"]


def test_unreadable_files_raise_after_the_others_are_read(tmp_path):
    (tmp_path / "cut").write_bytes(framed(BODIES) + framed(BODIES)[:9])
    found = []
    with pytest.raises(InputError, match=r"(?s)cannot read .*request 4: the file ends"):
        found.extend(read_inputs([tmp_path / "missing", tmp_path / "cut"], TraceSettings(), KEYS, pytest.fail))
    assert found == assemble(*REQUESTS)


def chats(turns):
    return [(turn.conversation_id, turn.question, turn.answer, len(turn.history)) for turn in turns]


CHATS = [("a", "Hola", "Buenas", 0), ("b", "Oi", "Olá", 0), ("a", "¿Abrís?", "Sí", 2)]
BY_MESSAGE = [
    "a;Cliente;Hola;2026-09-01 10:00:00",
    "b;user;Oi;2026-09-01 10:00:01",
    "a;Bot;Buenas;2026-09-01 10:00:02",
    "b;assistant;Olá;2026-09-01 10:00:03",
    "a;Cliente;¿Abrís?;2026-09-01 10:01:00",
    "a;Bot;Sí;2026-09-01 10:01:00",
]


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_for_each_message_oldest_or_newest_first(read, order):
    turns = read("Chats\n\nSession ID;Sender;Text;Timestamp\n" + "\n".join(BY_MESSAGE[::order]))
    assert (chats(turns), read.errors) == (CHATS, [])
    assert (turns[0].time, turns[0].duration) == (parse_time("2026-09-01T10:00:00Z"), 2)


def test_a_row_for_each_question(read):
    rows = 'a,Hola,Buenas,"[""Doc""]",gpt-4o,100,10\nb,Oi,Olá,[],,,\na,¿Abrís?,Sí,,own,5,5'
    turns = read("conversation_id,user,assistant,sources,model,prompt_tokens,completion_tokens\n" + rows)
    assert chats(turns) == CHATS
    assert [(turn.sources, turn.cost_usd, turn.unpriced_tokens) for turn in turns] == [
        (["Doc"], pytest.approx(0.00035), 0),
        ([], None, 0),
        (None, None, 10),
    ]


@pytest.mark.parametrize(("cell", "tokens"), [("1.200", 1200), ("1 200", 1200), ("1200.0", 1200), ("n/a", None)])
def test_counts_as_spreadsheets_write_them(read, cell, tokens):
    (turn,) = read(f"question;answer;model;input_tokens;output_tokens\nq;a;gpt-4o;{cell};5")
    assert (turn.input_tokens, turn.cost_usd is None) == (tokens, tokens is None)


def test_a_row_for_each_conversation(read):
    messages = [{"role": "user", "content": "Hola"}, {"role": "assistant", "content": "Buenas"}] * 2
    cell = json.dumps(messages).replace('"', '""')
    as_lines = read(json.dumps({"id": "a", "messages": messages, "time": "2026-09-01", "user_id": 7}))
    assert as_lines == read(f'id,messages,time,user_id\na,"{cell}",2026-09-01,7')
    assert chats(as_lines) == [("a", "Hola", "Buenas", 0), ("a", "Hola", "Buenas", 2)]
    assert len({turn.id for turn in as_lines}) == 2


def test_ids_repeat_for_a_file_read_again_and_differ_between_equal_rows(read):
    text = "question,answer\nHola,Buenas\nHola,Buenas\n"
    ids = [turn.id for turn in read(text)]
    assert len(set(ids)) == 2
    assert [turn.id for turn in read("\n" + text + "Oi,Olá\n", name="csv")][:2] == ids


def test_the_same_words_on_another_day_are_another_turn(read):
    days = (f"conversation_id,question,answer,time\na,Hola,Buenas,2026-09-0{day}" for day in (1, 2))
    assert len({turn.id for day in days for turn in read(day)}) == 2


def test_an_export_that_overlaps_an_earlier_one_repeats_its_ids(read):
    header = "session_id;role;text;time\n"
    whole, later = read(header + "\n".join(BY_MESSAGE)), read(header + "\n".join(BY_MESSAGE[4:]))
    assert [turn.id for turn in later] == [whole[-1].id]


def test_bad_rows_are_reported_by_line(read):
    rows = [{"question": "a", "answer": "b"}, {"messages": 3}, {"role": "narrator", "content": "x"}, {"colour": "red"}]
    rows.append({"question": "a", "answer": "b", "time": "03/04/2026"})
    assert len(read("\n".join(map(json.dumps, rows)) + "\n{broken")) == 1
    assert [error[:6] for error in read.errors] == [f"line {number}" for number in range(2, 7)]
    assert "two ways" in read.errors[3]


@pytest.mark.parametrize("one_trace", [False, True])
def test_traces_give_the_same_turns_in_any_order_and_size_of_files(read, one_trace):
    details, spans, logs = "gen_ai.client.inference.operation.details", [span(1, at=(0, 700))], []
    for n in range(1, 200):
        trace, at = 1 if one_trace else n, (3 * n, 3 * n + 2)
        spans += [chat(2 * n + 1, 2 * n, None, None, trace=trace, at=at)]
        spans += [agent(2 * n, int(one_trace), None, None, trace=trace, at=(at[0], at[1] + 0.5))]
        logs += [log(details, 2 * n + 1, exchange("chat", f"q{n}", f"a{n}"), trace=trace, at=at[1])]
    whole = assemble(request(*spans), request(*logs))
    assert [turn.answer for turn in whole] == [f"a{n}" for n in range(1, 200)]
    for size in (7, 150):
        shuffled = [random.Random(size).sample(items, len(items)) for items in (spans, logs)]
        bodies = [request(*items[at : at + size]) for items in shuffled for at in range(0, len(items), size)]
        files = [body.SerializeToString() for body in random.Random(size).sample(bodies, len(bodies))]
        assert read(*files, assembly_megabytes=0.05) == whole


def test_an_evaluation_with_no_trace_finds_its_response_in_a_later_file(read):
    score = {"gen_ai.evaluation.name": "tone", "gen_ai.evaluation.score.value": 1.0}
    scores = [
        log("gen_ai.evaluation.result", 0, score | {"gen_ai.response.id": f"r{n}"}, at=9 * n + 7, trace=0)
        for n in (1, 2)
    ]
    calls = [chat(1, trace=n, at=(9 * n, 9 * n + 5), more={"gen_ai.response.id": f"r{n}"}) for n in (1, 2)]
    items = read(request(*scores).SerializeToString(), request(*calls).SerializeToString())
    assert [item.turn_id for item in items[1::2]] == [item.id for item in items[::2]] != []


def test_questions_meet_their_answers_however_far_apart_they_were_saved(read):
    files = [
        "chat_id,role,text,time\n" + "".join(f"c{n},{role},{role} {n},2026-09-01 10:0{minute}\n" for n in range(300))
        for role, minute in (("assistant", 1), ("user", 0))
    ]
    turns = read(*files, assembly_megabytes=0.05)
    assert set(chats(turns)) == {(f"c{n}", f"user {n}", f"assistant {n}", 0) for n in range(300)}


@pytest.mark.parametrize("parts", [((4, 6), (0, 4)), ((0, 5), (2, 6)), ((0, 6), (0, 6))])
def test_exports_may_overlap_and_come_in_any_order(read, parts):
    assert chats(read(*("session_id;role;text;time\n" + "\n".join(BY_MESSAGE[a:b]) for a, b in parts))) == CHATS


def test_a_log_of_requests_counts_the_history_that_it_repeats_once(read):
    said = [{"role": role, "content": f"{role} {n}"} for n in range(3) for role in ("user", "assistant")]
    rows = [
        {
            "chat_id": "a",
            "time": f"2026-09-0{n}",
            "messages": [{"role": "system", "content": f"doc {n}"}, *said[: 2 * n]],
        }
        for n in (3, 1, 2)
    ]
    turns = read(*["\n".join(map(json.dumps, rows))] * 2)
    assert chats(turns) == [("a", f"user {n}", f"assistant {n}", 2 * n) for n in range(3)]
    assert [[item.text for item in turn.evidence if item.kind == "prompt"][-1] for turn in turns] == [
        "doc 1",
        "doc 2",
        "doc 3",
    ]


def test_each_reply_of_a_turn_adds_its_tokens(read):
    rows = "c,user,Hola,,,\nc,assistant,Un momento,gpt-4o,100,10\nc,assistant,Buenas,gpt-4o,200,20"
    (turn,) = read("chat_id,role,content,model,input_tokens,output_tokens\n" + rows)
    assert (turn.input_tokens, turn.output_tokens, turn.cost_usd) == (300, 30, pytest.approx(0.00105))


def test_a_conversation_too_long_to_hold_loses_no_turn(read):
    turns = read("chat_id,question,answer\n" + "".join(f"c,q{n},a\n" for n in range(200)), assembly_megabytes=0.05)
    assert [turn.question for turn in turns] == [f"q{n}" for n in range(200)]
    assert max(len(turn.history) for turn in turns) < 100


def test_a_turns_id_cannot_be_worked_out_from_its_conversation_id(tmp_path):
    (path := tmp_path / "log.csv").write_text("chat_id,question,answer,time\n+34600111222,q,a,2026-09-01")
    one, other = (next(read_inputs([path], TraceSettings(), keys, pytest.fail)) for keys in (KEYS, Keys([b"other"])))
    assert one.trace_id != other.trace_id
    assert one.span_id != other.span_id


def test_the_spill_holds_nothing_readable(tmp_path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda _: connect(tmp_path / "spill", isolation_level=None))
    with closing(Spill()) as spill:
        spill.add(b"the key", 1.0, b"ana@example.com")
        saved = (tmp_path / "spill").read_bytes()
        assert (b"the key" in saved, b"ana@example.com" in saved) == (True, False)
        assert [list(pieces) for pieces in spill.groups()] == [[(1.0, b"ana@example.com")]]


def test_a_deeply_nested_row_does_not_stop_the_others(read):
    call = '{"role": "assistant", "tool_calls": [{"name": "t", "arguments": ' + "[" * 700 + "]" * 700 + "}]}"
    turns = read(f'{{"messages": [{call}]}}\n{{"question": "q", "answer": "a"}}')
    assert (turns[-1].answer, len(turns) + len(read.errors)) == ("a", 2)


def test_a_real_log(shared):
    path = shared / "data/signals/trajectories_tau.jsonl.gz"
    turns = list(read_inputs([path], TraceSettings(), KEYS, pytest.fail))

    def conversations(test):
        return len({turn.conversation_id for turn in turns if any(map(test, turn.tools))})

    assert len({turn.conversation_id for turn in turns}) == 144
    assert (conversations(lambda call: call.hands_over), conversations(lambda call: call.outcome != "ok")) == (37, 26)


def test_spans_with_ids_in_base64_are_not_dropped_in_silence(tmp_path):
    (path := tmp_path / "traces.json").write_text(json.dumps(MessageToDict(request(chat(1), chat(2)))))
    errors = []
    assert list(read_inputs([path], TraceSettings(), KEYS, errors.append)) == []
    assert [bool(re.search("line 1: 2 spans were left out.* in hex", str(error))) for error in errors] == [True]
