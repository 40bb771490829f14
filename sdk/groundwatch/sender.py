"""A bounded queue and the thread that empties it into an exporter.

OpenTelemetry's batch processor will not do: it bounds neither the queue nor a request in bytes, keeps no count of
what it drops, throws a batch away when the collector restarts, and its flush has no timeout.
"""

import sys
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY, attach, set_value
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from groundwatch import attributes as names
from groundwatch import host
from groundwatch.destination import Destination, UnnamedEndpoint
from groundwatch.spans import ForeignSpan, OwnSpan
from groundwatch.state import logger, warn

Span = OwnSpan | ForeignSpan

PATIENCE = 4.0  # seconds that an exit waits for a collector that takes nothing
# Sizes are partly counted in characters, of up to four bytes each; a request must stay under 64 MiB.
_LARGEST_SPAN = 15 * 2**20
_BATCH_SIZE = 4 * 2**20
_TURN_HEADROOM = 1.25  # a full queue refuses steps first, so that turns are still counted


@dataclass(frozen=True, slots=True)
class Limits:
    queue_spans: int = 65_536
    queue_bytes: int = 128 * 2**20
    batch_spans: int = 512
    delay: float = 1.0
    retry_for: float = 120.0


class Sender:
    def __init__(self, destination: Destination, resource: Resource, limits: Limits) -> None:
        self.resource = resource
        self._destination, self._limits = destination, limits
        self.reset()
        self._exporter: SpanExporter | None = destination.open()  # now, so that bad configuration raises from `init`

    def reset(self) -> None:
        """Start empty. A forked child does: the queue and the connection are its parent's."""
        self._exporter = None
        self._queue: deque[Span] = deque()
        # Both are re-entrant, because the garbage collector can end an abandoned stream's span at any point.
        self._lock = threading.RLock()
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._progress = threading.Condition()
        self._stopped = threading.Event()
        self._started = False
        self._bytes = self._accepted = self._settled = self._reported = self._flushed_drops = 0
        self.dropped = 0

    def submit(self, span: Span) -> None:
        limits = self._limits
        room = _TURN_HEADROOM if _is_turn(span) else 1
        with self._lock:
            waiting = self._accepted - self._settled
            fits = waiting < limits.queue_spans * room and self._bytes + span.size <= limits.queue_bytes * room
            if fits := fits and span.size <= _LARGEST_SPAN:
                self._queue.append(span)
                self._accepted += 1
                self._bytes += span.size
                if not self._started:
                    self._start()
        if not fits:
            self._lose([span], "the queue is full or the span is too large")
        elif waiting + 1 == limits.batch_spans or not limits.delay:
            self._wake.put(None)

    def flush(self, timeout: float) -> bool:
        """Wait for the spans submitted so far. True if they all arrived and none was lost since the last flush."""
        target = self._accepted
        self._wake.put(None)
        with self._progress:
            settled = self._progress.wait_for(lambda: self._settled >= target, timeout)
        lost, self._flushed_drops = self.dropped - self._flushed_drops, self.dropped
        return settled and not lost

    def close(self, patience: float = PATIENCE) -> bool:
        """Send what is left, for as long as the collector keeps taking it."""
        if self._stopped.is_set():
            return True
        target, before = self._accepted, -1
        while before < self._settled < target:
            before = self._settled
            self.flush(patience)
        self._stopped.set()
        self._wake.put(None)
        if self._exporter is not None:
            self._exporter.shutdown()
        if (unsent := target - self._settled) > 0:
            logger.warning("%d spans were not delivered: the collector did not take them before shutdown.", unsent)
        return unsent <= 0

    def _start(self) -> None:
        self._started = True
        try:
            threading.Thread(target=self._run, name="groundwatch-sender", daemon=True).start()
        except RuntimeError:  # out of threads for now, or the interpreter is exiting
            self._started = False
            return
        # multiprocessing's children leave without running atexit.
        if (util := sys.modules.get("multiprocessing.util")) is not None and util.process.parent_process():
            util.Finalize(None, self.close, exitpriority=0)

    def _run(self) -> None:
        attach(set_value(_SUPPRESS_INSTRUMENTATION_KEY, True))  # or an HTTP instrumentor would trace our requests
        while not self._stopped.is_set():
            with suppress(Empty):
                self._wake.get(timeout=self._limits.delay or None)
            while self._queue and not self._stopped.is_set():
                batch, size = self._take_batch()
                if not self._deliver(batch):
                    if self._stopped.is_set():
                        return
                    self._lose(batch, "the collector did not take them")
                with self._lock:
                    self._bytes -= size
                    self._settled += len(batch)
                with self._progress:
                    self._progress.notify_all()

    def _take_batch(self) -> tuple[list[Span], int]:
        batch = [self._queue.popleft()]
        size = batch[0].size
        while self._queue and len(batch) < self._limits.batch_spans and size + self._queue[0].size <= _BATCH_SIZE:
            batch.append(self._queue.popleft())
            size += batch[-1].size
        return batch, size

    def _deliver(self, batch: list[Span]) -> bool:
        lost = self.dropped - self._reported
        reporter = next(filter(_is_turn, batch), None) if lost else None
        if reporter is not None and reporter.turn is not None:
            reporter.turn[names.DROPPED_SPANS] = lost
        deadline, pause = time.monotonic() + self._limits.retry_for, 1.0
        try:
            self._destination.check(host.provider)  # the application may have set up its tracing since `init`
            spans = [span.readable(self.resource) for span in batch]
            self._exporter = self._exporter or self._destination.open()
            while self._exporter.export(spans) is not SpanExportResult.SUCCESS:
                if time.monotonic() + pause > deadline or self._stopped.wait(pause):
                    return False
                pause = min(pause * 2, 15.0)
        except Exception as error:
            warn("Could not export spans (%s).", error if isinstance(error, UnnamedEndpoint) else type(error).__name__)
            return False
        if reporter is not None:
            self._reported += lost
        return True

    def _lose(self, spans: list[Span], reason: str) -> None:
        with self._lock:
            self.dropped += len(spans)
        for span in spans:
            if span.turn is not None:
                span.turn[names.CUT] = True  # or an answer would be judged without the evidence that was lost
        warn("Dropped spans, %d so far: %s.", self.dropped, reason)


def _is_turn(span: Span) -> bool:
    return isinstance(span, OwnSpan) and span.attributes is span.turn
