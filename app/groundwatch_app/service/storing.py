"""The two readers of the turns topic. They share nothing, so scoring never stalls recording."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TypeVar

import msgspec

from groundwatch_app.batches import TURNS_A_BATCH
from groundwatch_app.pipeline import Scoring, make_recorder
from groundwatch_app.service.stage import NOT_THE_RECORD, Stage
from groundwatch_app.service.workers import Workers
from groundwatch_core.errors import UnavailableError
from groundwatch_core.records import Statement, Turn
from groundwatch_core.settings import Settings
from groundwatch_core.store import Store
from groundwatch_core.store.admission import chunks
from groundwatch_core.store.verdicts import Scored
from groundwatch_core.stream import Batch, Record, Stream
from groundwatch_processors.privacy import Pseudonymiser

T = TypeVar("T")
R = TypeVar("R")
_SAVE_EVERY_SECONDS = 2
# A record of the turns topic is a list of turns and statements, as MessagePack.
_TURNS = msgspec.msgpack.Decoder(list[Turn | Statement])


class TurnsStage(Stage):
    """A stage that writes what it reads from the turns topic to the store."""

    topic = "turns"

    def __init__(
        self,
        stream: Stream,
        workers: Workers,
        store: Store,
        settings: Settings,
        pseudonymiser: Pseudonymiser,
        *,
        input_ended: Callable[[], bool] | None,
    ) -> None:
        super().__init__(stream, workers, input_ended=input_ended)
        self.loaded = threading.Event()
        self._store, self._settings, self._pseudonymiser = store, settings, pseudonymiser

    def run(self) -> None:
        self._pseudonymiser.load()  # one that cannot load must stop the service, not drop every turn's text
        self.loaded.set()
        super().run()

    @abstractmethod
    def store(self, items: Sequence[Turn | Statement]) -> None:
        """It must be safe to call again with the same items."""

    def process(self, batch: Batch, now: float, *, last: bool) -> dict[int, int]:
        items: list[tuple[Record, Turn | Statement]] = []
        for record in batch.records:
            try:
                items += [(record, item) for item in _TURNS.decode(record.value)]
            except msgspec.DecodeError as error:
                self._set_aside(record, error)
        if items:
            self._store_isolating(items)
        return {record.partition: record.offset + 1 for record in batch.records}

    def _store_isolating(self, items: list[tuple[Record, Turn | Statement]]) -> None:
        """Halve a batch that fails, until the turn at fault is alone."""
        try:
            self._patiently(partial(self.store, [item for _, item in items]))
        except NOT_THE_RECORD:
            raise
        except Exception as error:
            if len(items) == 1:
                self._set_aside(items[0][0], error)
            else:
                self._store_isolating(items[: len(items) // 2])
                self._store_isolating(items[len(items) // 2 :])


class RecordStage(TurnsStage):
    name = "record"

    def run(self) -> None:
        self._recorder = make_recorder(self._store, self._settings, self._pseudonymiser)
        super().run()

    def store(self, items: Sequence[Turn | Statement]) -> None:
        self._recorder.record(items, time.time())


def kept_share(lag: float, shed_after: float) -> float:
    """All up to the limit, then less and less, down to none at twice the limit. So the lag settles in between."""
    return min(1.0, max(0.0, 2 - lag / shed_after))


class ScoreStage(TurnsStage):
    name = "score"

    def run(self) -> None:
        self._scoring = Scoring(self._store, self._settings, self._pseudonymiser)
        self._able_since = time.time()
        try:
            super().run()
        finally:
            self._scoring.close(finish=False)

    def process(self, batch: Batch, now: float, *, last: bool) -> dict[int, int]:
        if batch.revoked:  # turns that went to another replica meanwhile would be missing from it
            self._scoring.recall.forget()
        return super().process(batch, now, last=last)

    def store(self, items: Sequence[Turn | Statement]) -> None:
        turns = [item for item in items if isinstance(item, Turn)]
        scored: list[tuple[Turn, Scored]] = []
        saved_at = time.monotonic()
        mode = self._settings.groundedness
        for some in chunks(self._through_outage(self._scoring.unscored, turns), TURNS_A_BATCH[mode]):
            # The model runs outside Python, truly beside the other threads.
            with nullcontext() if mode == "accurate" else self._workers.baton.held():
                scored += self._scoring.score(some, self._shedding())
            if time.monotonic() > saved_at + _SAVE_EVERY_SECONDS:
                self._through_outage(self._scoring.save, scored)
                scored, saved_at = [], time.monotonic()
                self._workers.check_deadline()
        if scored:
            self._through_outage(self._scoring.save, scored)

    def _baton(self) -> AbstractContextManager[None]:
        """A batch may take long, so `store` takes it for a part at a time."""
        return nullcontext()

    def _through_outage(self, call: Callable[[list[T]], R], items: list[T]) -> R:
        def attempt() -> R:
            try:
                with self._workers.baton.held():
                    return call(items)
            except UnavailableError:
                self._able_since = time.time()
                raise

        return self._patiently(attempt)

    def _shedding(self) -> Callable[[Turn], bool] | None:
        # A backlog left by a restart or an outage is no proof of overload, so it gets the same time to clear.
        lag = time.time() - max(self._waiting_since or 0, self._able_since)
        share = kept_share(lag, self._settings.shed_after)
        if share == 1 or self._settings.groundedness == "off":
            return None
        return lambda turn: self._store.keys.fraction("shed", turn.conversation_key) >= share
