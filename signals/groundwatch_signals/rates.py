"""From verdicts to rates, with intervals that allow for the turns of a conversation being alike.

The input is the verdict frame of `store.verdicts.frames`: a row a turn.
"""

import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from groundwatch_core.errors import InputError
from groundwatch_core.settings import load_settings
from groundwatch_core.store import open_store
from groundwatch_core.times import parse_moment, parse_time
from groundwatch_signals.catalogue import DIMENSIONS, MEASURES
from groundwatch_signals.intervals import Z_95, wilson

# Over conversations, of their successes s and trials t. These add up across frames, and give a rate's variance.
SUMS = ["successes", "trials", "conversations", "ss", "st", "tt"]
_NOTHING_TO_SCORE = ("no_answer", "no_claims")
_PARTS_HELD = 10
PERIODS = {"hour": 3600, "day": 86400}


def sums(frame: pd.DataFrame, by: Sequence[str] = (), step: str | None = None) -> pd.DataFrame:
    """A row for each service, value of `by`, measure and scorer, with the SUMS and the `last` time.

    `step` names a column of periods. Each then gets what it adds to those before, so that a conversation counts once.
    """
    # In NumPy, since the service does this for every cut every few seconds, and each pandas call has a fixed cost.
    keys = ["service", *by]
    conversation, times = pd.factorize(frame["conversation_id"])[0], frame["time"].to_numpy()
    period = pd.factorize(frame[step], sort=True)[0] if step else np.zeros(len(frame), dtype=np.intp)
    periods = period.max(initial=0) + 1
    cut = np.zeros(len(frame), dtype=np.intp)
    for key in keys:
        cut = _split(cut, frame[key])
    parts: list[dict[str, np.ndarray]] = []
    for scorer in dict.fromkeys(measure.scorer for measure in MEASURES.values()):
        group = _split(cut, frame[scorer]) if scorer else cut
        cluster = pd.factorize(conversation * len(frame) + group)[0]
        # A cell is a conversation's turns in one group and period. `first` has a row for each line of the result.
        _, first, line = np.unique(group * periods + period, return_index=True, return_inverse=True)
        _, member, cell = np.unique(cluster * periods + period, return_index=True, return_inverse=True)
        runs, owner, turns = Runs(cluster[member]), line[member], np.bincount(cell)
        last = times[first]
        np.maximum.at(last, line, times)
        scorers = frame[scorer].iloc[first].to_numpy(object) if scorer else np.full(len(first), None)
        for name in (name for name, measure in MEASURES.items() if measure.scorer == scorer):
            own = np.stack([*(np.bincount(cell, counts) for counts in _counts(frame, name)), turns])
            before = np.stack([runs.before(counts) for counts in own]) if step else np.zeros((3, 1))
            terms = _terms(name, *(before + own)) - _terms(name, *before)
            totals = {column: np.bincount(owner, term) for column, term in zip(SUMS, terms, strict=True)}
            parts.append({"row": first, "scorer": scorers, "signal": np.full(len(first), name), "last": last} | totals)
    counted = np.concatenate([(part["trials"] != 0) | (part["successes"] != 0) for part in parts])
    columns = {column: np.concatenate([part[column] for part in parts])[counted] for column in parts[0]}
    rows = columns.pop("row")
    names = {key: frame[key].array[rows] for key in ([*keys, step] if step else keys)}
    texts = {column: pd.array(columns.pop(column), dtype="str") for column in ("scorer", "signal")}
    return pd.DataFrame(names | texts | columns)


def _terms(signal: str, s: np.ndarray, t: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Each conversation's part in the SUMS."""
    if signal == "escalation":
        s, t = np.minimum(s, 1), np.minimum(t, 1)
    elif signal == "cost":  # a partly priced conversation would make the cost seem to fall
        t = ((t == turns) & (t > 0)).astype(float)
        s = s * t
    return np.stack([s, t, t > 0, s * s, s * t, t * t])


class Runs:
    """Sums over the earlier rows that share a row's id."""

    def __init__(self, ids: np.ndarray) -> None:
        self._order = np.argsort(ids, kind="stable")
        opens = np.diff(ids[self._order], prepend=-1) != 0
        self._opening = np.maximum.accumulate(np.where(opens, np.arange(len(ids)), 0))

    def before(self, values: np.ndarray) -> np.ndarray:
        ordered = values[self._order]
        running = ordered.cumsum() - ordered
        sums = np.empty(len(running))
        sums[self._order] = running - running[self._opening]
        return sums


def _split(group: np.ndarray, values: pd.Series) -> np.ndarray:
    """Finer groups, numbered from 0. Missing values make one of their own."""
    codes, found = pd.factorize(values, use_na_sentinel=False)
    return np.asarray(pd.factorize(group * len(found) + codes)[0])


def add_up(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """One row of SUMS for each value of the keys, with the `last` time, and the `first` if the table has one."""
    groups = table.groupby(list(keys), dropna=False)
    times = {name: groups[name].agg(how) for name, how in (("first", "min"), ("last", "max")) if name in table}
    return groups[SUMS].sum().assign(**times).reset_index()


def rates(table: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Add up `sums` into a `rate` with its 95% interval, `low` to `high`."""
    table = add_up(table, ["service", *by, "signal", "scorer"])
    table = table[(table["trials"] > 0) & (table["tt"] > 0)].reset_index(drop=True)
    # In steps, a conversation counts when it begins, and may be handed over in a period that leaves its start out.
    table["successes"] = table["successes"].clip(0, table["trials"].where(table["signal"] != "cost"))
    s, t, clusters, ss, st, tt = (table[column].to_numpy(dtype=float) for column in SUMS)
    rate = s / t
    is_cost = (table["signal"] == "cost").to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.maximum(ss - 2 * rate * st + rate**2 * tt, 0) / t**2 * clusters / (clusters - 1)
        # Where the data shows no spread, assume the worst: that a conversation is one observation.
        effective = np.where(variance > 1e-15, np.clip(rate * (1 - rate) / variance, 1, t), t**2 / tt)
        low, high = wilson(np.where(is_cost, 0, rate), effective)
        margin = Z_95 * np.sqrt(variance)
    return table.drop(columns=["ss", "st", "tt"]).assign(
        rate=rate,
        low=np.where(is_cost, np.maximum(rate - margin, 0), low),
        high=np.where(is_cost, rate + margin, high),
    )


def of_latest_scorer(table: pd.DataFrame) -> pd.DataFrame:
    """Keep, for each service and signal, the rows of the scorer that judged last."""
    keys = ["service", "signal"]
    latest = table.sort_values("last").drop_duplicates(keys, keep="last")[[*keys, "scorer"]]
    return table.merge(latest, on=[*keys, "scorer"])


def cut_rates(frames: Iterable[pd.DataFrame], cuts: Iterable[Sequence[str]]) -> list[pd.DataFrame]:
    """The rates for several cuts, in one pass over the frames. `hour` and `day` cut by time, in UTC."""
    parts: dict[tuple[str, ...], list[pd.DataFrame]] = {tuple(by): [] for by in cuts}
    for frame in frames:
        timed = frame.assign(**{name: frame["time"] // seconds * seconds for name, seconds in PERIODS.items()})
        for by, found in parts.items():
            found.append(sums(timed, by))
            if len(found) > _PARTS_HELD:
                found[:] = [add_up(pd.concat(found), ["service", *by, "signal", "scorer"])]
    return [rates(pd.concat(found), by) for by, found in parts.items()]


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """The documented columns of a table of rates."""
    times = {name: pd.to_datetime(table[name], unit="s", utc=True) for name in PERIODS if name in table}
    return table.drop(columns="last").assign(**times).astype({"trials": int, "conversations": int})


def check_cuts(by: Sequence[str]) -> list[str]:
    allowed = ["service", *DIMENSIONS, *PERIODS]
    if unknown := [name for name in by if name not in allowed]:
        raise InputError(f"cannot cut by {unknown[0]!r}: choose from {', '.join(allowed)}")
    return [name for name in dict.fromkeys(by) if name != "service"]


def load_rates(
    data: str | Path | None = None,
    *,
    since: str | datetime = "7d",
    until: str | datetime | None = None,
    by: str | Sequence[str] = (),
    service: str | None = None,
    database: str | None = None,
) -> pd.DataFrame:
    """The rates of a period, as `groundwatch report` prints them. A time may be an age such as "24h"."""
    now = time.time()
    start, end = (
        parse_moment(moment, now) if isinstance(moment, str) else parse_time(moment or now) for moment in (since, until)
    )
    cuts = check_cuts([by] if isinstance(by, str) else by)
    with open_store(load_settings(data=data, database=database), create=False) as store:
        return tidy(cut_rates(store.verdicts.frames(start, end, service), [cuts])[0])


def _counts(frame: pd.DataFrame, signal: str) -> tuple[np.ndarray, np.ndarray]:
    if signal == "groundedness":
        return frame["claims_supported"].fillna(0).to_numpy(float), frame["claims_judged"].fillna(0).to_numpy(float)
    if signal == "scored":
        states = frame["grounding_state"]
        return (states == "judged").to_numpy(float), (~states.isin(_NOTHING_TO_SCORE)).to_numpy(float)
    values = frame["cost_usd" if signal == "cost" else signal].to_numpy(float)
    return np.nan_to_num(values), (~np.isnan(values)).astype(float)
