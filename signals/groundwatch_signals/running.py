"""Sums for each minute of a period, kept up to date by reading only the minutes that changed."""

from collections.abc import Callable

import pandas as pd

from groundwatch_core.store import Store
from groundwatch_core.store.verdicts import MINUTE
from groundwatch_signals.rates import add_up

RARE = ""  # stands for the values of a dimension beyond a minute's commonest
_VALUES = 100
_GROUP = ["minute", "service", "dimension"]
_KEYS = [*_GROUP, "value", "signal", "scorer"]


class RunningSums:
    """`summarise` turns a verdict frame, with its `minute`, into tables of `sums` by `dimension` and `value`."""

    def __init__(
        self, store: Store, summarise: Callable[[pd.DataFrame], list[pd.DataFrame]], service: str | None = None
    ) -> None:
        self._verdicts = store.verdicts
        self._summarise = summarise
        self._service = service
        self._table = pd.DataFrame()
        self._revision: int | None = None
        self._end = 0

    def read(self, start: int, end: int, earliest: int) -> pd.DataFrame:
        """What each minute adds to its conversations' turns since `earliest`. The period may only move forward."""
        # The revision is read first: a verdict that lands meanwhile only has its minute read again.
        revision, table = self._verdicts.revision(), self._table
        spans = [(start, end)]
        if self._revision is not None and start < self._end <= end:
            spans = self._verdicts.changed(start, self._end, self._service, after=self._revision)
            spans += [(self._end, end)] * (self._end < end)
        for first, last in [(0, start), *spans]:
            if not table.empty:
                table = table[~table["minute"].between(first, last, "left")]
        for first, last in spans:
            for frame in self._verdicts.frames(first, last, self._service, earliest=earliest):
                if not frame.empty:
                    minutes = (frame["time"] // MINUTE * MINUTE).astype(int)
                    added = pd.concat(self._summarise(frame.assign(minute=minutes)))
                    table = _collapse(pd.concat([table, added[added["minute"] >= first]]))
        self._table, self._revision, self._end = table, revision, end
        return table


def _collapse(table: pd.DataFrame) -> pd.DataFrame:
    table = add_up(table, _KEYS)
    if table["value"].nunique() <= _VALUES:
        return table
    sizes = table.groupby([*_GROUP, "value"], dropna=False)["trials"].max()
    ranks = sizes.groupby(_GROUP).rank(method="first", ascending=False).rename("rank").reset_index()
    table = table.merge(ranks, on=[*_GROUP, "value"])
    return add_up(table.assign(value=table["value"].where(table["rank"] <= _VALUES, RARE)), _KEYS)
