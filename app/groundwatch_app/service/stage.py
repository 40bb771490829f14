"""The loop that every stage runs: poll, process, and only then commit."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import ClassVar, TypeVar

from groundwatch_app.service.workers import AbandonedError, Workers, describe
from groundwatch_core.health import STAGE_LAG
from groundwatch_core.store.database import DamagedStoreError
from groundwatch_core.stream import Batch, Record, Stream, Topic

log = logging.getLogger(__name__)
T = TypeVar("T")
POLL_SECONDS = 0.5
# These would strike every record alike. They stop the service, and the records wait in the stream.
NOT_THE_RECORD = (AbandonedError, DamagedStoreError, ImportError, MemoryError, OSError)


class Stage(ABC):
    name: ClassVar[str]  # also its consumer group
    topic: ClassVar[Topic]

    def __init__(self, stream: Stream, workers: Workers, *, input_ended: Callable[[], bool] | None) -> None:
        """A stopping stage first drains its topic, if `input_ended` can tell that nothing more will come."""
        self._stream = stream
        self._workers = workers
        self._input_ended = input_ended
        self._consumer = stream.consumer(self.topic, self.name)
        self._lag = STAGE_LAG.labels(self.name)
        self._waiting_since: float | None = None
        # A function, so that the lag goes on rising while the stage is stuck.
        self._lag.set_function(lambda: max(0.0, time.time() - self._waiting_since) if self._waiting_since else 0.0)

    @abstractmethod
    def process(self, batch: Batch, now: float, *, last: bool) -> dict[int, int]:
        """Return the offsets that are safe to commit. It may block while a dependency is down."""

    def run(self) -> None:
        with closing(self._consumer):
            last = False
            while not last:
                stopping = self._workers.stopping.is_set()
                ended = stopping and (self._input_ended is None or self._input_ended())
                now = time.time()
                batch = self._patiently(partial(self._consumer.poll, 0.05 if stopping else POLL_SECONDS))
                last = ended and (self._input_ended is None or not batch.records)
                self._waiting_since = min((record.arrival for record in batch.records), default=None)
                with self._baton():
                    offsets = self.process(batch, now, last=last)
                if offsets:
                    self._patiently(partial(self._consumer.commit, offsets))
                self._waiting_since = None
                if not last:
                    self._workers.check_deadline()

    def _baton(self) -> AbstractContextManager[None]:
        return self._workers.baton.held()

    def _patiently(self, call: Callable[[], T]) -> T:
        return self._workers.patiently(self.name, call)

    def _set_aside(self, record: Record, error: Exception) -> None:
        if isinstance(error, NOT_THE_RECORD):
            raise error
        log.error("the %s stage cannot process a record: %s", self.name, describe(error))
        self._patiently(partial(self._consumer.set_aside, record))
