"""Starting, flushing and stopping the SDK, and capturing spans in the process."""

import atexit
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from opentelemetry.context import attach, get_current, set_value
from opentelemetry.trace import TracerProvider

from groundwatch import host, state
from groundwatch.model_calls import end_open_streams, forget_open_streams
from groundwatch.nesting import CAPTURE_KEY
from groundwatch.spans import Capture

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan


def init(
    service: str | None = None,
    *,
    endpoint: str | None = None,
    token: str | None = None,
    tracer_provider: TracerProvider | None = None,
    content: bool | None = None,
    share_content: bool = False,
    clock: Callable[[], int] = time.time_ns,
) -> None:
    """Start sending turns to a collector. Bad configuration raises ValueError; nothing raises after that.

    `content=False` keeps text out of the SDK's own spans. `share_content=True` lets the exporters of the application's
    provider see it. `clock` returns Unix nanoseconds, for replaying traffic. A second call replaces the first.
    """
    from groundwatch import configuration
    from groundwatch.destination import find_destination
    from groundwatch.sender import Sender

    provider = tracer_provider or host.global_provider()
    if destination := find_destination(endpoint, token):
        destination.check(provider)
    resource = configuration.make_resource(service, provider)
    setup = state.Setup(
        service=str(resource.attributes.get("service.name", "assistant")),
        sender=Sender(destination, resource, configuration.queue_limits()) if destination else None,
        clock=clock,
        content=configuration.wants_content() if content is None else content,
        share_content=share_content,
        content_limit=configuration.content_limit(),
    )
    _replace(setup)
    host.join(provider)


def flush(timeout: float = 30.0) -> bool:
    """Wait until the collector has the spans ended so far. False after `timeout` seconds, or if any was dropped."""
    sender = state.setup.sender
    return sender is None or sender.flush(timeout)


def shutdown() -> bool:
    """Send what is left and stop. It runs by itself at exit. False if the collector stopped taking spans."""
    end_open_streams()
    return _replace(state.Setup())


def dropped_spans() -> int:
    """How many spans this process has lost since `init`."""
    sender = state.setup.sender
    return 0 if sender is None else sender.dropped


@contextmanager
def capture(traffic: Literal["live", "eval", "redteam"] = "eval") -> Iterator[list["ReadableSpan"]]:
    """Collect the spans begun in this block and its tasks, as they end, and tag them as `traffic`.

    It needs no `init`. After one, the spans also go to the collector.
    """
    if traffic not in ("live", "eval", "redteam"):
        raise ValueError(f"traffic must be live, eval or redteam, not {traffic!r}")
    provider, sender = host.tracer_provider(), state.setup.sender
    resource = _resource_without_init(provider) if sender is None else sender.resource
    captured = Capture(None if traffic == "live" else traffic, resource)
    before = get_current()
    attach(set_value(CAPTURE_KEY, captured))
    try:
        yield captured.spans
    finally:
        attach(before)


@lru_cache(maxsize=1)
def _resource_without_init(provider: TracerProvider | None) -> "Resource":
    """Detecting one starts a thread, which costs more than the rest of an eval's trial."""
    from groundwatch.configuration import make_resource

    return make_resource(None, provider)


def _replace(setup: state.Setup) -> bool:
    sender, state.setup = state.setup.sender, setup
    return sender is None or sender.close()


def _after_fork() -> None:
    forget_open_streams()  # they are the parent's to end
    if (sender := state.setup.sender) is not None:
        sender.reset()


atexit.register(shutdown)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
