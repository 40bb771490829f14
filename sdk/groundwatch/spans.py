"""A span as the SDK holds it. It becomes OpenTelemetry's own kind only on the sending thread."""

from __future__ import annotations

import os
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from groundwatch import attributes as names
from groundwatch import state
from groundwatch.content import to_text

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope

Attributes = dict[str, Any]  # JSON is held as bytes
Event = tuple[str, Mapping[str, Any], int]

_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_UNSET = Status()

# Not the `random` module's generator: an application that seeds it would repeat its ids at every start.
_random = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_context(parent: SpanContext | None) -> SpanContext:
    span_id = _random.getrandbits(64) or 1
    if parent is None:
        return SpanContext(_random.getrandbits(128) or 1, span_id, False, _SAMPLED)
    return SpanContext(parent.trace_id, span_id, False, parent.trace_flags, parent.trace_state)


def put_labels(attributes: Attributes, *pairs: tuple[str, object]) -> None:
    """Set the values that are known, as short texts: ids are often numbers or UUIDs."""
    for name, value in pairs:
        if value is not None:
            attributes[name] = to_text(value)


def exportable(attributes: Attributes) -> Attributes:
    # From a copy, since a turn that loses a step is marked from another thread.
    return {name: value.decode() if type(value) is bytes else value for name, value in attributes.copy().items()}


def _with_valid_texts(values: Mapping[str, Any]) -> Attributes:
    return {name: to_text(value) if isinstance(value, str) else value for name, value in values.items()}


@dataclass(slots=True)
class OwnSpan:
    name: str
    context: SpanContext
    parent: SpanContext | None
    kind: SpanKind
    start: int
    attributes: Attributes
    turn: Attributes | None = None  # of the turn that it belongs to
    end: int = 0
    events: list[Event] | None = None
    error: str | None = None
    size: int = 0

    def readable(self, resource: Resource) -> ReadableSpan:
        sdk, scope = _sdk()
        span: ReadableSpan = sdk.ReadableSpan(
            self.name,
            self.context,
            self.parent,
            resource,
            exportable(self.attributes),
            [sdk.Event(to_text(name), _with_valid_texts(values), time) for name, values, time in self.events or ()],
            kind=self.kind,
            status=_UNSET if self.error is None else Status(StatusCode.ERROR, self.error),
            start_time=int(self.start),
            end_time=int(max(self.start, self.end)),
            instrumentation_scope=scope,
        )
        return span


@dataclass(slots=True)
class ForeignSpan:
    """Another library's span. It takes our resource, so that a turn has one service."""

    span: ReadableSpan
    size: int
    turn: Attributes | None

    def readable(self, resource: Resource) -> ReadableSpan:
        span = self.span
        copy: ReadableSpan = _sdk()[0].ReadableSpan(
            to_text(span.name),
            span.context,
            span.parent,
            resource,
            span.attributes,
            span.events,
            span.links,
            span.kind,
            status=Status(span.status.status_code, span.status.description and to_text(span.status.description)),
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=span.instrumentation_scope,
        )
        return copy


@cache
def _sdk() -> tuple[Any, InstrumentationScope]:
    """Imported at first use: it would double the time that `import groundwatch` takes."""
    from opentelemetry.sdk import trace
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope

    return trace, InstrumentationScope(names.SCOPE)


@dataclass(slots=True)
class Capture:
    traffic: str | None
    resource: Resource
    spans: list[ReadableSpan] = field(default_factory=list)


def emit(span: OwnSpan | ForeignSpan, capture: Capture | None) -> None:
    if capture is not None:
        capture.spans.append(span.readable(capture.resource))
    if (sender := state.setup.sender) is not None:
        sender.submit(span)
