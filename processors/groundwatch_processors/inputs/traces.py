"""Saved OTLP requests into turns. A trace's spans and log records may be anywhere in the files."""

import struct
import sys
from collections import defaultdict
from collections.abc import Iterator

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from groundwatch_core.otlp import Request, decode_record
from groundwatch_core.otlp.parts import Part, parts_of, record_of
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.assembly import Assembler
from groundwatch_processors.inputs.spill import Spill
from groundwatch_processors.spans.closing import Item

# A trace too large to hold is fed in slices of time, so that where it is cut does not depend on how it was saved.
_SLICE_SECONDS = 10
_SLICE_BYTES = 16 * 2**20


class TraceReader:
    def __init__(self, settings: TraceSettings, spill: Spill) -> None:
        # A file's trace is looked at once, so only memory limits it.
        self._assembler = Assembler(settings.model_copy(update={"max_turn_spans": sys.maxsize}))
        self._spill = spill

    def add(self, request: Request) -> None:
        slices: dict[tuple[bytes, float], list[Part]] = defaultdict(list)
        for part in parts_of(request):
            trace_id, time = part[2].trace_id, _ended(part)
            # A log record with no trace takes its own place in time, after the response that it may evaluate.
            slices[trace_id if any(trace_id) else struct.pack("d", time), time // _SLICE_SECONDS].append(part)
        for (key, _), parts in slices.items():
            self._spill.add(key, min(map(_ended, parts)), record_of(request, parts))

    def items(self) -> Iterator[Item]:
        """The turns and statements of all that was added, the earliest trace first."""
        for pieces in self._spill.groups():
            current, size = None, 0
            for time, record in pieces:
                if time // _SLICE_SECONDS != current or size > _SLICE_BYTES:
                    current, size = time // _SLICE_SECONDS, 0
                    yield from self._assembler.close(None)
                self._assembler.add(decode_record(record), None, 0)
                size += len(record)
            yield from self._assembler.close_all()


def _ended(part: Part) -> float:
    item = part[2]
    nanoseconds: int = (
        item.end_time_unix_nano if isinstance(item, Span) else item.time_unix_nano or item.observed_time_unix_nano
    )
    return nanoseconds / 1e9
