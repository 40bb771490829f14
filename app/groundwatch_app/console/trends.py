"""A service's period, read from the hourly rollups: its rates, their course, and the versions that came in."""

from collections import Counter

import pandas as pd
from msgspec import Struct

from groundwatch_alerts.watches import VERSIONS
from groundwatch_app.console.summing import STATE
from groundwatch_core.store import Store
from groundwatch_core.store.rollups import Rollups
from groundwatch_core.store.verdicts import HOUR
from groundwatch_signals.rates import SUMS, of_latest_scorer, rates

DAY = 24 * HOUR
_MEMORY = 7 * DAY  # how far before a period a version must be absent to count as new in it
_MISSED = 20  # how many turns a version would have served in its absence, for its coming to be a change
_ENOUGH = 20
_STEPS = (HOUR, 2 * HOUR, 3 * HOUR, 4 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 30 * DAY)


class VersionChange(Struct):
    time: float
    dimension: str
    value: str
    returned: bool  # it had served before, as after a rollback


class Trend:
    def __init__(self, store: Store, service: str, start: float, end: float) -> None:
        self._service, self._start = service, start
        self._remembered = Rollups(store.database).read(service, start - _MEMORY, end)
        self._hours = {hour: rollup for hour, rollup in self._remembered.items() if hour >= start}

    def rates(self) -> pd.DataFrame:
        """A row for each measure and scorer."""
        return rates(self._sums(None))

    def series(self, signal: str, most: int) -> tuple[pd.DataFrame, int]:
        """The latest scorer's rate at each `time`, with NaN for a gap, and the seconds from one to the next."""
        table = of_latest_scorer(self._sums(signal))
        if table.empty:
            return table, HOUR
        first, last = table["hour"].min(), table["hour"].max()
        step = next((step for step in _STEPS if last - first < step * most), _STEPS[-1])
        points = rates(table.assign(time=table["hour"] // step * step), ["time"]).set_index("time")
        # An hour that has just begun may hold one answer, and its 0% would flatten the rest of the chart.
        points = points[points["trials"] >= min(_ENOUGH, points["trials"].median() / 4)]
        return points.reindex(range(first // step * step, last + 1, step)).rename_axis("time").reset_index(), step

    def turns_by(self, column: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for rollup in self._hours.values():
            counts.update({value: turns for name, value, turns, _ in rollup.values if name == column})
        return counts

    def version_changes(self) -> list[VersionChange]:
        changes, total = [], 0
        served: dict[tuple[str, str], tuple[int, int]] = {}  # its turns, and all turns, up to its last hour
        for rollup in self._remembered.values():
            before, total = total, total + sum(turns for name, _, turns, _ in rollup.values if name == STATE)
            for name, value, turns, first in rollup.values:
                if name in VERSIONS:
                    own, until = served.get((name, value), (0, 0))
                    if first >= self._start and (before - until) * (own / until if until else 1) >= _MISSED:
                        changes.append(VersionChange(first, name, value, own > 0))
                    served[name, value] = (own + turns, total)
        return sorted(changes, key=lambda change: change.time)

    def _sums(self, signal: str | None) -> pd.DataFrame:
        rows = [(hour, *row) for hour, rollup in self._hours.items() for row in rollup.sums if signal in (None, row[0])]
        table = pd.DataFrame(rows, columns=["hour", "signal", "scorer", "last", *SUMS])
        return table.astype({"scorer": "str"} | dict.fromkeys(SUMS, "float")).assign(service=self._service)
