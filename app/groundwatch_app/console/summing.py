"""The job that keeps the hourly rollups up to date."""

import math
import time
from collections import defaultdict
from collections.abc import Callable

import pandas as pd

from groundwatch_core.store import Store
from groundwatch_core.store.rollups import Rollup, Rollups
from groundwatch_core.store.verdicts import HOUR
from groundwatch_signals.catalogue import DIMENSIONS
from groundwatch_signals.rates import SUMS, add_up, sums
from groundwatch_signals.running import RARE, RunningSums

STATE = "grounding_state"
_AT_ONCE = 8 * HOUR  # more would cost less CPU, and more memory
_REST_PER_SECOND_OF_WORK, _LONGEST_REST = 120, 600
_WORTH_HOLDING = 1000  # turns; a quieter hour is read again about as fast
_VALUES = 30  # of one column in one hour; the commonest are kept


def rest_after(work: float) -> float:
    return min(work * _REST_PER_SECOND_OF_WORK, _LONGEST_REST)


class RollupJob:
    """An hour that has no rollup gets one at once. Redoing hours that changed is followed by a long rest."""

    def __init__(self, store: Store, stopping: Callable[[], bool] = bool) -> None:
        self._store = store
        self._rollups = Rollups(store.database)
        self._stopping = stopping
        self._summed: int | None = None
        self._seen: int | None = None
        self._rest_until = -math.inf
        self._running: dict[tuple[str, int], RunningSums] = {}  # of the busy hours that still get turns

    def tick(self, now: float) -> None:
        changes = self._store.verdicts.revision()
        self._running = {key: held for key, held in self._running.items() if _is_recent(key[1], now)}
        resting = now < self._rest_until
        if changes == self._summed or (resting and changes == self._seen):
            return
        batches: defaultdict[tuple[str, int, bool], dict[int, int]] = defaultdict(dict)
        for service, hour, revision, missing in self._rollups.stale():
            if missing or not resting:
                batches[service, hour if _is_recent(hour, now) else hour // _AT_ONCE, missing][hour] = revision
        redoing = 0.0
        for (service, _, missing), revisions in batches.items():
            if self._stopping():
                return
            began = time.thread_time()
            # The revisions were read first: a verdict that lands in between only has its hour done again.
            self._rollups.save(service, revisions, self._roll_up(service, min(revisions), max(revisions), now))
            redoing += 0 if missing else time.thread_time() - began
        self._seen = changes
        if not resting:
            self._summed = changes
            self._rest_until = now + rest_after(redoing)

    def _roll_up(self, service: str, first: int, last: int, now: float) -> dict[int, Rollup]:
        running = self._running.pop((service, first), None) or RunningSums(self._store, _summarise, service)
        minutes = running.read(first, last + HOUR, first - HOUR)
        if minutes.empty:
            return {}
        if _is_recent(first, now) and minutes.loc[minutes["dimension"] == STATE, "trials"].sum() >= _WORTH_HOLDING:
            self._running[service, first] = running
        return _by_hour(minutes)


def _is_recent(hour: int, now: float) -> bool:
    return now - 2 * HOUR < hour <= now


def _summarise(frame: pd.DataFrame) -> list[pd.DataFrame]:
    # After an hour's silence a conversation counts as a new one, however many hours are read at once.
    ids = frame["conversation_id"]
    begins = (ids != ids.shift()) | (frame["time"].diff() > HOUR)
    tables = [sums(frame.assign(conversation_id=begins.cumsum()), step="minute").assign(dimension="", value=None)]
    for column in (STATE, *DIMENSIONS):
        seen = frame.groupby(["minute", "service", column])["time"].agg(trials="size", first="min")
        tables.append(seen.rename_axis(index={column: "value"}).reset_index().assign(dimension=column))
    return tables


def _by_hour(minutes: pd.DataFrame) -> dict[int, Rollup]:
    rollups: defaultdict[int, Rollup] = defaultdict(Rollup)
    keys = ["hour", "dimension", "value", "signal", "scorer"]
    table = add_up(minutes.assign(hour=minutes["minute"] // HOUR * HOUR), keys)
    measures = table.loc[table["dimension"] == "", ["hour", "signal", "scorer", "last", *SUMS]]
    for hour, *summed in measures.astype(object).replace({math.nan: None}).itertuples(index=False):
        rollups[hour].sums.append(tuple(summed))
    values = table[(table["dimension"] != "") & (table["value"] != RARE)].astype({"trials": int})
    commonest = values.sort_values("trials", ascending=False).groupby(["hour", "dimension"]).head(_VALUES)
    for hour, *seen in commonest[["hour", "dimension", "value", "trials", "first"]].itertuples(index=False):
        rollups[hour].values.append(tuple(seen))
    return rollups
