"""Each service's hours, added up, so that a page never reads a period's verdicts."""

import zlib
from collections.abc import Mapping

import msgspec
from msgspec import Struct
from sqlalchemy import func, select

from groundwatch_core.store import schema
from groundwatch_core.store.database import Database
from groundwatch_core.store.verdicts import HOUR

_rollups = schema.rollups.c


class Rollup(Struct, array_like=True):
    # A measure, its scorer, its last time, and the SUMS of the rates module.
    sums: list[tuple[str, str | None, float, float, float, float, float, float, float]] = []
    # A column of the verdicts, one of its values, how many turns had it, and when the first did.
    values: list[tuple[str, str, int, float]] = []


class Rollups:
    def __init__(self, database: Database) -> None:
        self._database = database

    def services(self) -> dict[str, tuple[int, int]]:
        """Each one's first and last hour with verdicts, added up yet or not."""
        activity = schema.activity.c
        query = select(activity.service, func.min(activity.hour), func.max(activity.hour)).group_by(activity.service)
        with self._database.read() as connection:
            return {service: (first, last) for service, first, last in connection.execute(query)}

    def stale(self, service: str | None = None) -> list[tuple[str, int, int, bool]]:
        """The service, hour and revision of each rollup that is out of date, newest first, and whether it is missing.

        A rollup carries on the conversations of the hour before, so its revision counts that hour's too.
        """
        this, before = schema.activity.c, schema.activity.alias()
        revision = this.revision + func.coalesce(before.c.revision, 0)
        query = (
            select(this.service, this.hour, revision, _rollups.revision.is_(None))
            .outerjoin(before, (before.c.service == this.service) & (before.c.hour == this.hour - HOUR))
            .outerjoin(schema.rollups, (_rollups.service == this.service) & (_rollups.hour == this.hour))
            .where(_rollups.revision.is_distinct_from(revision))
            .order_by(this.hour.desc())
        )
        with self._database.read() as connection:
            rows = connection.execute(query if service is None else query.where(this.service == service))
            return [(name, hour, number, missing) for name, hour, number, missing in rows]

    def save(self, service: str, revisions: Mapping[int, int], rollups: Mapping[int, Rollup]) -> None:
        """An hour with a revision and no rollup has had all its turns erased."""
        packed = {hour: zlib.compress(msgspec.msgpack.encode(rollups.get(hour, Rollup()))) for hour in revisions}
        insert = self._database.insert(schema.rollups)
        newer = {"revision": insert.excluded.revision, "summary": insert.excluded.summary}
        with self._database.write() as connection:
            connection.execute(
                insert.on_conflict_do_update(index_elements=["service", "hour"], set_=newer),
                [{"service": service, "hour": at, "revision": revisions[at], "summary": packed[at]} for at in packed],
            )

    def read(self, service: str, start: float, end: float) -> dict[int, Rollup]:
        """The hours that begin in [start, end), in order."""
        query = select(_rollups.hour, _rollups.summary).filter_by(service=service).order_by(_rollups.hour)
        decoder = msgspec.msgpack.Decoder(Rollup)
        with self._database.read() as connection:
            rows = connection.execute(query.where(_rollups.hour >= int(start), _rollups.hour < int(end))).all()
        return {hour: decoder.decode(zlib.decompress(summary)) for hour, summary in rows}
