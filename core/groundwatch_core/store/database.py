"""Connections and transactions, and the few places where SQLite and PostgreSQL differ."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite

from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.settings import Settings

_WRITE_LOCK = 0x67726F756E64  # any number that other users of the database are unlikely to pick
_FROZEN_AFTER = "20s"  # then the server frees the locks of a process that stopped in the middle of a write
# Without these, a server that vanishes without closing its connections would hold a stage for a quarter of an hour.
_LIBPQ_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",  # stream offsets are committed on the strength of a store commit
    "secure_delete=ON",
    "foreign_keys=ON",
    "journal_size_limit=4194304",
    "cache_size=-8192",
)


class DamagedStoreError(InputError):
    """Waiting will not mend it, and no turn is to blame."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self.embedded = settings.database is None
        self.engine = (
            _postgres(settings.database.get_secret_value()) if settings.database else _sqlite(settings.store_file)
        )
        # SQLite makes a waiting writer sleep and poll; a lock hands over at once.
        self._writing = threading.RLock() if self.embedded else nullcontext()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _outages(self.engine), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, alone: bool = False) -> Iterator[Connection]:
        """A transaction. With `alone`, no other runs beside it; on SQLite none ever does."""
        with self._writing, self.read() as connection, connection.begin():
            if self.embedded:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                lock = func.pg_advisory_xact_lock if alone else func.pg_advisory_xact_lock_shared
                patience = func.set_config("idle_in_transaction_session_timeout", _FROZEN_AFTER, True)
                connection.execute(select(patience, lock(_WRITE_LOCK)))
            yield connection

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has the `on_conflict_*` methods."""
        return sqlite.insert(table) if self.embedded else postgresql.insert(table)

    def scrub(self, *tables: Table, rebuild: bool = False) -> bool:
        """Get deleted rows out of the files. False if a long reader kept some of them in the journal."""
        with self._writing, self.read() as connection:
            if not self.embedded:
                names = ", ".join(table.name for table in tables)
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(f"VACUUM {names}")
                return True
            if rebuild:  # secure_delete misses the copies that are left when a row moves between pages
                connection.exec_driver_sql("VACUUM")
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


@contextmanager
def _outages(engine: Engine) -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise UnavailableError(f"the store is unavailable: {cause}") from None
    except exc.DatabaseError as error:
        # Only PostgreSQL's classes 22 and 23 can be a row's fault. The rest, such as being read-only after a
        # failover or missing a grant, would strike every row. New connections may find the new primary.
        if error.connection_invalidated or not (getattr(error.orig, "sqlstate", None) or "22").startswith(("22", "23")):
            engine.dispose()
            raise UnavailableError(f"the store is unavailable: {type(error.orig).__name__}") from None
        if type(error.orig) is sqlite3.DatabaseError:
            raise DamagedStoreError(f"the store's file is damaged ({error.orig}): restore it from a backup") from None
        raise


def _sqlite(path: Path) -> Engine:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its journal the same mode
    except OSError as error:
        raise InputError(f"cannot keep data in {path.parent}: {error.strerror}") from None
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # A batch's statement differs with its size and takes up to megabytes, so a cache of them would only fill.
        connect_args={"timeout": 30, "isolation_level": None, "cached_statements": 0},
        pool_use_lifo=True,  # a connection's pages are of use only until another writes
        max_overflow=40,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(address: str) -> Engine:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = URL.create("invalid")
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("--database takes a URL like postgresql://user:password@host/name; for SQLite, use --data")
    return create_engine(
        url.set(drivername="postgresql+psycopg", query={**_LIBPQ_DEFAULTS, **url.query}),
        pool_pre_ping=True,
        hide_parameters=True,
    )
