"""Spans and log records in, whole turns out. It does no I/O, and time is an argument."""

import heapq
import math
import pickle
from collections import OrderedDict

import zstandard
from msgspec import Struct

from groundwatch_core.otlp import Request
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.spans.closing import HURRY, Closer, Item
from groundwatch_processors.spans.health import note_unreadable
from groundwatch_processors.spans.observation import Observation
from groundwatch_processors.spans.reading import RequestReader

_REST_PER_SPAN = 1e-3  # seconds; looking at a busy trace again takes time in proportion to its size
_PACK_ABOVE = 1 / 3  # of assembly_megabytes
_PACKED_OVERHEAD_BYTES = 500


class _Trace(Struct, gc=False):
    spans: dict[bytes, Observation]
    offset: int
    size: int = 0
    due: float = math.inf
    packed: bytes = b""  # in place of `spans`, while it waits in a burst


class Assembler:
    """Assembles the turns of one stream partition, or of a set of files.

    Memory is bounded by `assembly_megabytes`. Past a part of it, new traces wait compressed; past all of it, the
    traces that have been silent longest close early.
    """

    def __init__(self, settings: TraceSettings) -> None:
        self._settings = settings
        self._reader = RequestReader(settings)
        self._closer = Closer(settings)
        self._open: OrderedDict[bytes, _Trace] = OrderedDict()  # the most recently touched last
        self._schedule: list[tuple[float, bytes]] = []
        self._oversized: set[bytes] = set()
        self._new: list[_Trace] = []
        self._size = 0
        self._compressor, self._decompressor = zstandard.ZstdCompressor(level=1), zstandard.ZstdDecompressor()

    @property
    def oldest_open_offset(self) -> int | None:
        """The earliest record that a restart must read again."""
        return min((trace.offset for trace in self._open.values()), default=None)

    def add(self, request: Request, arrival: float | None, offset: int) -> None:
        """Take a request. `arrival` is the collector's stamp, or None for one read from a file."""
        stamp, due = arrival or 0.0, math.inf if arrival is None else arrival + self._settings.quiet_period
        last_id, trace = None, _Trace({}, offset)
        for trace_id, span in self._reader.read(request, stamp):
            if trace_id != last_id:
                last_id, trace = trace_id, self._touch(trace_id, offset, due)
            span.arrival, span.offset = stamp, offset
            held = trace.spans.setdefault(span.span_id, span)
            if held is not span and not _add_messages(held, span):
                continue
            trace.size += span.size
            self._size += span.size
            if len(trace.spans) > self._settings.max_turn_spans:
                self._oversized.add(trace_id)

    def close(self, now: float | None, most: float = math.inf) -> list[Item]:
        """The turns that are whole at `now`, or past a cap, and their statements. With None, only the caps apply.

        After `most` it stops, though not amid turns that fell due together, and the next call carries on.
        """
        items: list[Item] = []
        due = -math.inf
        while now is not None and self._schedule and self._schedule[0][0] <= now:
            if len(items) >= most and self._schedule[0][0] > due:
                return items
            due, trace_id = heapq.heappop(self._schedule)
            if (trace := self._open.get(trace_id)) is not None and trace.due == due:
                items += self._settle(trace_id, now)
        while self._oversized:
            if (trace_id := self._oversized.pop()) in self._open:
                items += self._shrink(trace_id)
        room = self._settings.assembly_megabytes * 2**20
        # Each is packed once at most, so a busy trace is not packed and unpacked over and over.
        while self._new and self._size > _PACK_ABOVE * room:
            self._pack(self._new.pop())
        self._new.clear()
        while self._open and self._size > room:
            items += self._shrink(next(iter(self._open)))
        return items

    def close_all(self) -> list[Item]:
        """Close every turn, whole or not."""
        self._schedule.clear()
        # In order of time, so that an evaluation finds the response that it names.
        in_order = sorted(self._open, key=lambda key: min(span.start for span in self._unpacked(key).spans.values()))
        self._new.clear()
        return [item for trace_id in in_order for item in self._settle(trace_id, math.inf)]

    def _touch(self, trace_id: bytes, offset: int, due: float) -> _Trace:
        if trace_id in self._open:
            self._open.move_to_end(trace_id)
            trace = self._unpacked(trace_id)
        else:
            trace = self._open[trace_id] = _Trace({}, offset)
            self._new.append(trace)
        if due < trace.due:
            trace.due = due
            heapq.heappush(self._schedule, (due, trace_id))
        return trace

    def _pack(self, trace: _Trace) -> None:
        if trace.spans:
            compressed = self._compressor.compress(pickle.dumps(trace.spans, pickle.HIGHEST_PROTOCOL))
            # A copy, since the compressor's result holds on to room for the uncompressed size.
            trace.spans, trace.packed = {}, bytes(memoryview(compressed))
            self._resize(trace, len(trace.packed) + _PACKED_OVERHEAD_BYTES)

    def _unpacked(self, trace_id: bytes) -> _Trace:
        trace = self._open[trace_id]
        if trace.packed:
            trace.spans, trace.packed = pickle.loads(self._decompressor.decompress(trace.packed)), b""
            self._resize(trace, sum(span.size for span in trace.spans.values()))
        return trace

    def _resize(self, trace: _Trace, size: int) -> None:
        self._size += size - trace.size
        trace.size = size

    def _shrink(self, trace_id: bytes) -> list[Item]:
        """Make room. In a batch of many turns, spare the one that is under way."""
        trace = self._unpacked(trace_id)
        size = trace.size
        items = self._settle(trace_id, HURRY)
        if trace.spans and trace.size > size / 2:
            items += self._settle(trace_id, math.inf)
        return items

    def _settle(self, trace_id: bytes, now: float) -> list[Item]:
        """Close what is ready in one trace, and say when to look at the rest again."""
        trace = self._unpacked(trace_id)
        items: list[Item] = []
        try:
            due = self._closer.close(trace_id, trace.spans, now, items)
        except Exception as error:
            note_unreadable(error)
            due, trace.spans = math.inf, {}
        self._resize(trace, sum(span.size for span in trace.spans.values()))
        if trace.spans:
            trace.offset = min(span.offset for span in trace.spans.values())
            trace.due = max(due, now + len(trace.spans) * _REST_PER_SPAN)
            heapq.heappush(self._schedule, (trace.due, trace_id))
        else:
            del self._open[trace_id]
        return items


def _add_messages(held: Observation, span: Observation) -> bool:
    """Join one call's logged messages. False for a duplicate."""
    if not (held.logged and held.events and span.events) or span.events.keys() <= held.events.keys():
        return False
    held.events.update(span.events)
    held.start, held.end = min(held.start, span.start), max(held.end, span.end)
    held.size, held.arrival, held.prompt, held.reply = held.size + span.size, span.arrival, None, None
    return True
