"""Verdict rows into counts per bucket.

A bucket's counts depend only on the rows of its own hour up to its end, so hours can be tallied apart, in any order.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from groundwatch_alerts.watches import BUCKET_SECONDS, HOUR, SIGNALS
from groundwatch_signals.catalogue import DIMENSIONS
from groundwatch_signals.rates import Runs

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Rows of a counts array. TRIALS and EVENTS give the rate that people read; STRENGTH is events graded by their scores.
# FIRST, REPEAT and QUIET are weights that tell a person's first event of the hour from their repeats, which say less.
# Of the pairs of one person's turns, AFTER counts those with an event in a given turn, and AGAIN those with two.
TRIALS, EVENTS, STRENGTH, FIRST, REPEAT, QUIET, AFTER, AGAIN = range(8)
WIDTH = 8
MAX_VALUES = 100  # of one dimension in one hour; later ones count in the total only
_PAIRED = 5  # turns of one person, so that a loop cannot outvote everyone else
_QUIET_URN = 4.0  # a person's fifth uneventful turn weighs half of their first


class Key(NamedTuple):
    service: str
    signal: str
    scorer: str


class Group(NamedTuple):
    dimension: str
    value: str


EVERYONE = Group("", "")


class Series(NamedTuple):
    buckets: Ints  # those with data, in order
    counts: Floats  # [WIDTH, len(buckets)]

    def span(self, start: int, stop: int) -> slice:
        return slice(*self.buckets.searchsorted((start, stop)))

    def dense(self, start: int, stop: int) -> Floats:
        span = self.span(start, stop)
        counts = np.zeros((WIDTH, stop - start))
        counts[:, self.buckets[span] - start] = self.counts[:, span]
        return counts


Tally = dict[Key, dict[Group, Series]]


def tally(frame: pd.DataFrame) -> Tally:
    """Count a verdict frame. Only `time` and one verdict column are needed."""
    result: Tally = defaultdict(dict)
    services, names = _codes(frame, "service")
    for code, rows in _split(services):
        _tally_service(frame.iloc[rows], names[code] if code >= 0 else "unknown", result)
    return dict(result)


def join(tallies: Iterable[Tally]) -> Tally:
    """Join the tallies of periods that follow one another."""
    pieces: dict[Key, dict[Group, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for part in tallies:
        for key, groups in part.items():
            for group, series in groups.items():
                pieces[key][group].append(series)
    return {
        key: {
            group: Series(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))
            for group, parts in groups.items()
        }
        for key, groups in pieces.items()
    }


def add(tallies: Iterable[Tally]) -> Tally:
    """Add up tallies within one hour, of different people or different buckets."""
    total = join(tallies)
    for groups in total.values():
        values: Counter[str] = Counter()
        for group in sorted(groups, key=lambda group: groups[group].buckets.min()):
            values[group.dimension] += 1
            buckets, counts = groups.pop(group)
            if values[group.dimension] <= MAX_VALUES:
                order = np.argsort(buckets, kind="stable")
                groups[group] = _by_bucket(buckets[order], counts[:, order])
    return total


def select(counts: Tally, wanted: Ints) -> Tally:
    """Only these buckets."""
    chosen: Tally = {}
    for key, groups in counts.items():
        for group, series in groups.items():
            if (kept := np.isin(series.buckets, wanted)).any():
                chosen.setdefault(key, {})[group] = Series(series.buckets[kept], series.counts[:, kept])
    return chosen


def _events(frame: pd.DataFrame, signal: str) -> tuple[Floats, Floats]:
    """Each turn's event (NaN where the signal is unknown), and how much it tells. Both run from 0 to 1."""
    if signal != "groundedness":
        events = _numbers(frame, signal)
        return events, events
    events, doubt = 1 - _numbers(frame, "grounded"), 1 - _numbers(frame, "grounded_score")
    if "claims_judged" in frame:
        unsupported = 1 - _numbers(frame, "claims_supported") / np.maximum(_numbers(frame, "claims_judged"), 1)
    else:
        unsupported = 1 - _numbers(frame, "groundedness")
    # Most of a scorer's borderline failures are its own mistakes. Sure ones, with many claims wrong, mostly are not.
    graded = 0.1 * events + 0.9 * doubt**3 * (0.4 + 0.6 * np.where(np.isnan(unsupported), events, unsupported))
    return events, np.where(np.isnan(graded), events, graded)


def _tally_service(frame: pd.DataFrame, service: str, result: Tally) -> None:
    frame = frame.sort_values("time", kind="stable")
    buckets = (frame["time"].to_numpy(float) // BUCKET_SECONDS).astype(np.int64)
    conversations = _within_hour(buckets, _identities(frame, "conversation_id", np.arange(len(frame))))
    people = _within_hour(buckets, _identities(frame, "user_id", conversations))
    conversations = pd.factorize(people * len(frame) + conversations)[0]  # so that each person can be counted apart
    labels = {dimension: _codes(frame, dimension) for dimension in DIMENSIONS}
    for signal in SIGNALS:
        events, strengths = _events(frame, signal)
        known = np.flatnonzero(~np.isnan(events))
        scorers, scorer_names = _codes(frame, "scorer" if signal == "groundedness" else "conduct_scorer")
        for scorer, chosen in _split(scorers[known]):
            rows = known[chosen]
            trials = np.ones(len(rows))
            if signal == "escalation":  # counted once a conversation
                rows = rows[Runs(conversations[rows]).before(events[rows]) == 0]
                trials = (Runs(conversations[rows]).before(np.ones(len(rows))) == 0).astype(float)
            counts = np.stack([trials, events[rows], *_weigh(strengths[rows], Runs(people[rows]))])
            groups = result[Key(service, signal, scorer_names[scorer] if scorer >= 0 else "")]
            groups[EVERYONE] = _by_bucket(buckets[rows], counts)
            for dimension, (codes, values) in labels.items():
                for code, members in _split(_capped(codes[rows], buckets[rows], len(values))):
                    if code >= 0:
                        groups[Group(dimension, values[code])] = (
                            groups[EVERYONE]
                            if len(members) == len(rows)
                            else _by_bucket(buckets[rows[members]], counts[:, members])
                        )


def _weigh(events: Floats, people: Runs) -> list[Floats]:
    """Weigh each turn by the chance that it is news and no echo of the person's earlier turns, as in a Pólya urn."""
    earlier, earlier_quiet = people.before(events), people.before(1 - events)
    seen = np.minimum(earlier, 1)
    repeat = events * seen * 2 / (1 + np.maximum(earlier, 1))
    quiet = (1 - events) * _QUIET_URN / (_QUIET_URN + earlier_quiet)
    turns = earlier + earlier_quiet
    pairs = np.stack([(earlier + events * turns) / 2, earlier * events]) * (turns < _PAIRED - 0.5)
    return [events, events * (1 - seen), repeat, quiet, *pairs]


def _by_bucket(buckets: Ints, counts: Floats) -> Series:
    starts = np.flatnonzero(np.diff(buckets, prepend=buckets[0] - 1))
    return Series(buckets[starts], np.add.reduceat(counts, starts, axis=1))


def _capped(codes: Ints, buckets: Ints, distinct: int) -> Ints:
    if distinct <= MAX_VALUES:
        return codes
    rows = pd.DataFrame({"hour": buckets // HOUR, "code": codes})
    arrivals = (~rows.duplicated() & (codes >= 0)).groupby(rows["hour"]).cumsum()
    return np.where(arrivals.groupby([rows["hour"], rows["code"]]).transform("first") <= MAX_VALUES, codes, -1)


def _split(codes: Ints) -> Iterable[tuple[int, Ints]]:
    if len(codes):
        order = np.argsort(codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield int(codes[rows[0]]), rows


def _numbers(frame: pd.DataFrame, column: str) -> Floats:
    return frame[column].to_numpy(float, na_value=np.nan) if column in frame else np.full(len(frame), np.nan)


def _codes(frame: pd.DataFrame, column: str) -> tuple[Ints, list[str]]:
    if column not in frame:
        return np.full(len(frame), -1), []
    codes, values = pd.factorize(frame[column])
    return codes, values.tolist()


def _identities(frame: pd.DataFrame, column: str, otherwise: Ints) -> Ints:
    codes, values = _codes(frame, column)
    return np.where(codes >= 0, codes, len(values) + otherwise)


def _within_hour(buckets: Ints, ids: Ints) -> Ints:
    return pd.factorize((buckets // HOUR) << 32 | ids)[0]
