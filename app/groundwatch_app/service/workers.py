"""The threads of a service: when they retry, when they stop, and what stops them all."""

import logging
import math
import threading
import time
import traceback
from collections.abc import Callable
from typing import TypeVar

from groundwatch_app.service.baton import Baton
from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.health import STAGE_ERRORS

log = logging.getLogger(__name__)
T = TypeVar("T")
_LONGEST_WAIT = 5.0


class AbandonedError(Exception):
    """The service is stopping. Work that was not committed waits in the stream for the next start."""


def describe(error: BaseException) -> str:
    """Its type and place. The message of an unexpected error might quote a conversation."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{frame.name} ({frame.filename.rpartition('/')[2]}:{frame.lineno})" for frame in frames[::-1])
    return f"{type(error).__name__} in {places}"


class Workers:
    def __init__(self, baton: Baton) -> None:
        self.baton = baton
        self.failure: Exception | None = None
        self.stopping = threading.Event()  # set by a signal, or by a failure that retrying cannot mend
        self.deadline = math.inf  # on the monotonic clock; past it, no thread starts more work
        self._threads: dict[str, threading.Thread] = {}

    def start(self, name: str, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except AbandonedError:
                log.info("the %s stage stops; what it has not done waits in the stream for the next start", name)
            except Exception as error:
                expected = isinstance(error, InputError | UnavailableError)
                self.failure = self.failure or (
                    error if expected else UnavailableError(f"the {name} stage failed: {describe(error)}")
                )
                self.deadline = -math.inf
                self.stopping.set()

        STAGE_ERRORS.labels(name)
        self._threads[name] = threading.Thread(target=run, name=name, daemon=True)
        self._threads[name].start()

    def every(self, seconds: float, name: str, tick: Callable[[float], object]) -> None:
        """Run a job until the service stops. A failed run is counted, and the next goes ahead."""

        def repeat() -> None:
            while True:
                try:
                    tick(time.time())
                except Exception as error:
                    STAGE_ERRORS.labels(name).inc()
                    expected = isinstance(error, InputError | UnavailableError)
                    log.error("the %s job failed: %s", name, error if expected else describe(error))
                if self.stopping.wait(seconds):
                    return

        self.start(name, repeat)

    def watch(self, seconds: float, name: str, check: Callable[[], None]) -> None:
        """Stop the service as soon as `check` raises."""

        def repeat() -> None:
            while not self.stopping.wait(seconds):
                check()

        self.start(name, repeat)

    def patiently(self, name: str, call: Callable[[], T]) -> T:
        """Retry through an outage. The stage reads nothing meanwhile, so its memory stays bounded."""
        wait = 0.1
        while True:
            try:
                return call()
            except UnavailableError as error:
                STAGE_ERRORS.labels(name).inc()
                self.check_deadline()
                log.warning("the %s stage is waiting: %s", name, error)
                time.sleep(wait)
                wait = min(2 * wait, _LONGEST_WAIT)

    def check_deadline(self) -> None:
        if time.monotonic() > self.deadline:
            raise AbandonedError

    def is_running(self, name: str) -> bool:
        return name in self._threads and self._threads[name].is_alive()

    def join(self) -> None:
        """Wait for the threads, and leave behind any that is stuck in a call long past the deadline."""
        grace = time.monotonic() + _LONGEST_WAIT
        for thread in self._threads.values():
            while thread.is_alive() and time.monotonic() < max(self.deadline + _LONGEST_WAIT, grace):
                thread.join(0.1)
