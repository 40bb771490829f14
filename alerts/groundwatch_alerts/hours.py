"""Each hour's counts, kept in memory and in the store, so that neither a tick nor a restart reads weeks of verdicts."""

import base64
import zlib
from collections.abc import Mapping

import msgspec
import numpy as np

from groundwatch_alerts import history
from groundwatch_alerts.alert import Baseline
from groundwatch_alerts.detector import baselines
from groundwatch_alerts.tally import EVERYONE, TRIALS, WIDTH, Group, Key, Series, Tally, add, join, select, tally
from groundwatch_alerts.watches import BUCKET_SECONDS, DAY, HISTORY, HOUR, bucket_of, time_of
from groundwatch_core.store import Store

_WORTH_SAVING = 1000  # turns; a quieter hour is read again about as fast


class Hours:
    def __init__(self, store: Store, service: str) -> None:
        self._store = store
        self._service = service
        self._held: dict[int, tuple[int, Tally]] = {}

    def counts(self, revisions: Mapping[int, int]) -> Tally:
        """The counts of the hours that start at these times. Only those stay in memory."""
        self._held = {hour: self._hour(hour, revision) for hour, revision in revisions.items()}
        return join(self._held[hour][1] for hour in sorted(revisions))

    def turns(self, hour: int) -> int:
        """How many the hour had when it was last read."""
        return _turns(self._held[hour][1]) if hour in self._held else 0

    def forget(self, hour: int) -> None:
        self._store.state.delete(self._key(hour))

    def _hour(self, hour: int, revision: int) -> tuple[int, Tally]:
        known, counts = self._held.get(hour) or self._saved(hour)
        if known == revision:
            return known, counts
        # The revision was read first: a row that lands in between only makes us read its bucket again.
        spans, saved = [(hour, hour + 3600)], _turns(counts) >= _WORTH_SAVING
        if saved:
            spans = self._store.verdicts.changed(*spans[0], self._service, after=known, step=BUCKET_SECONDS)
        redone = [np.arange(bucket_of(start), bucket_of(end)) for start, end in spans]
        counts = select(counts, np.setdiff1d(bucket_of(hour) + np.arange(HOUR), np.concatenate([[], *redone])))
        for span, buckets in zip(spans, redone, strict=True):
            for frame in self._store.verdicts.frames(*span, self._service, earliest=hour, by_person=True):
                found = tally(frame) if span[0] == hour else select(tally(frame), buckets)
                counts = add([counts, found]) if counts else found
        if saved or _turns(counts) >= _WORTH_SAVING:
            self._store.state.set(self._key(hour), {"revision": revision, "series": _pack(counts)})
        return revision, counts

    def _saved(self, hour: int) -> tuple[int, Tally]:
        saved = self._store.state.get(self._key(hour))
        return (saved["revision"], _unpack(saved["series"])) if saved else (0, {})

    def _key(self, hour: int) -> str:
        return f"alerts/hours/{hour}/{self._service}"


def fresh_baselines(store: Store, now: float) -> list[Baseline]:
    """Worked out from the verdicts themselves, so that it needs no running service."""
    first = time_of(bucket_of(now) // DAY * DAY - HISTORY)
    activity = store.verdicts.activity(first)
    alerts = [alert for alert in history.find_alerts(store, since=first) if alert.ending != "withdrawn"]
    counts: Tally = {}
    for service in {service for service, _ in activity}:
        counts |= Hours(store, service).counts({hour: n for (name, hour), n in activity.items() if name == service})
    return baselines(counts, time_of(bucket_of(now) + 1), alerts, history.acceptances(store))


def _turns(counts: Tally) -> int:
    return int(max((groups[EVERYONE].counts[TRIALS].sum() for groups in counts.values()), default=0))


def _pack(counts: Tally) -> str:
    rows = [
        (key, group, series.buckets.tolist(), series.counts.astype("<f8").tobytes())
        for key, groups in counts.items()
        for group, series in groups.items()
    ]
    return base64.b64encode(zlib.compress(msgspec.msgpack.encode(rows))).decode()


def _unpack(packed: str) -> Tally:
    counts: Tally = {}
    for key, group, buckets, numbers in msgspec.msgpack.decode(zlib.decompress(base64.b64decode(packed))):
        series = Series(np.array(buckets), np.frombuffer(numbers, "<f8").reshape(WIDTH, -1))
        counts.setdefault(Key(*key), {})[Group(*group)] = series
    return counts
