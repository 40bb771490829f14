"""Grouping more data than fits in memory."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from groundwatch_core.errors import UnavailableError
from groundwatch_core.keys import Keys
from groundwatch_core.stream.sealing import Sealer

Pieces = Iterator[tuple[float, bytes]]  # each with its time


class Spill:
    """A temporary file with no name, sealed under a key that only this object holds. A crash leaves nothing."""

    def __init__(self) -> None:
        self._sealer = Sealer(Keys([os.urandom(32)]))
        self._db = sqlite3.connect("")
        self._db.executescript("PRAGMA journal_mode = OFF; PRAGMA page_size = 16384")  # a value is a few kilobytes
        self._db.execute("CREATE TABLE pieces (key BLOB, time REAL, value BLOB)")

    def add(self, key: bytes, time: float, value: bytes) -> None:
        """Only the value is sealed, so the key must not be personal."""
        with _room():
            self._db.execute("INSERT INTO pieces VALUES (?, ?, ?)", (key, time, self._sealer.seal(value)))

    def groups(self) -> Iterator[Pieces]:
        """Each key's pieces by time, the key with the earliest piece first."""
        with _room():
            self._db.execute("CREATE INDEX by_key ON pieces (key, time)")
            for (key,) in self._db.execute("SELECT key FROM pieces GROUP BY key ORDER BY min(time), key"):
                yield self._pieces(key)

    def close(self) -> None:
        self._db.close()

    def _pieces(self, key: bytes) -> Pieces:
        for time, sealed in self._db.execute("SELECT time, value FROM pieces WHERE key = ? ORDER BY time", (key,)):
            if (value := self._sealer.open(sealed)) is None:
                raise UnavailableError("the temporary file is damaged: check the disk that holds TMPDIR")
            yield time, value


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UnavailableError(f"cannot write a temporary file ({error}): set TMPDIR to a folder with room") from None
