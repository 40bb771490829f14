"""What the store remembers of alerts and baselines. The console and the commands read it here."""

from urllib.parse import urlencode

import msgspec

from groundwatch_alerts.alert import Acceptance, Alert, Baseline
from groundwatch_alerts.watches import SIGNALS
from groundwatch_core.account import system_user
from groundwatch_core.errors import InputError
from groundwatch_core.settings import Settings
from groundwatch_core.store import Store
from groundwatch_core.store.alerts import StoredAlert
from groundwatch_core.times import format_time

LAST_RUN = "alerts/last run"
_BASELINES = "alerts/baselines/"
_ACCEPTED = "alerts/accepted/"


def find_alerts(store: Store, *, service: str | None = None, since: float = 0, firing: bool = False) -> list[Alert]:
    """The alerts that fired at or after `since`, newest first."""
    rows = store.alerts.find(service=service, since=since, only_open=firing)
    return [msgspec.convert(row.details, Alert) for row in rows]


def get_alert(store: Store, alert_id: str) -> Alert | None:
    row = store.alerts.get(alert_id)
    return msgspec.convert(row.details, Alert) if row else None


def save_alert(store: Store, alert: Alert) -> None:
    details = msgspec.to_builtins(alert)
    store.alerts.save(StoredAlert(alert.id, alert.service, alert.signal, alert.time, alert.ended, details))


def links(alert: Alert, settings: Settings) -> dict[str, str]:
    """The console's pages for an alert: `incident`, `conversations` and `runbook`."""
    base = console_url(settings)
    query = urlencode({"service": alert.service, "signal": alert.signal, "since": format_time(alert.since)})
    return {
        "incident": f"{base}/incidents/{alert.id}",
        "conversations": f"{base}/turns?{query}",
        "runbook": f"{base}/runbooks/{alert.name}",
    }


def console_url(settings: Settings) -> str:
    scheme = "https" if settings.tls_cert else "http"
    return (settings.public_url or f"{scheme}://localhost:{settings.port}").rstrip("/")


def current_baselines(store: Store) -> list[Baseline]:
    """As of the detector's last run."""
    saved = store.state.items(_BASELINES)
    return [baseline for key in sorted(saved) for baseline in msgspec.convert(saved[key], list[Baseline])]


def save_baselines(store: Store, service: str, baselines: list[Baseline]) -> None:
    if baselines:
        store.state.set(_BASELINES + service, msgspec.to_builtins(baselines))
    else:
        store.state.delete(_BASELINES + service)


def acceptances(store: Store) -> list[Acceptance]:
    found = msgspec.convert(list(store.state.items(_ACCEPTED).values()), list[Acceptance])
    return sorted(found, key=lambda item: item.time)


def accept_baseline(
    store: Store,
    service: str,
    signal: str,
    *,
    reason: str,
    now: float,
    by: str | None = None,
    since: float | None = None,
) -> Acceptance:
    """Take the rate from `since` on as normal: by default from the start of the alert that fires, else from now."""
    if signal not in SIGNALS:
        raise InputError(f"there is no baseline for {signal!r}: choose from {', '.join(SIGNALS)}")
    if not reason.strip():
        raise InputError("say why the new rate is acceptable: the reason is kept in the audit log")
    services = sorted({name for name, _ in store.verdicts.activity()})
    if service not in services:
        raise InputError(f"there are no verdicts for the service {service!r}; there are for: {', '.join(services)}")
    if since is None:
        firing = find_alerts(store, service=service, firing=True)
        since = max((alert.since for alert in firing if alert.signal == signal), default=now)
    if since > now:
        raise InputError("the new normal cannot start in the future")
    acceptance = Acceptance(service, signal, now, since, by or system_user(), reason.strip())
    details = {"service": service, "signal": signal, "since": format_time(since), "reason": acceptance.reason}
    store.audit.record("baseline accept", by=acceptance.by, **details)  # the actor is who ran it, whoever is named
    store.state.set(f"{_ACCEPTED}{now}/{signal}/{service}", msgspec.to_builtins(acceptance))
    return acceptance
