"""What `init` has set up in this process, and how the SDK complains."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from groundwatch.sender import Sender

logger = logging.getLogger("groundwatch")

CONTENT_LIMIT = 4 * 2**20
_WARNING_INTERVAL = 60.0
_last_warned: dict[str, float] = {}


@dataclass(frozen=True, slots=True)
class Setup:
    service: str = "assistant"
    sender: Sender | None = None
    clock: Callable[[], int] = time.time_ns
    content: bool = True
    share_content: bool = False
    content_limit: int = CONTENT_LIMIT


setup = Setup()


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def warn(message: str, *values: object) -> None:
    """Log a message at most once a minute: a fault in a hot path must not flood the host's log."""
    now = time.monotonic()
    if now - _last_warned.get(message, -_WARNING_INTERVAL) >= _WARNING_INTERVAL:
        _last_warned[message] = now
        logger.warning(message, *values)


def warn_unreadable(what: str, error: Exception) -> None:
    # The exception's message may quote the conversation, so only its class is logged.
    warn(f"Could not record {what} (%s); the rest of the span is kept.", type(error).__name__)
