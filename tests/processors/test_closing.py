"""When a turn closes, and what becomes of spans that are late, repeated or never sent."""

import pytest

from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.assembly import Assembler
from tests.support.spans import REMOTE, agent, asks, chat, log, request, retrieval, sdk_turn, span, tool

ASKS = [asks(("c1", "refund", {}))]


class Partition:
    """Seconds count from 0, and a request's offset is its second."""

    def __init__(self, **settings):
        self.assembler = Assembler(TraceSettings(**settings))

    def send(self, second, *items, **options):
        self.assembler.add(request(*items, **options), 1000 + second, second)

    def at(self, second):
        return self.assembler.close(1000 + second)


@pytest.fixture
def partition():
    return Partition()


def test_a_turn_closes_a_quiet_period_after_its_last_span(partition):
    partition.send(0, agent(1))
    partition.send(3, chat(2, 1))
    assert (partition.at(7.9), partition.assembler.oldest_open_offset) == ([], 0)
    (turn,) = partition.at(8)
    assert (turn.input_tokens, turn.arrival, turn.anchored, turn.duration) == (100, 1003, True, 10)
    assert partition.assembler.oldest_open_offset is None


def test_children_wait_for_their_anchor_through_a_slow_tool(partition):
    partition.send(0, chat(2, 1, reply=ASKS))
    assert partition.at(400) == []
    partition.send(400, tool(3, 1, "refund", result="ok", at=(6, 7)), chat(4, 1, at=(7, 9)), agent(1))
    (turn,) = partition.at(405)
    assert (turn.span_id, turn.input_tokens) == (f"{1:016x}", 200)


def test_the_sdks_children_wait_for_their_turn_span(partition):
    partition.send(0, chat(2, 1), scope="groundwatch")
    assert partition.at(599) == []
    assert len(partition.at(600)) == 1


def test_a_root_that_never_arrives(partition, risen):
    partition.send(0, retrieval(2, 1, ["Abrimos a las nueve."]), chat(3, 1))
    assert partition.at(59) == []
    (turn,) = partition.at(60)
    assert (turn.question, turn.sources, turn.anchored) == ("Hola", ["Abrimos a las nueve."], False)
    partition.send(70, agent(1))
    assert (partition.at(700), risen("late_fragments", stage="assemble")) == ([], 1)


@pytest.mark.parametrize("anchor", [sdk_turn(1, 9), agent(1, 9, flags=REMOTE), agent(1, 9, flags=0)])
def test_a_turn_does_not_wait_for_a_parent_that_is_not_ours(partition, anchor):
    partition.send(0, chat(2, 1), anchor)
    assert len(partition.at(5)) == 1


def test_a_sub_agent_waits_for_its_parent_in_the_same_process(partition):
    partition.send(0, chat(3, 2), agent(2, 1))
    assert partition.at(30) == []
    partition.send(30, chat(5, 4, at=(7, 8)), agent(4, 1), agent(1))
    assert [turn.input_tokens for turn in partition.at(35)] == [200]


def test_a_root_that_ends_before_the_tool_loop(partition):
    partition.send(0, chat(2, 1, reply=ASKS), agent(1, answer=None, at=(0, 6)))
    assert partition.at(20) == []
    partition.send(20, chat(3, 1, at=(20, 21)))
    assert [turn.answer for turn in partition.at(25)] == ["Buenas"]


def test_a_root_that_ends_when_it_returns_a_stream(partition):
    partition.send(0, chat(2, 1, reply="A rewritten query", at=(0, 1)), retrieval(3, 1, ["Doc"]), agent(1, answer=None))
    assert partition.at(20) == []
    partition.send(20, chat(4, 1, at=(3, 21)))
    assert [(turn.answer, turn.sources) for turn in partition.at(25)] == [("Buenas", ["Doc"])]


def test_spans_without_content_wait_for_their_logs(partition):
    partition.send(0, chat(2, 1, None, None), span(1))
    assert partition.at(9) == []
    partition.send(9, log("gen_ai.user.message", 2, body={"content": "Hola"}, at=4))
    partition.send(10, log("gen_ai.choice", 2, body={"message": {"content": "Buenas"}}))
    assert [(turn.question, turn.answer) for turn in partition.at(15)] == [("Hola", "Buenas")]


def test_late_fragments_are_counted_and_make_no_turn(partition, risen):
    partition.send(0, chat(2, 1), agent(1))
    assert len(partition.at(5)) == 1
    partition.send(6, chat(3, 1), chat(5, 4), tool(4, 1, "refund"))
    partition.send(7, log("gen_ai.choice", 2, body={"message": {"content": "Buenas"}}))
    assert (partition.at(700), risen("late_fragments", stage="assemble")) == ([], 4)
    assert partition.assembler.oldest_open_offset is None


def test_a_batch_sent_again_is_neither_a_turn_nor_late(partition, risen):
    for second in (0, 1, 20):
        partition.send(second, chat(2, 1), agent(1))
        assert len(partition.at(second + 6 * (second > 0))) == (second == 1)
    assert not risen("late_fragments", stage="assemble")


def test_a_replay_from_mid_trace_gives_the_same_id():
    spans = [chat(2, 1, reply=ASKS), chat(3, 1, at=(7, 9)), span(1)]
    ids = set()
    for start in (0, 1):
        (partition := Partition()).send(0, *spans[start:])
        ids.update(turn.id for turn in partition.at(5))
    assert len(ids) == 1


def test_a_busy_socket_closes_each_turn_on_its_own(partition):
    closed = []
    for n in range(1, 201):
        partition.send(n, chat(2 * n + 1, 2 * n, at=(n, n + 0.5)), sdk_turn(2 * n, 1, f"q{n}", at=(n, n + 0.5)))
        closed += partition.at(n)
    assert [turn.question for turn in closed] == [f"q{n}" for n in range(1, 196)]
    assert partition.assembler.oldest_open_offset == 196


def test_a_batch_under_a_long_span_keeps_turns_that_overlap(partition):
    partition.send(0, agent(2, 1, "a"), agent(3, 1, "b"))
    assert [turn.anchored for turn in partition.at(60)] == [True, True]
    partition.send(90, agent(4, 1, "c"), agent(1, question=None, answer=None))
    assert [turn.question for turn in partition.at(95)] == ["c"]


def test_a_turn_that_never_goes_quiet_closes_at_its_age():
    partition = Partition(max_turn_age=20)
    partition.send(0, agent(1))
    closed = []
    for second in range(1, 40):
        partition.send(second, tool(second + 1, 1, "poll"))
        closed += [(second, len(turn.tools)) for turn in partition.at(second)]
    assert closed == [(20, 20)]


def test_other_traces_are_counted_and_dropped(partition, risen):
    partition.send(0, span(2, 1), span(1), retrieval(1, 0, ["x"], trace=2), span(2, 1, trace=3))
    assert (partition.at(60), partition.assembler.oldest_open_offset) == ([], None)
    assert risen("dropped_traces", reason="no_genai_span") == 2
    assert risen("dropped_traces", reason="no_model_call") == 1


def test_memory_is_bounded_without_a_clock():
    assembler, closed = Assembler(TraceSettings(assembly_megabytes=0.1)), []
    for trace in range(1, 501):
        for item in (chat(2, 1, trace=trace), agent(1, trace=trace)):
            assembler.add(request(item), None, 0)
            closed += assembler.close(None)
    assert 400 < len(closed) < 500
    closed += assembler.close_all()
    assert [(turn.input_tokens, turn.anchored, turn.arrival) for turn in closed] == [(100, True, None)] * 500


def test_a_burst_larger_than_the_room_for_it_still_waits_for_its_late_spans():
    partition, question = Partition(assembly_megabytes=1), "¿Dónde está mi pedido? " * 400
    for trace in range(1, 501):  # 5 MB, as they come
        partition.send(0, agent(1, question=question, trace=trace))
        assert partition.at(0) == []
    for trace in range(1, 501, 50):
        partition.send(0, chat(2, 1, trace=trace))
    closed = partition.at(20)
    assert [turn.question for turn in closed] == [question] * 500
    assert sum(turn.input_tokens == 100 for turn in closed) == 10


def test_a_backlog_closes_a_part_at_a_time_and_never_splits_a_request(partition):
    for second in range(10):
        partition.send(second, *(sdk_turn(1, trace=10 * second + trace) for trace in range(1, 4)))
    parts = list(iter(lambda: partition.assembler.close(2000, most=5), []))
    assert [len(part) for part in parts] == [6] * 5


def test_a_huge_batch_in_one_trace_loses_no_turn_to_the_size_cap():
    assembler, closed = Assembler(TraceSettings(max_turn_spans=20)), []
    for n in range(1, 101):
        for item in (chat(2 * n + 1, 2 * n, at=(n, n + 0.5)), agent(2 * n, 1, f"q{n}", at=(n, n + 0.5))):
            assembler.add(request(item), None, 0)
            closed += assembler.close(None)
    assert len(closed) >= 90
    closed += assembler.close_all()
    assert [(turn.question, turn.input_tokens) for turn in closed] == [(f"q{n}", 100) for n in range(1, 101)]
