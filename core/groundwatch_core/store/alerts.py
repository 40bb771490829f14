"""The history of alerts."""

from typing import Any

from msgspec import Struct, structs
from sqlalchemy import or_, select

from groundwatch_core.store import schema
from groundwatch_core.store.database import Database


class StoredAlert(Struct):
    id: str
    service: str
    signal: str
    started: float
    ended: float | None
    details: dict[str, Any]


class Alerts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, alert: StoredAlert) -> None:
        values = structs.asdict(alert)
        row = self._database.insert(schema.alerts).values(values)
        with self._database.write() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=values))

    def get(self, alert_id: str) -> StoredAlert | None:
        with self._database.read() as connection:
            row = connection.execute(select(schema.alerts).filter_by(id=alert_id)).first()
        return StoredAlert(*row) if row else None

    def find(self, *, service: str | None = None, since: float = 0, only_open: bool = False) -> list[StoredAlert]:
        """The alerts that were open at or after `since`, newest first."""
        alerts = schema.alerts.c
        is_open = alerts.ended.is_(None)
        query = select(schema.alerts).where(is_open if only_open else or_(is_open, alerts.ended >= since))
        if service is not None:
            query = query.filter_by(service=service)
        with self._database.read() as connection:
            return [StoredAlert(*row) for row in connection.execute(query.order_by(alerts.started.desc()))]
