"""The verdicts table: inserting, and telling readers which minutes have changed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs
from sqlalchemy import Connection, bindparam, func, literal, select, update

from groundwatch_core.records import Grounding, Header, Verdict
from groundwatch_core.store import schema
from groundwatch_core.store.admission import admissible, chunks, header_row
from groundwatch_core.store.database import Database
from groundwatch_core.store.frames import read_frames, within
from groundwatch_core.store.totals import Tally, Totals

if TYPE_CHECKING:
    import pandas as pd

MINUTE, HOUR = 60, 3600
_COUNTED = ("dont_know", "correction", "escalation", "false_claim", "adversarial")
_STATES = {True: "yes", False: "no", None: "unknown"}


class Scored(NamedTuple):
    header: Header
    verdict: Verdict
    cost_usd: float | None = None
    blocked: bool | None = None  # a guard blocked something; None if the turn met no guard


def touch_hours(
    database: Database, connection: Connection, moments: Iterable[tuple[str, float]], *, onward: bool = False
) -> None:
    """Note that these services' verdicts changed at these moments.

    `onward` is for turns that came or went, which changes what the next hour of their conversations adds to a sum.
    """
    minutes = sorted({(service, int(moment // MINUTE * MINUTE)) for service, moment in moments})
    if not minutes:
        return
    # The counter stays locked until the commit, so no reader sees a revision before all lower ones.
    counter = schema.revisions.c.revision
    bump = database.insert(schema.revisions).values(name="verdicts", revision=1)
    bump = bump.on_conflict_do_update(index_elements=["name"], set_={"revision": counter + 1})
    revision = connection.scalar(bump.returning(counter))
    hours = {(service, minute // HOUR * HOUR): minute for service, minute in reversed(minutes)}
    for table, column, keys in ((schema.activity, "hour", hours), (schema.minutes, "minute", minutes)):
        stamp = database.insert(table).on_conflict_do_update(
            index_elements=table.primary_key, set_={"revision": revision}
        )
        connection.execute(stamp, [{"service": service, column: at, "revision": revision} for service, at in keys])
    if onward:
        later = schema.minutes.c.minute.between(bindparam("first"), bindparam("last"))
        connection.execute(
            update(schema.minutes).filter_by(service=bindparam("of")).where(later).values(revision=revision),
            [{"of": service, "first": first, "last": hour + 2 * HOUR} for (service, hour), first in hours.items()],
        )


class Verdicts:
    def __init__(self, database: Database, totals: Totals) -> None:
        self._database = database
        self._totals = totals
        self._add = database.insert(schema.verdicts).on_conflict_do_nothing().returning(schema.verdicts.c.id)

    def add(self, scored: Sequence[Scored]) -> set[str]:
        """Return the ids of those that were new."""
        with self._database.write() as connection:
            positions = admissible(connection, schema.verdicts, [item.header for item in scored], "score")
            rows = sorted((_row(scored[at]) for at in positions), key=lambda row: row["id"])
            if not rows:
                return set()
            inserted = set(connection.scalars(self._add, rows))
            live = [row for row in rows if row["id"] in inserted and row["traffic"] == "live"]
            tally = Tally()
            for row in live:
                _count(row, tally)
            self._totals.add(connection, tally)
            touch_hours(self._database, connection, ((row["service"], row["observed"]) for row in live), onward=True)
        return inserted

    def unseen(self, ids: Sequence[str]) -> set[str]:
        """Those with no verdict yet, so that a replay costs no model work."""
        column = schema.verdicts.c.id
        with self._database.read() as connection:
            seen = [
                found for some in chunks(ids) for found in connection.scalars(select(column).where(column.in_(some)))
            ]
        return set(ids).difference(seen)

    def add_judgement(self, turn_id: str, grounding: Grounding) -> None:
        """Keep an LLM judge's opinion apart from the verdict, and only while the verdict is there."""
        values = (grounding.scorer, grounding.state, len(grounding.claims), _supported(grounding))
        row = select(schema.verdicts.c.id, *map(literal, values)).where(schema.verdicts.c.id == turn_id)
        insert = self._database.insert(schema.judgements).from_select(schema.judgements.c.keys(), row)
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_nothing())

    def judged(self, start: float, end: float, service: str | None = None) -> list[tuple[str, int, int, int]]:
        """For each LLM judge: its fingerprint, the answers that it judged, its grounded ones, and those agreed on."""
        judged = schema.judgements.c
        grounded = judged.claims_supported == judged.claims_judged
        query = (
            select(
                judged.scorer,
                func.count(),
                func.count().filter(grounded),
                func.count().filter(grounded == schema.verdicts.c.grounded),
            )
            .join_from(schema.judgements, schema.verdicts)
            .where(judged.state == "judged", *within(start, end, service))
            .group_by(judged.scorer)
        )
        with self._database.read() as connection:
            return [(scorer, total, good, agreed) for scorer, total, good, agreed in connection.execute(query)]

    def activity(self, since: float = 0) -> dict[tuple[str, int], int]:
        """A revision for each (service, start of hour) with live verdicts. It rises when that hour's rows change."""
        with self._database.read() as connection:
            rows = connection.execute(select(schema.activity).where(schema.activity.c.hour > since - HOUR))
            return {(service, hour): revision for service, hour, revision in rows}

    def revision(self) -> int:
        """A number that rises whenever any live verdict changes."""
        with self._database.read() as connection:
            return connection.scalar(select(schema.revisions.c.revision)) or 0

    def changed(
        self, start: int, end: int, service: str | None, *, after: int, step: int = MINUTE
    ) -> list[tuple[int, int]]:
        """The parts of a period that changed after a revision, in order and widened to whole steps."""
        minutes = schema.minutes.c
        query = select(minutes.minute).where(minutes.minute >= start, minutes.minute < end, minutes.revision > after)
        with self._database.read() as connection:
            found = connection.scalars(query if service is None else query.filter_by(service=service))
            starts = {minute // step * step for minute in found}
        ends = {at + step for at in starts}
        return list(zip(sorted(starts - ends), sorted(ends - starts), strict=True))

    def latest(self, service: str) -> float | None:
        """The time of its last live verdict."""
        hour = select(func.max(schema.activity.c.hour)).filter_by(service=service).scalar_subquery()
        observed = schema.verdicts.c.observed
        query = select(observed).filter_by(service=service, traffic="live").where(observed.between(hour, hour + HOUR))
        with self._database.read() as connection:
            moment: float | None = connection.scalar(query.order_by(observed.desc()).limit(1))
        return moment

    def frame(self, start: float, end: float, service: str | None = None) -> "pd.DataFrame":
        """A row for each live turn in [start, end), oldest first, with what was stated about it later applied."""
        import pandas as pd

        whole = pd.concat(self.frames(start, end, service), ignore_index=True)
        return whole.sort_values(["time", "id"], ignore_index=True)

    def frames(
        self,
        start: float,
        end: float,
        service: str | None = None,
        *,
        earliest: float | None = None,
        by_person: bool = False,
    ) -> Iterator["pd.DataFrame"]:
        """The same rows in bounded memory: one or more frames, which keep each conversation together and in order.

        With `earliest`, they also hold those conversations' turns since then. `by_person` puts users in their place.
        """
        return read_frames(self._database, start, end, service, earliest, by_person)


def _supported(grounding: Grounding) -> int:
    return sum(claim.supported for claim in grounding.claims)


def _row(item: Scored) -> dict[str, Any]:
    grounding, conduct = item.verdict.grounding, item.verdict.conduct
    judged = grounding.state == "judged"
    return header_row(item.header) | {
        "cost_usd": item.cost_usd,
        "language": conduct.language,
        "scorer": grounding.scorer,
        "conduct_scorer": conduct.scorer,
        "grounding_state": grounding.state,
        "claims_judged": len(grounding.claims) if judged else 0,
        "claims_supported": _supported(grounding) if judged else 0,
        "grounded_score": grounding.score,
        "claims": [structs.astuple(claim) for claim in grounding.claims] or None,
        "grounded": grounding.grounded,
        "dont_know": conduct.dont_know,
        "correction": conduct.correction,
        "escalation": conduct.escalation,
        "false_claim": conduct.false_claim,
        "adversarial": item.verdict.adversarial,
        "blocked": item.blocked,
    }


def _count(row: dict[str, Any], tally: Tally) -> None:
    service, grounded = row["service"], row["grounded"]
    tally["verdicts", service, "groundedness", row["grounding_state"] if grounded is None else _STATES[grounded]] += 1
    for signal in _COUNTED:
        tally["verdicts", service, signal, _STATES[row[signal]]] += 1
    # At zero from the start, so that Prometheus sees the first one as an increase.
    for state in ("unscored", "error"):
        tally["verdicts", service, "groundedness", state] += 0
    if grounded is not None:
        series = ("claims", service, row["response_model"] or row["request_model"], row["prompt_version"])
        tally[*series, "true"] += row["claims_supported"]
        tally[*series, "false"] += row["claims_judged"] - row["claims_supported"]
