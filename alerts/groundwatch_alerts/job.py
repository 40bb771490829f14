"""The detector on live verdicts. All that it must remember is in the store, so any replica can take over."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from groundwatch_alerts import history
from groundwatch_alerts.alert import Acceptance, Alert
from groundwatch_alerts.detector import baselines, detect, key_of
from groundwatch_alerts.hours import Hours
from groundwatch_alerts.watches import DAY, HISTORY, bucket_of, time_of
from groundwatch_alerts.webhook import Webhook
from groundwatch_core.settings import Settings
from groundwatch_core.store import Store

log = logging.getLogger(__name__)

REACH = time_of(2 * HISTORY + 7 * DAY)  # older verdicts raise no alert and teach nothing
_GRACE = 20  # seconds that a bucket stays open for the turns still on their way
_REST = 60
_PROGRESS = "alerts/progress/"


class _Progress(msgspec.Struct):
    """What the stored alerts of a service were worked out from."""

    ran: float = 0
    stop: float = 0
    revisions: dict[int, int] = {}
    accepted: int = 0


class AlertsJob:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._hours: dict[str, Hours] = {}
        self._noted = 0.0
        self._settled: tuple[int, int, int] | None = None  # what the last tick saw, if it left nothing to do
        self._warned = False
        self._webhook = Webhook(store, settings) if settings.alert_webhook else None

    def tick(self, now: float) -> None:
        """Bring the alerts up to date, and send those that are due. Call it every few seconds, from one process."""
        accepted = history.acceptances(self._store)
        basis = self._store.verdicts.revision(), bucket_of(now - _GRACE), len(accepted)
        if basis != self._settled:
            self._settled = basis if self._update_all(now, accepted) else None
        if now >= self._noted + 60:
            self._store.state.set(history.LAST_RUN, now)
            self._noted = now
        if self._webhook:
            self._webhook.deliver(now)

    def _update_all(self, now: float, accepted: list[Acceptance]) -> bool:
        """False if some changes have to wait for a later tick."""
        revisions: dict[str, dict[int, int]] = defaultdict(dict)
        for (service, hour), revision in self._store.verdicts.activity(now - REACH).items():
            if hour <= now:
                revisions[service][hour] = revision
        self._drop_surplus(revisions)
        saved = {key.removeprefix(_PROGRESS): value for key, value in self._store.state.items(_PROGRESS).items()}
        settled = True
        for service in sorted({*revisions, *saved}):
            progress = msgspec.convert(saved.get(service, {}), _Progress, str_keys=True)
            own = [item for item in accepted if item.service == service]
            settled &= self._update(service, now, revisions[service], progress, own)
        return settled

    def _drop_surplus(self, revisions: dict[str, dict[int, int]]) -> None:
        """An application that invents a service name for each turn must not starve the others."""
        most = self._settings.max_label_values
        surplus = sorted(revisions, key=lambda service: (-len(revisions[service]), service))[most:]
        if surplus and not self._warned:
            log.warning("Only the %d services with the most hours of data are watched: raise max_label_values", most)
            self._warned = True
        for service in surplus:
            del revisions[service]

    def _update(
        self, service: str, now: float, revisions: dict[int, int], done: _Progress, accepted: list[Acceptance]
    ) -> bool:
        hours = self._hours.setdefault(service, Hours(self._store, service))
        stop = max(time_of(bucket_of(now - _GRACE)), done.stop)
        changed = [hour for hour, revision in revisions.items() if done.revisions.get(hour) != revision]
        # With no turns to look at, only the clock can end an alert or a time of learning, and that can wait an hour.
        silent = not changed and max(revisions, default=0) + 3600 <= done.stop
        if stop - done.stop < (3600 if silent else 1) and len(accepted) == done.accepted:
            # New turns wait for their bucket to close. Late ones matter less, and cost more, the busier the service.
            seen = max(done.revisions.values(), default=0)
            if not changed or not self._store.verdicts.changed(min(changed), int(stop), service, after=seen):
                return True
            if now - done.ran < min(sum(map(hours.turns, changed)) / 100, _REST):
                return False
        # An acceptance ends an alert with its bucket, and whoever made it should not wait for that.
        until = max([stop, *(time_of(bucket_of(item.time) + 1) for item in accepted)])
        start = min([done.stop or stop, *changed, *(item.time for item in accepted[done.accepted :])])
        first = time_of(bucket_of(start) // DAY * DAY - HISTORY)
        counts = hours.counts({hour: revision for hour, revision in revisions.items() if hour >= first})
        stored = history.find_alerts(self._store, service=service, since=first)
        known = [alert for alert in stored if alert.ending != "withdrawn"]
        alerts = detect(counts, self._settings, start=start, stop=until, known=known, accepted=accepted)
        self._replace(known, alerts, now)
        history.save_baselines(self._store, service, baselines(counts, until, alerts, accepted))
        for hour in done.revisions.keys() - revisions.keys():
            hours.forget(hour)
        if revisions:
            progress = msgspec.to_builtins(_Progress(now, stop, revisions, len(accepted)), str_keys=True)
            self._store.state.set(_PROGRESS + service, progress)
        else:
            self._store.state.delete(_PROGRESS + service)
            del self._hours[service]
        return True

    def _replace(self, known: Sequence[Alert], alerts: Sequence[Alert], now: float) -> None:
        """Late verdicts may move an alert or undo it. One that only moved keeps its id, and so its links."""
        unmatched = {alert.id: alert for alert in known}
        moved = [alert for alert in alerts if unmatched.get(alert.id) != alert]
        for alert in set(alerts) - set(moved):
            del unmatched[alert.id]
        for alert in moved:
            old = unmatched.get(alert.id) or next((a for a in unmatched.values() if _same_incident(a, alert)), None)
            history.save_alert(self._store, replace(alert, id=unmatched.pop(old.id).id) if old else alert)
            if not alert.ended and (not old or old.ended):
                log.warning("%s (%s) for %r: %s", alert.name, alert.severity, alert.service, alert.summary)
            elif alert.ended and old and not old.ended:
                log.info("%s for %r ended: %s", alert.name, alert.service, alert.ending)
        for alert in unmatched.values():
            history.save_alert(self._store, replace(alert, ended=alert.ended or now, ending="withdrawn"))


def _same_incident(one: Alert, other: Alert) -> bool:
    overlap = max(one.since, other.since) < min(one.ended or float("inf"), other.ended or float("inf"))
    return overlap and (key_of(one), one.name) == (key_of(other), other.name)
