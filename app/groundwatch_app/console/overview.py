"""The first page: how a service is doing."""

import math

from msgspec import Struct

from groundwatch_alerts.history import current_baselines, find_alerts
from groundwatch_alerts.watches import rate_of
from groundwatch_app.console.incidents import Finding, finding
from groundwatch_app.console.periods import Chosen, Period
from groundwatch_app.console.routing import Routes
from groundwatch_app.console.summing import STATE
from groundwatch_app.console.trends import Trend, VersionChange
from groundwatch_app.console.visit import Viewer
from groundwatch_app.labelled import corrected_rates
from groundwatch_core.serving import host_and_port, is_loopback
from groundwatch_signals.catalogue import MEASURES
from groundwatch_signals.rates import of_latest_scorer

routes = Routes()


class Rate(Struct):
    """`low` to `high` is the 95% interval. For `cost`, the rate is in US dollars a conversation."""

    rate: float
    low: float | None
    high: float | None
    observations: int
    baseline: float | None = None
    baseline_state: str | None = None


class Intake(Struct):
    otlp_url: str
    needs_token: bool
    turns_recorded: int


class Overview(Struct):
    period: Period
    intake: Intake
    alerts: list[Finding] = []
    rates: dict[str, Rate] = {}
    corrected: Rate | None = None  # of fully grounded answers; its observations are reviewers' labels
    cost_usd: float | None = None  # of the fully priced conversations
    turns: dict[str, int] = {}  # by why they were scored or not
    version_changes: list[VersionChange] = []
    scorer_changed: bool = False


@routes.view("/", "overview.html", "/overview")
def overview(visit: Viewer, period: Chosen) -> Overview:
    """A service's rates with their intervals and baselines, its cost and version changes, and all open alerts."""
    store, settings = visit.store, visit.settings
    host = "localhost" if is_loopback(settings.host) else visit.request.url.hostname or settings.host
    otlp_url = f"{'https' if settings.tls_cert else 'http'}://{host_and_port(host, settings.otlp_port)}"
    view = Overview(period, Intake(otlp_url, bool(settings.token), int(sum(store.totals.read()["turns"].values()))))
    if period.service is None:
        return view
    view.alerts = [finding(alert) for alert in find_alerts(store, firing=True)]
    trend = Trend(store, period.service, period.start, period.end)
    view.turns, view.version_changes = dict(trend.turns_by(STATE).most_common()), trend.version_changes()
    table = trend.rates()
    latest = {row["signal"]: row for row in of_latest_scorer(table).to_dict("records")}
    view.scorer_changed = len(latest) < len(table)
    for signal in filter(latest.__contains__, MEASURES):
        low, high = (None if math.isnan(latest[signal][end]) else latest[signal][end] for end in ("low", "high"))
        view.rates[signal] = Rate(latest[signal]["rate"], low, high, round(latest[signal]["trials"]))
    for baseline in current_baselines(store):
        signal = rate_of(baseline.signal)
        if baseline.service == period.service and signal in latest:
            scorer = latest[signal]["scorer"]
            if not isinstance(scorer, str) or scorer == baseline.scorer:
                view.rates[signal].baseline, view.rates[signal].baseline_state = baseline.rate, baseline.state
    if "cost" in latest:
        view.cost_usd = latest["cost"]["successes"]
    if found := corrected_rates(store, table, period.start, period.end).get(period.service):
        view.corrected = Rate(*found)
    return view
