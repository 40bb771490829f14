"""The store: SQLite in the data folder, or PostgreSQL. Everything in it is pseudonymised."""

import time
import uuid
from typing import Self

from groundwatch_core.errors import InputError
from groundwatch_core.settings import Settings
from groundwatch_core.store.alerts import Alerts
from groundwatch_core.store.audit import Audit
from groundwatch_core.store.database import Database
from groundwatch_core.store.forgetting import Forgetting
from groundwatch_core.store.keyring import unlock
from groundwatch_core.store.labels import Labels
from groundwatch_core.store.leases import Leases
from groundwatch_core.store.migrations import upgrade
from groundwatch_core.store.reading import TurnReader
from groundwatch_core.store.recording import TurnWriter
from groundwatch_core.store.state import State
from groundwatch_core.store.statements import Statements
from groundwatch_core.store.totals import Totals
from groundwatch_core.store.verdicts import Verdicts

_RETENTION_KEY = "retention seconds"


class Store:
    """Safe to share between threads. Any call may raise UnavailableError."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self._settings = settings
        self.keys = unlock(database, settings)
        self.totals = Totals(database, settings.max_label_values)
        self.recordings = TurnWriter(database, self.totals)
        self.verdicts = Verdicts(database, self.totals)
        self.statements = Statements(database, self.totals)
        self.turns = TurnReader(database)
        self.forgetting = Forgetting(database, self.keys)
        self.state = State(database)
        self.leases = Leases(database)
        self.alerts = Alerts(database)
        self.audit = Audit(database)
        self.labels = Labels(database)
        self.id: str = self.state.get("id") or self.state.set_once("id", uuid.uuid4().hex)

    def expire_text(self, *, serving: bool = False) -> None:
        """Delete the text that is due. A command that was given no period follows the last one that was given.

        Its default would otherwise delete text that the service was told to keep.
        """
        kept = recorded = self.state.get(_RETENTION_KEY)
        if serving or recorded is None or "retention_days" in self._settings.model_fields_set:
            kept = self._settings.retention_seconds
        if kept != recorded:
            self.state.set(_RETENTION_KEY, kept)
        self.forgetting.expire(time.time() - kept)

    def close(self) -> None:
        self.database.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_store(settings: Settings, *, create: bool = True) -> Store:
    """Open the store, migrate it and check the secret. Commands that only read pass `create=False`."""
    if not create and not settings.has_store:
        raise InputError(f"there is no store in {settings.data}: give the --data folder of `serve` or `ingest`")
    database = Database(settings)
    try:
        upgrade(database)
        return Store(database, settings)
    except BaseException:
        database.engine.dispose()
        raise
