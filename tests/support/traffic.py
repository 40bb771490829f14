"""Simulated verdicts, for the detector's tests and its benchmark."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from groundwatch_alerts.tally import (
    EVENTS,
    EVERYONE,
    FIRST,
    QUIET,
    STRENGTH,
    TRIALS,
    WIDTH,
    Flags,
    Floats,
    Key,
    Series,
    Tally,
)
from groundwatch_alerts.watches import BUCKET_SECONDS
from groundwatch_core.records import Claim, Conduct, Grounding, Header, Verdict
from groundwatch_core.store.verdicts import Scored

HOUR, DAY = 3600, 86400
MIDNIGHT = 1_767_571_200  # Monday 5 January 2026, UTC


@dataclass
class Traffic:
    """Turns with a daily cycle and a wobble, in conversations of 1 to 5 turns that resemble each other."""

    days: float
    per_day: int = 2000
    seed: int = 0
    start: float = MIDNIGHT
    wobble: float = 0.01
    wobble_shape: str = "steps"  # a new level each day; "smooth" between them; or "persistent" from day to day
    likeness: float = 0.2
    likeness_kind: str = "urn"  # a turn repeats an earlier one; "chain": the last one; "mood": a normal effect

    def __post_init__(self) -> None:
        self.random = random = np.random.default_rng(self.seed)
        begins = random.uniform(0, self.days * DAY, random.poisson(self.days * self.per_day / 3 * 1.7))
        begins = np.sort(begins[random.uniform(0, 1.7, len(begins)) < _busyness(self.start + begins)])
        lengths = random.integers(1, 6, len(begins))
        self.conversation = np.repeat(np.arange(len(begins)), lengths)
        self.place = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        self.began = self.start + begins[self.conversation]
        self.time = self.began + self.place * random.uniform(20, 90, len(begins))[self.conversation]

    def at(self, day: float) -> float:
        return self.start + day * DAY

    def between(self, first: float, last: float = np.inf) -> Flags:
        """The turns from one day to another."""
        return (self.time >= self.at(first)) & (self.time < self.at(last))

    def each_conversation(self) -> Floats:
        """A uniform number for each turn, shared by its conversation."""
        return self.random.random(self.conversation[-1] + 1)[self.conversation]

    def draw(self, rate: float | Floats) -> Flags:
        """True with the chance `rate`, one number or one a turn, give or take the wobble."""
        chance = np.clip(rate + self._wobble(), 0.0005, 0.9995)
        luck = self.random.random(len(self.time))
        if self.likeness_kind == "mood":
            shared = min(2.3 * self.likeness, 0.9)  # about the same correlation, at a rate of 91%
            return shared**0.5 * ndtri(self.each_conversation()) + (1 - shared) ** 0.5 * ndtri(luck) < ndtri(chance)
        for place in range(1, 5):
            rows = np.flatnonzero(self.place == place)
            if self.likeness_kind == "chain":
                echo, back = self.likeness, 1
            else:
                echo = place * self.likeness / (1 + (place - 1) * self.likeness)
                back = self.random.integers(1, place + 1, len(rows))
            luck[rows] = np.where(self.random.random(len(rows)) < echo, luck[rows - back], luck[rows])
        return luck < chance

    def frame(self, **columns: Any) -> pd.DataFrame:
        frame = pd.DataFrame({"time": self.time, "conversation_id": self.conversation, "service": "shop", **columns})
        return frame[frame["time"] < self.at(self.days)]

    def _wobble(self):
        levels = self.random.normal(0, self.wobble, int(self.days) + 3)
        days = (self.time - self.start) / DAY
        if self.wobble_shape == "smooth":
            return np.interp(days, np.arange(len(levels)), levels)
        if self.wobble_shape == "persistent":
            for day in range(1, len(levels)):
                levels[day] = 0.5 * levels[day - 1] + 0.75**0.5 * levels[day]
        return levels[days.astype(int)]


def _busyness(time):
    return 1 + 0.7 * np.sin(2 * np.pi * (time - 8 * HOUR) / DAY)


class Flood(Traffic):
    """Too many turns to draw one by one: `time` holds buckets, and the turns in them are independent."""

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)
        self.time = self.start + np.arange(0, self.days * DAY, BUCKET_SECONDS)

    def tally(self, rate: float | Floats) -> Tally:
        trials = self.random.poisson(self.per_day * BUCKET_SECONDS / DAY * _busyness(self.time))
        events = self.random.binomial(trials, 1 - rate - self._wobble())
        counts = np.zeros((WIDTH, len(trials)))
        counts[[TRIALS, EVENTS, STRENGTH, FIRST, QUIET]] = trials, events, events, events, trials - events
        series = Series((self.time // BUCKET_SECONDS).astype(int), counts)
        return {Key("shop", "groundedness", ""): {EVERYONE: series}}


def store_verdicts(store, frame):
    """Insert a frame's `grounded` as the scoring stage would. The index numbers the turns."""
    scored = []
    for number, row in frame.to_dict("index").items():
        labels = {name: row.get(name) for name in ("response_model", "prompt_version", "retriever_version", "segment")}
        header = Header(
            id=f"{number:032x}{1:016x}",
            trace_id=f"{number:032x}",
            time=row["time"],
            observed=row["time"],
            duration=1.0,
            anchored=True,
            service=row["service"],
            traffic=row.get("traffic", "live"),
            conversation_id=f"{row['conversation_id']:032x}",
            user_id=None,
            request_model="alias",
            **labels,
        )
        grounding = Grounding("judged", [Claim(0, 1, row["grounded"], 1.0)], None, row.get("scorer", "scorer-1"))
        scored.append(Scored(header, Verdict(grounding, Conduct(language=row.get("language")))))
    store.verdicts.add(scored)


def model_change(days=4, per_day=800, at=3.7, rate=0.7, seed=1):
    """Grounded answers fall from 92% when the served model changes."""
    traffic = Traffic(days, per_day, seed)
    after = traffic.between(at)
    grounded = traffic.draw(np.where(after, rate, 0.92))
    return traffic.frame(grounded=grounded, response_model=np.where(after, "m-2", "m-1"), scorer="scorer-1")
