"""Fuzz one of our parsers with atheris, which is not a dependency: `uv pip install atheris` first.

    python benchmarks/fuzz.py {otlp,spans,messages,privacy,rows} [-max_total_time=180] [other libFuzzer flags]

Random bytes rarely get past a JSON parser, so the fuzzer's bytes choose a real sample and how to damage its tree.
A finding is written to a file; pass that file's name to replay it.
"""

import base64
import copy
import gzip
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris  # type: ignore[import-untyped]

with atheris.instrument_imports(include=["groundwatch_processors", "groundwatch_core"], enable_loader_override=False):
    import msgspec
    from google.protobuf.json_format import MessageToDict
    from prometheus_client import REGISTRY

    from groundwatch_core import otlp
    from groundwatch_core.errors import InputError
    from groundwatch_core.records import Statement, Turn
    from groundwatch_core.settings import load_settings
    from groundwatch_core.store import open_store
    from groundwatch_processors.assembly import Assembler
    from groundwatch_processors.identity import Identities
    from groundwatch_processors.inputs import read_inputs
    from groundwatch_processors.messages import turn_from_row
    from groundwatch_processors.privacy import Pseudonymiser
    from groundwatch_processors.recording import Recorder
    from groundwatch_processors.spans import closing, reading

Choices = Any  # atheris.FuzzedDataProvider, which has no types

CAPTURES = Path(__file__).parents[1] / "tests/processors/captures"
ADDRESS = "ana.ruiz@example.com"
ODD: list[Any] = [
    *(None, True, False, 0, -1, 0.5, 2**63, 2**64, 10**400, 1e308, float("nan"), float("inf"), [], {}, [[]], [{}]),
    *([None], "", " ", "\0", "\ud83d", "²", "nan", "1e999", "9" * 5000, '{"', "[1", "{'a': {1, b'2'}}", "['a', 1j]"),
    *("user", "tool", "assistant", "text", "image", "document", "tool_call", "tool_result", "0001-01-01", "9999-12-31"),
    json.loads("[" * 120 + "]" * 120),
]
CALL = {"id": "1", "function": {"name": "search", "arguments": '{"q": "envío"}'}}
ROWS = [
    {"conversation_id": "c", "time": "2026-03-13 10:00", "question": "¿Envío?", "answer": "Sí", "sources": ["Sí."]},
    {"session_id": 7, "date": "13/03/2026", "time": "10:00", "role": "user", "content": "Olá", "user_id": "ana"},
    {"question": "a", "answer": "b", "model": "gpt-4o", "input_tokens": "1.200", "sources": [{"content": "b"}]},
    {
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image"}], "timestamp": 1773396000},
            {"role": "assistant", "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "1", "content": '{"status": "rejected", "results": [{"text": "x"}]}'},
            {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {}}}]},
            {"role": "user", "content": [{"type": "tool_result", "content": [{"type": "text", "text": "ok"}]}]},
            ["assistant", "Done."],
        ]
    },
]
TEXTS = ["Soy José Muñoz, tel. +34 612 345 678", "4111 1111 1111 1111", "ana%40example.com&amp;\\u00e9", "Rua Sol, 12"]
VALUE = {"name": "Ana Ruiz", "card": 4111111111111111, "notes": TEXTS, "inner": json.dumps({"phone": 612345678})}

folder = tempfile.TemporaryDirectory()
settings = load_settings(data=folder.name, secret="a secret for fuzzing", sample_rate=1, groundedness="off")
store = open_store(settings)
pseudonymiser = Pseudonymiser(store.keys, settings)
recorder = Recorder(store, pseudonymiser, Identities(store.keys, pseudonymiser, settings), settings)


def signal_of(tree: Any) -> otlp.Signal:
    return "logs" if "resourceLogs" in tree else "traces"


def as_tree(path: Path) -> Any:
    request = otlp.decode("logs" if ".logs." in path.name else "traces", gzip.decompress(path.read_bytes()), False)

    def with_hex_ids(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: base64.b64decode(item).hex() if key.endswith("Id") else item for key, item in fields.items()}

    return json.loads(json.dumps(MessageToDict(request)), object_hook=with_hex_ids)


def places(tree: Any) -> Iterator[tuple[Any, Any]]:
    """Each container in a tree, with each of its keys."""
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


def damage(holder: Any, key: Any, others: list[tuple[Any, Any]], choose: Choices) -> None:
    """Change one value. JSON text is changed inside, so that it stays JSON."""
    value, way = holder[key], choose.ConsumeIntInRange(0, 7)
    if way > 2 and isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            holder[key] = json.dumps(damaged(json.loads(value), choose))
            return
    if way == 0:
        holder[key] = json.dumps(value)
    elif way == 1 and isinstance(value, str):
        at = choose.ConsumeIntInRange(0, len(value))
        holder[key] = value[:at] + choose.ConsumeUnicode(12) + value[at + choose.ConsumeIntInRange(0, 40) :]
    elif way in (2, 3):
        other, its_key = choose.PickValueInList(others)
        holder[its_key if way == 3 and type(other) is type(holder) is dict else key] = copy.deepcopy(other[its_key])
    else:
        holder[key] = copy.deepcopy(choose.PickValueInList(ODD))


def damaged(tree: Any, choose: Choices) -> Any:
    top = [json.loads(json.dumps(tree))]
    found = list(places(top))
    for _ in range(choose.ConsumeIntInRange(1, 4)):
        holder, key = choose.PickValueInList(found)
        damage(holder, key, found, choose)
    return top[0]


def check_stores(items: list[Turn | Statement]) -> None:
    for item in items:
        msgspec.msgpack.decode(msgspec.msgpack.encode(item), type=Turn | Statement)
        if isinstance(item, Turn):
            pseudonymiser.redact_turn(item, keep_text=True)  # the recorder would swallow its faults
        fresh = f"{next(NUMBERS):032x}"
        setattr(item, "trace_id" if isinstance(item, Turn) else "id", fresh)
    assert recorder.record(items, 1.8e9) == sum(isinstance(item, Turn) for item in items)
    assert not REGISTRY.get_sample_value("groundwatch_stage_errors_total", {"stage": "pseudonymiser"})


def fuzz_otlp(choose: Choices) -> None:
    """Only InputError, and whatever is accepted reads back from the stream."""
    tree = choose.PickValueInList(SMALL)
    body = json.dumps(damaged(tree, choose)).encode()
    if choose.ConsumeBool():
        at = choose.ConsumeIntInRange(0, len(body))
        body = body[:at] + choose.ConsumeBytes(8) + body[at:]
    try:
        request = otlp.decode(signal_of(tree), body, is_json=True)
    except InputError:
        return
    record = otlp.encode_record(request)
    assert otlp.encode_record(otlp.decode_record(record)) == record


def fuzz_spans(choose: Choices) -> None:
    """No span is unreadable, and every turn encodes and stores."""
    trees = json.loads(choose.PickValueInList(TRACES))
    found = [(holder, key) for holder, key in places(trees) if key in ("stringValue", "intValue", "key", "spanId")]
    for _ in range(choose.ConsumeIntInRange(1, 8)):
        holder, key = choose.PickValueInList(found)
        if key in holder:
            damage(holder, key, [place for place in found if place[1] == key and key in place[0]], choose)
        if key.endswith("Value") and holder:
            holder.update(any_value(holder.pop(next(iter(holder))), 0))
    assembler = Assembler(settings)
    for tree in trees:
        with suppress(InputError):
            assembler.add(otlp.decode(signal_of(tree), json.dumps(tree).encode(), is_json=True), 1.8e9, 0)
    check_stores(assembler.close(1.8e9 + 6) + assembler.close_all())


def any_value(value: Any, depth: int) -> dict[str, Any]:
    if isinstance(value, list) and depth < 40:
        return {"arrayValue": {"values": [any_value(item, depth + 1) for item in value]}}
    if isinstance(value, dict) and depth < 20:
        pairs = [{"key": key, "value": any_value(item, depth + 1)} for key, item in value.items()]
        return {"kvlistValue": {"values": pairs}}
    name = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}.get(type(value))
    return {name: str(value) if name == "doubleValue" else value} if name else {}


def fuzz_messages(choose: Choices) -> None:
    """Only InputError, and every turn encodes and stores."""
    row = damaged(choose.PickValueInList(ROWS), choose)
    if isinstance(row, dict):
        with suppress(InputError):
            msgspec.msgpack.encode(turn_from_row(row))
    read_log(json.dumps(row).encode())


def fuzz_rows(choose: Choices) -> None:
    """The same, for a damaged CSV file."""
    body = b'sep=;\nLog\ntime;question;answer;sources\n13/03/2026 10:00;"a;b";c;"[""d""]"\n46094,5;e;f;\n'
    for _ in range(choose.ConsumeIntInRange(1, 4)):
        at = choose.ConsumeIntInRange(0, len(body))
        body = body[:at] + choose.ConsumeBytes(choose.ConsumeIntInRange(0, 8)) + body[at + choose.ConsumeBool() :]
    read_log(body.decode(errors="ignore").encode())


def read_log(body: bytes) -> None:
    with tempfile.NamedTemporaryFile() as file, suppress(InputError):
        Path(file.name).write_bytes(body)
        check_stores(list(read_inputs([file.name], settings, store.keys, lambda error: None)))


def fuzz_privacy(choose: Choices) -> None:
    """JSON stays valid, spans are in order, and an address is found under any layers of JSON."""
    value = [damaged(VALUE, choose), ADDRESS]
    for _ in range(layers := choose.ConsumeIntInRange(1, 4)):
        value = [text := json.dumps(value, ensure_ascii=choose.ConsumeBool())]
    redacted = pseudonymiser.redact(text)
    offsets = [offset for span in redacted.spans for offset in span[:2]]
    assert offsets == sorted(offsets)
    assert offsets[-1] <= len(text)
    value = [redacted.text]
    for _ in range(layers):
        value = json.loads(value[0])
    assert value[1].startswith("<EMAIL_")


def reraise(error: Exception) -> None:
    raise error


TARGETS: dict[str, Callable[[Choices], None]] = {
    fuzz.__name__.removeprefix("fuzz_"): fuzz
    for fuzz in (fuzz_otlp, fuzz_spans, fuzz_messages, fuzz_privacy, fuzz_rows)
}
NUMBERS = iter(range(1, 2**62))
SAMPLES = [[as_tree(path) for path in sorted(capture.glob("*.pb.gz"))] for capture in sorted(CAPTURES.iterdir())]
TRACES = [json.dumps(trees) for trees in SAMPLES if trees]
SMALL = sorted((tree for trees in SAMPLES for tree in trees), key=lambda tree: len(str(tree)))[:12]

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    target = TARGETS[sys.argv[1]]
    for module in (sys.modules[Assembler.__module__], closing, reading):
        vars(module)["note_unreadable"] = reraise  # the service counts such a fault and carries on
    flags = ["-max_total_time=180", "-timeout=30", "-len_control=0", "-max_len=256"]
    atheris.Setup([sys.argv[0], *flags, *sys.argv[2:]], lambda data: target(atheris.FuzzedDataProvider(data)))
    atheris.Fuzz()
