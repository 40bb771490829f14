"""The detector's findings as Prometheus gauges. They are read from the store at each scrape."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from groundwatch_alerts import history
from groundwatch_alerts.watches import rate_of
from groundwatch_core.settings import Settings
from groundwatch_core.store import Store

_LINKS = ("incident", "conversations", "runbook")
_ALERT_LABELS = ("name", "service", "incident", "summary", "suspect", *(f"{link}_url" for link in _LINKS))


class AlertGauges(Collector):
    """Register it only in the process that holds the lease."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def collect(self) -> Iterator[GaugeMetricFamily]:
        firing = GaugeMetricFamily("groundwatch_alert", "1 for each alert of the detector.", labels=_ALERT_LABELS)
        for alert in history.find_alerts(self._store, firing=True):
            links = history.links(alert, self._settings)
            suspect = f"{alert.suspect.dimension}={alert.suspect.value}" if alert.suspect else "none"
            labels = alert.name, alert.service, alert.id, alert.summary, suspect
            firing.add_metric([*labels, *(links[link] for link in _LINKS)], 1)
        yield firing

        signal = ("service", "signal")
        rates = GaugeMetricFamily("groundwatch_signal_baseline", "The rate that is held to be normal.", labels=signal)
        learning = GaugeMetricFamily("groundwatch_baseline_learning", "1 until a signal can alert.", labels=signal)
        for baseline in history.current_baselines(self._store):
            names = [baseline.service, rate_of(baseline.signal)]
            learning.add_metric(names, baseline.state == "learning")
            if baseline.state != "learning" and baseline.rate is not None:
                rates.add_metric(names, baseline.rate)
        yield from (rates, learning)

        if ran := self._store.state.get(history.LAST_RUN):
            yield GaugeMetricFamily("groundwatch_detector_last_run_timestamp_seconds", "To the last minute.", ran)
        floor = self._settings.groundedness_floor
        yield GaugeMetricFamily("groundwatch_groundedness_floor", "The lowest groundedness allowed.", floor)
        console = GaugeMetricFamily("groundwatch_console_info", "Where links in alerts lead.", labels=["url"])
        console.add_metric([history.console_url(self._settings)], 1)
        yield console
