"""Alerts: their list, what changed behind each, and their runbooks."""

import time

from fastapi import HTTPException, Response
from markupsafe import Markup
from msgspec import Struct

from groundwatch_alerts.alert import Alert
from groundwatch_alerts.breakdown import Shift
from groundwatch_alerts.history import find_alerts, get_alert
from groundwatch_alerts.monitoring import runbook
from groundwatch_alerts.watches import rate_of
from groundwatch_app.console.comparing import saved_shifts
from groundwatch_app.console.routing import Routes
from groundwatch_app.console.trends import DAY, Trend, VersionChange
from groundwatch_app.console.turns import Turn, shown
from groundwatch_app.console.visit import Viewer
from groundwatch_core.store import Store, schema
from groundwatch_core.store.searching import Search, search_turns
from groundwatch_core.store.stored import StoredTurn
from groundwatch_core.store.verdicts import HOUR

routes = Routes()
_LISTED, _CANDIDATES, _WORST = 200, 300, 6
_AROUND = 3 * DAY


class Finding(Struct):
    name: str
    summary: str
    alert: Alert


class Findings(Struct):
    alerts: list[Finding]


class Incident(Finding):
    rate: str  # the rate of the overview that the alert is about
    raised: str  # the signal that its failing turns raise
    start: int
    end: int
    shifts: list[Shift] | None  # null for the first seconds of an alert
    version_changes: list[VersionChange]
    worst: list[Turn]


def finding(alert: Alert) -> Finding:
    return Finding(alert.name, alert.summary, alert)


@routes.view("/incidents", "incidents.html")
def incidents(visit: Viewer) -> Findings:
    """The latest 200 alerts, open ones first."""
    alerts = sorted(find_alerts(visit.store), key=lambda alert: alert.ended is not None)
    return Findings([finding(alert) for alert in alerts[:_LISTED]])


@routes.view("/incidents/{alert_id}", "incident.html")
def incident(visit: Viewer, alert_id: str) -> Incident:
    """What changed and when, each group before and after, and the worst stored conversations since. Audited."""
    store, now = visit.store, time.time()
    if (alert := get_alert(store, alert_id)) is None:
        raise HTTPException(404, "There is no such alert.")
    start = int((alert.since - _AROUND) // HOUR * HOUR)
    end = int(min(now, (alert.ended or now) + DAY, alert.time + 10 * _AROUND) // HOUR * HOUR + HOUR)
    # When "don't know" falls, the assistant answers what it should not.
    raised = "groundedness" if alert.direction == "down" else alert.signal
    return Incident(
        alert.name,
        alert.summary,
        alert,
        rate_of(alert.signal),
        raised,
        start,
        end,
        saved_shifts(store, alert),
        Trend(store, alert.service, start, end).version_changes(),
        shown(visit, "read incident", _worst(store, alert, raised), alert=alert.id),
    )


@routes.router.get("/runbooks/{name}", include_in_schema=False)
def runbook_page(visit: Viewer, name: str) -> Response:
    from markdown_it import MarkdownIt

    if (text := runbook(name)) is None:
        raise HTTPException(404, "There is no runbook of that name.")
    return visit.page("runbook.html", name=name, html=Markup(MarkdownIt("js-default").render(text)))


def _worst(store: Store, alert: Alert, signal: str) -> list[StoredTurn]:
    """Of the latest failing turns, the worst of each conversation; the suspect's come first."""

    def badness(turn: StoredTurn) -> tuple[bool, int, float, float]:
        innocent = alert.suspect is not None and getattr(turn, alert.suspect.dimension) != alert.suspect.value
        unsupported = sum(not claim.supported for claim in turn.claims or ())
        return innocent, -unsupported, 1 if turn.grounded_score is None else turn.grounded_score, -turn.time

    search = Search(start=alert.since, end=alert.ended, equal={"service": alert.service}, signal=signal, only_text=True)
    first: dict[str, str] = {}
    for turn in sorted(search_turns(store, search, _CANDIDATES, with_text=False).turns, key=badness):
        first.setdefault(turn.conversation_id, turn.id)
    return sorted(store.turns.find(schema.turns.c.id.in_(list(first.values())[:_WORST])), key=badness)
