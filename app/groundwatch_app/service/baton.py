"""Threads that work one at a time, a batch each.

Python runs only one of them anyway. Left alone, busy threads hand over at every call to NumPy or SQLite, each time to
another core, which costs a sixth of the service's CPU.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Baton:
    """It guards no data: a holder that is slow or stuck holds the others up for `patience` seconds, once."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._next, self._held = threading.Lock(), threading.Lock()
        self._expires = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._next:  # so that a thread which lets go and comes straight back queues behind one that waits
            if taken := self._held.acquire(timeout=max(0, self._expires - time.monotonic())):
                self._expires = time.monotonic() + self._patience
        try:
            yield
        finally:
            if taken:
                self._held.release()
