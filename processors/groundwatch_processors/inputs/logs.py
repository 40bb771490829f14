"""Conversation logs into turns. A row is a whole conversation, a question with its answer, or one message."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal

from msgspec import Struct

from groundwatch_core.errors import InputError
from groundwatch_core.files import Row
from groundwatch_core.keys import Keys
from groundwatch_core.records import Turn
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.inputs.columns import in_our_names
from groundwatch_processors.inputs.log_lines import LABELS, Line, lines_of
from groundwatch_processors.inputs.spill import Spill
from groundwatch_processors.messages import Conversation, turn_starts
from groundwatch_processors.prices import Prices, Usage, read_usage
from groundwatch_processors.values import label

_TICK = 1e-6  # seconds between turns that have no time of their own, which keeps their order
_LINE_BYTES = 700  # what Python adds to a message that it holds

# A row with no conversation id that needs no other; one with an id and all its messages; or a part of a conversation.
_Shape = Literal["alone", "whole", "part"]


class _Row(Struct, gc=False):
    shape: _Shape
    service: str
    name: str | None  # its conversation id, or a digest of it if it is alone
    file: int
    place: int
    lines: list[Line]
    size: int = 0


class LogReader:
    """A conversation's rows may be anywhere in the files, so its turns come only after all are added."""

    def __init__(self, settings: TraceSettings, keys: Keys, spill: Spill, service: str | None) -> None:
        self._settings = settings
        self._keys = keys
        self._spill = spill
        self._service = service
        self._prices = Prices(settings.prices)
        self._file = self._place = 0
        self._saved = 0.0

    def begin_file(self, saved: float) -> None:
        """`saved` is the time of its rows that have none."""
        self._file, self._place, self._saved = self._file + 1, 0, saved

    def add(self, row: Row) -> None:
        """Raises InputError for a bad row."""
        fields = in_our_names(row.fields)
        lines = lines_of(fields, self._settings.date_order)
        for line in lines:
            self._place += 1
            line.fallback = self._saved + self._place * _TICK
        service, name = label(fields.get("service")) or self._service or "unknown", label(fields.get("conversation_id"))
        shape: _Shape = "part"
        if fields.get("messages") is not None:
            shape, name = "whole", name or label(fields.get("id"))
        if name is None and (shape == "whole" or lines[0].opens):
            shape, name = "alone", self._digest(label(fields.get("id")), *_opening(lines, len(lines)))
        try:
            pickled = pickle.dumps(_Row(shape, service, name, self._file, self._place, lines))
        except RecursionError:
            raise InputError("the row is nested too deeply") from None
        # Messages with no conversation id are one conversation to a file.
        key = self._digest(shape, service, name or self._file)
        self._spill.add(bytes.fromhex(key), lines[-1].time or lines[-1].fallback, pickled)

    def turns(self) -> Iterator[Turn]:
        for pieces in self._spill.groups():
            rest = (_unpickled(pickled) for _, pickled in pieces)
            first = next(rest)
            rows = chain([first], rest)
            if first.shape == "alone":
                yield from self._each_alone(rows)
                continue
            for held in self._within_memory(rows):
                for lines in _continued(held) if first.shape == "whole" else [_in_order(held)]:
                    name = first.name or self._digest(*_opening(lines, 4))
                    yield from self._turns(lines, first.service, name, name)

    def _each_alone(self, equal_rows: Iterable[_Row]) -> Iterator[Turn]:
        """Equal rows of one file are several chats, and those of another file are the same ones again."""
        repeats: Counter[int] = Counter()
        for row in equal_rows:
            repeats[row.file] += 1
            name = self._digest(row.name, repeats[row.file])
            yield from self._turns(row.lines, row.service, name, None if row.lines[0].opens else name)

    def _within_memory(self, rows: Iterable[_Row]) -> Iterator[list[_Row]]:
        held: list[_Row] = []
        size = 0
        for row in rows:
            if size > self._settings.assembly_megabytes * 2**20:
                yield held
                held, size = [], 0
            held.append(row)
            size += row.size
        yield held

    def _turns(self, chat: list[Line], service: str, name: str, conversation_id: str | None) -> Iterator[Turn]:
        entries = [line.entry for line in chat]
        starts = sorted({*turn_starts(entries), *(place for place, line in enumerate(chat) if line.opens)})
        conversation, trace_id = Conversation(self._settings), self._digest(service, name)
        user_id = next((user for line in chat if (user := label(line.fields.get("user_id")))), None)
        previous, timed = 0.0, False
        repeats: Counter[object] = Counter()
        for start, end in zip(starts, [*starts[1:], len(entries)], strict=True):
            lines = chat[start:end]
            fields = {name: value for line in lines for name, value in line.fields.items()}
            times = [line.time for line in lines if line.time is not None and line.entry.role != "system"]
            previous = max(times[0] if times else previous if timed else lines[0].fallback, previous + _TICK)
            timed |= bool(times)
            turn = Turn(trace_id=trace_id, span_id="", time=previous, service=service, dialect="log")
            turn.duration = times[-1] - times[0] if times and times[-1] > times[0] else None
            for field in LABELS:
                setattr(turn, field, label(fields.get(field)))
            turn.conversation_id, turn.user_id = conversation_id, user_id
            conversation.fill(turn, entries[start:end], fields.get("sources"))
            # By its time if it has one, since an export may begin in the middle of a conversation.
            identity = (times[0] if times else None, turn.question, turn.answer)
            repeats[identity] += 1
            turn.span_id = self._digest(identity, repeats[identity])[:16]
            model = turn.response_model or turn.request_model
            costs = [self._prices.charge(turn, usage, model, None) for usage in _usages(lines, fields)]
            turn.cost_usd = sum(filter(None, costs)) if costs and None not in costs else None
            if turn.question or turn.answer or turn.tools:
                yield turn

    def _digest(self, *parts: object) -> str:
        """Keyed, because a turn's id is stored as it is, and a conversation id may be a phone number."""
        return self._keys.stable_identifier("log", ascii(parts))


def _unpickled(pickled: bytes) -> _Row:
    row: _Row = pickle.loads(pickled)
    row.size = len(pickled) + _LINE_BYTES * len(row.lines)
    return row


def _usages(lines: list[Line], merged: dict[str, Any]) -> list[Usage]:
    """Each reply of a tool loop has its own counts. Those of a single reply may be spread over the turn's rows."""
    replies = [usage for line in lines if line.entry.role == "assistant" and (usage := read_usage(line.fields))]
    return replies if len(replies) > 1 else list(filter(None, [read_usage(merged)]))


def _opening(lines: list[Line], length: int) -> tuple[float | None, list[str]]:
    return lines[0].time, [line.entry.text for line in lines[:length]]


def _continued(rows: list[_Row]) -> Iterator[list[Line]]:
    """A log of requests repeats the history in each row, so a row that extends the one before it adds only its end."""
    chat: list[Line] = []
    before: list[Line] = []
    for row in rows:
        changed = [new for old, new in zip(before, row.lines, strict=False) if old.entry != new.entry]
        added = row.lines[len(before) :]
        saved_twice = len(row.lines) == len(before) and row.lines[-1].time == before[-1].time
        if (added or saved_twice) and all(line.entry.role == "system" for line in changed):
            chat += added + changed
        else:
            yield chat
            chat = list(row.lines)
        before = row.lines
    yield chat


def _in_order(rows: list[_Row]) -> list[Line]:
    """A conversation's messages by time, or as they were saved if any has none."""
    rows.sort(key=lambda row: (row.file, row.place))
    if any(line.time is None for row in rows for line in row.lines):
        return [line for row in rows for line in row.lines]
    by_file: dict[int, list[_Row]] = defaultdict(list)
    for row in rows:
        by_file[row.file].append(row)
    files = []
    for saved in by_file.values():
        if _time(saved[0].lines[0]) > _time(saved[-1].lines[0]):
            saved.reverse()  # newest first, and so are the messages within one second
        files.append([line for row in saved for line in row.lines])
    files.sort(key=lambda lines: (_time(lines[0]), _time(lines[-1])))
    return sorted(_once(files), key=_time)


def _time(line: Line) -> float:
    return line.time or 0.0


def _once(files: list[list[Line]]) -> Iterable[Line]:
    """Exports that overlap hold the same messages. Within one file, a repeat is the user's own."""
    distinct: dict[object, Line] = {}
    for lines in files:
        repeats: Counter[object] = Counter()
        for line in lines:
            entry = line.entry
            tools = [call.id for call in entry.calls] + [result.id for result in entry.results]
            said = (line.time, entry.role, entry.text, *tools)
            repeats[said] += 1
            distinct.setdefault((said, repeats[said]), line)
    return distinct.values()
