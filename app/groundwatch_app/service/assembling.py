"""The stage from the spans topic to the turns topic."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import msgspec

from groundwatch_app.service.stage import POLL_SECONDS, Stage
from groundwatch_app.service.workers import Workers
from groundwatch_core.otlp import decode_record
from groundwatch_core.records import Statement, Turn
from groundwatch_core.settings import Settings
from groundwatch_core.stream import Batch, Stream, partition_of
from groundwatch_processors.assembly import Assembler

_RECORD_BYTES = 2**19
_TURNS_AT_ONCE = 1000
_OUTAGE_SECONDS = 30  # a stage that has waited this long on the stream was not the only one: senders were refused
_RESEND_SECONDS = 30  # the longest that exporters wait between tries, by default


class AssembleStage(Stage):
    name = "assemble"
    topic = "spans"

    def __init__(
        self, stream: Stream, workers: Workers, settings: Settings, *, input_ended: Callable[[], bool] | None
    ) -> None:
        super().__init__(stream, workers, input_ended=input_ended)
        self._quiet = max(settings.orphan_wait, settings.quiet_period)
        self._assemblers: defaultdict[int, Assembler] = defaultdict(partial(Assembler, settings))
        self._next: dict[int, int] = {}
        self._committed: dict[int, int] = {}
        self._clocks: dict[int, float] = {}
        self._closed_at = 0.0
        self._ran_at: float | None = None
        self._resends_by = 0.0

    def process(self, batch: Batch, now: float, *, last: bool) -> dict[int, int]:
        awaits_resends = self._just_after_outage()
        for partition in batch.revoked:
            for held in (self._assemblers, self._next, self._committed, self._clocks):
                held.pop(partition, None)
        for record in batch.records:
            assembler = self._assemblers[record.partition]
            try:
                assembler.add(decode_record(record.value), record.arrival, record.offset)
            except Exception as error:
                self._set_aside(record, error)
            self._next[record.partition] = record.offset + 1
            self._clocks[record.partition] = record.arrival
        # Only on a partition that is read to its end does silence mean that time has passed. And once the only
        # collector has stopped, there is nothing more to wait for.
        for partition in batch.drained & self._clocks.keys():
            self._clocks[partition] = now + (self._quiet if last and self._input_ended else 0)
        # A trickle of small requests would otherwise cost a write to disk each.
        if batch.drained and not last and 0 <= now - self._closed_at < POLL_SECONDS:
            return {}
        self._closed_at = now
        clocks = {} if awaits_resends and not last else self._clocks
        while closed := self._close_some(clocks):
            self._patiently(partial(self._stream.append, "turns", list(self._records(closed))))
        return self._offsets()

    def _close_some(self, clocks: dict[int, float]) -> list[Turn | Statement]:
        """A part at a time, since a whole burst falls due at once."""
        most = _TURNS_AT_ONCE / max(1, len(self._assemblers))
        return [item for at, assembler in self._assemblers.items() for item in assembler.close(clocks.get(at), most)]

    def _just_after_outage(self) -> bool:
        """Silence during an outage proves nothing: the rest of a turn may be waiting with its sender."""
        moment = time.monotonic()
        if self._ran_at is not None and moment - self._ran_at > _OUTAGE_SECONDS:
            self._resends_by = moment + _RESEND_SECONDS
        self._ran_at = moment
        return moment < self._resends_by

    def _offsets(self) -> dict[int, int]:
        """Up to the oldest open turn, which a restart must read again."""
        offsets = {}
        for partition, assembler in self._assemblers.items():
            oldest = assembler.oldest_open_offset
            offset = self._next[partition] if oldest is None else oldest
            if offset != self._committed.get(partition):
                offsets[partition] = self._committed[partition] = offset
        return offsets

    def _records(self, items: Sequence[Turn | Statement]) -> Iterator[tuple[int, bytes]]:
        partitions = self._stream.partitions("turns")
        pending: defaultdict[int, list[msgspec.Raw]] = defaultdict(list)
        sizes: defaultdict[int, int] = defaultdict(int)
        # In order of time, so that a conversation's turns reach the scorer one after another.
        for item in sorted(items, key=lambda item: item.time):
            key = item.conversation_key if isinstance(item, Turn) else item.id
            partition = partition_of(key.encode(), partitions)
            pending[partition].append(msgspec.Raw(encoded := msgspec.msgpack.encode(item)))
            sizes[partition] += len(encoded)
            if sizes[partition] >= _RECORD_BYTES:
                yield partition, msgspec.msgpack.encode(pending.pop(partition))
                del sizes[partition]
        yield from ((partition, msgspec.msgpack.encode(rest)) for partition, rest in pending.items())
