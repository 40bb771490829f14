"""Each alert's groups before and after, worked out ahead of time: it takes seconds, and on-call should not wait."""

import math
import time
from collections.abc import Callable

import msgspec
from msgspec import Struct

from groundwatch_alerts.alert import Alert
from groundwatch_alerts.breakdown import Shift, before_and_after
from groundwatch_alerts.history import find_alerts
from groundwatch_app.console.summing import rest_after
from groundwatch_core.store import Store

_KEY = "console/shifts/"
_SWEEP_SECONDS = 30
_GROWING = 3 * 86400  # how long after an alert its "after" takes in new turns


class _Saved(Struct):
    basis: str
    shifts: list[Shift]


def saved_shifts(store: Store, alert: Alert) -> list[Shift] | None:
    saved = store.state.get(_KEY + alert.id)
    return msgspec.convert(saved, _Saved).shifts if saved else None


class ComparingJob:
    def __init__(self, store: Store, stopping: Callable[[], bool] = bool) -> None:
        self._store = store
        self._stopping = stopping
        self._bases: dict[str, str | None] = {}
        self._rest_until = self._next_sweep = -math.inf

    def tick(self, now: float) -> None:
        store, resting = self._store, now < self._rest_until
        if sweep := now >= self._next_sweep:  # the alerts that have ended pile up, and seldom change
            self._next_sweep = now + _SWEEP_SECONDS
        for alert in find_alerts(store, firing=not sweep):
            if alert.id not in self._bases:
                self._bases[alert.id] = store.state.get(_KEY + alert.id, {}).get("basis")
            growing = alert.ended is None and now < alert.time + _GROWING
            basis = repr((alert.since, alert.ended, alert.suspect, growing and store.verdicts.revision()))
            known = self._bases[alert.id]
            if basis == known or (known and resting) or self._stopping():
                continue
            began = time.thread_time()
            shifts = before_and_after(store, alert, now)
            store.state.set(_KEY + alert.id, msgspec.to_builtins(_Saved(basis, shifts)))
            self._bases[alert.id] = basis
            self._rest_until = max(self._rest_until, now) + rest_after(time.thread_time() - began)
