"""Threads for calls that may never return. An executor's would hold up the exit, and its futures cost more than a
quick trial does."""

import contextvars
import threading
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from groundwatch_evals.user_code import describe

T = TypeVar("T")
_own = threading.local()


class Workers(Generic[T]):
    """The threads end once this is dropped and their calls are over."""

    def __init__(self, count: int) -> None:
        self._calls: SimpleQueue[Callable[[], T] | None] = SimpleQueue()
        self._results: SimpleQueue[T | Exception] = SimpleQueue()
        for _ in range(count):
            threading.Thread(target=_serve, args=(self._calls, self._results), daemon=True).start()
            weakref.finalize(self, self._calls.put, None)

    def start(self, call: Callable[[], T]) -> None:
        self._calls.put(partial(contextvars.copy_context().run, call))

    def result(self, seconds: float | None = None) -> T:
        """What the next call to end returned or raised. Raises TimeoutError if none ends in time."""
        try:
            result = self._results.get(timeout=seconds)
        except Empty:
            raise TimeoutError from None
        if isinstance(result, Exception):
            raise result
        return result

    def results(self) -> Iterator[T]:
        """The next result, then more for as long as none has to be waited for."""
        yield self.result()
        while not self._results.empty():
            yield self.result()


def _serve(calls: SimpleQueue[Callable[[], T] | None], results: SimpleQueue[T | Exception]) -> None:
    for call in iter(calls.get, None):
        try:
            results.put(call())
        except Exception as error:
            results.put(error)
        except BaseException as error:  # sys.exit() or pytest.fail() in a user's function must not end the run
            results.put(RuntimeError(describe(error)))


def within(seconds: float, call: Callable[[], T]) -> T:
    """Raises TimeoutError. Python cannot stop a thread, so a late call is abandoned with its thread."""
    worker: Workers[Any] = getattr(_own, "worker", None) or Workers(1)
    _own.worker = None  # kept only once it has answered, or its late result would pass for the next call's
    worker.start(call)
    result: T = worker.result(seconds)
    _own.worker = worker
    return result
