"""The store's totals and the last hour's rates, as Prometheus metrics."""

import math
import time
from collections.abc import Iterator
from itertools import accumulate

import pandas as pd
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from groundwatch_core.store import Store
from groundwatch_core.store.totals import DURATION_BOUNDS, OTHER, STEP_BOUNDS, TOTALS, UNKNOWN
from groundwatch_core.store.verdicts import HOUR, MINUTE
from groundwatch_signals.catalogue import DIMENSIONS, SIGNALS
from groundwatch_signals.rates import of_latest_scorer, rates, sums
from groundwatch_signals.running import RARE, RunningSums

_BOUNDS = {"turn_duration_seconds": DURATION_BOUNDS, "turn_steps": STEP_BOUNDS}
_REST_PER_SECOND_OF_WORK, _LONGEST_REST = 100, 15
_FEW_TURNS = 5000
_GROUPS = 20  # for each service and dimension


class TotalsCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        for name, series in self._store.totals.read().items():
            if name in _BOUNDS:
                yield _histogram(name, series)
                continue
            counter = CounterMetricFamily(f"groundwatch_{name}", TOTALS[name].help, labels=TOTALS[name].labels)
            for labels, value in series.items():
                counter.add_metric(labels, value)
            yield counter


def _histogram(name: str, series: dict[tuple[str, ...], float]) -> Metric:
    histogram = HistogramMetricFamily(f"groundwatch_{name}", TOTALS[name].help, labels=["service"])
    edges = [*(str(float(bound)) for bound in _BOUNDS[name]), "+Inf"]
    for service in {labels[0] for labels in series}:
        counts = accumulate(series.get((service, edge), 0) for edge in edges)
        histogram.add_metric([service], list(zip(edges, counts, strict=True)), series[service, "sum"])
    return histogram


class RecentRates(Collector):
    """`tick` works the rates out, so that a scrape costs nothing however busy the hour was."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._running = RunningSums(store, _summarise)
        self._gauges: list[Metric] = []
        self._revision: int | None = None
        self._due = self._rest_until = -math.inf

    def collect(self) -> list[Metric]:
        return self._gauges

    def tick(self, now: float) -> None:
        if now < self._rest_until:
            return
        revision = self._store.verdicts.revision()
        if revision == self._revision and now < self._due:
            return
        began, minute = time.thread_time(), int(now // MINUTE * MINUTE)
        services = {value for label, value in self._store.totals.admitted() if label == "service"}
        table = self._running.read(minute - HOUR, minute + HOUR, minute - HOUR)
        if table.empty or table.loc[table["signal"] == "turns", "trials"].sum() < _FEW_TURNS:
            # Conversations that began before the hour would weigh on so few, and reading them all costs little.
            self._running = RunningSums(self._store, _summarise)
        last = GaugeMetricFamily("groundwatch_last_turn_timestamp_seconds", "The last scored turn.", labels=["service"])
        for service in services:
            if (moment := self._store.verdicts.latest(service)) is not None:
                last.add_metric([service], moment)
        self._gauges = [last] if table.empty else [*self._rates(table, services), last]
        self._revision, self._due = revision, minute + MINUTE
        self._rest_until = now + min((time.thread_time() - began) * _REST_PER_SECOND_OF_WORK, _LONGEST_REST)

    def _rates(self, table: pd.DataFrame, services: set[str]) -> Iterator[Metric]:
        table = table.assign(
            service=table["service"].where(table["service"].isin(services), OTHER),
            value=table["value"].fillna(UNKNOWN).replace(RARE, OTHER),
        )
        table = of_latest_scorer(rates(table, ["dimension", "value"]))
        whole = table[table["dimension"] == ""]
        signals = whole[whole["signal"].isin(SIGNALS)]
        for name, column, text in (
            ("signal_rate", "rate", "A signal's rate over the last hour."),
            ("signal_rate_low", "low", "The low end of its 95% interval."),
            ("signal_rate_high", "high", "The high end of its 95% interval."),
            ("signal_observations", "trials", "How many claims, answers, turns or conversations it rests on."),
        ):
            yield _gauge(name, text, signals, ["service", "signal"], column)
        groups = _largest_groups(table[(table["dimension"] != "") & table["signal"].isin(SIGNALS)])
        labels = ["service", "signal", "dimension", "value"]
        yield _gauge("group_signal_rate", "A signal's rate over the last hour, in one group.", groups, labels)
        answered = whole.assign(rate=1 - whole["rate"])
        for name, table, signal, text in (
            ("answer_coverage", answered, "dont_know", "Share of the last hour's answers that were not a don't know."),
            ("scored_share", whole, "scored", "Share of the last hour's answers with claims that could be scored."),
            ("cost_per_conversation_usd", whole, "cost", "Mean cost of the last hour's fully priced conversations."),
        ):
            yield _gauge(name, text, table[table["signal"] == signal], ["service"])


def _summarise(frame: pd.DataFrame) -> list[pd.DataFrame]:
    cuts = (sums(frame.assign(value=frame[name]), ["value"], "minute").assign(dimension=name) for name in DIMENSIONS)
    turns = frame.groupby(["minute", "service"]).size().reset_index(name="trials").assign(signal="turns")
    return [pd.concat([sums(frame, step="minute"), turns]).assign(dimension="", value=UNKNOWN), *cuts]


def _largest_groups(table: pd.DataFrame) -> pd.DataFrame:
    """The largest groups by name, and the rest together."""
    keys = ["service", "dimension", "value"]
    sizes = table.groupby(keys)["conversations"].max().sort_values(ascending=False)
    named = pd.MultiIndex.from_frame(table[keys]).isin(sizes.groupby(keys[:2]).head(_GROUPS).index)
    table = table.assign(value=table["value"].where(named, OTHER))
    pooled = table.groupby([*keys, "signal"])[["successes", "trials"]].sum().reset_index()
    return pooled.assign(rate=pooled["successes"] / pooled["trials"])


def _gauge(name: str, text: str, table: pd.DataFrame, labels: list[str], column: str = "rate") -> Metric:
    gauge = GaugeMetricFamily(f"groundwatch_{name}", text, labels=labels)
    for *values, number in table[[*labels, column]].itertuples(index=False):
        gauge.add_metric(values, number)
    return gauge
