"""The span processor that picks other libraries' GenAI spans out of a TracerProvider."""

from opentelemetry.context import Context, get_current
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from groundwatch import attributes as names
from groundwatch import host, state
from groundwatch.nesting import capture_of, locate, step_of
from groundwatch.sender import PATIENCE
from groundwatch.spans import Attributes, Capture, ForeignSpan, emit

_GENAI_PREFIXES = ("gen_ai.", "llm.", "openinference.", "traceloop.", "langfuse.", "ai.")
_MOST_AWAITED = 65_536  # spans that never end must not fill the memory


class Bridge(SpanProcessor):
    """Forwards what happens within a turn or a capture and, elsewhere, GenAI spans with their ancestors."""

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if _is_twin(span):
            return
        context = locate(get_current())
        step, capture = step_of(context), capture_of(context)
        if step is not None or capture is not None:
            turn = step._turn._attributes if step is not None and step._turn is not None else None
            _await(span.context.span_id, turn, capture)
        elif span.parent is not None and (inherited := host.awaited.get(span.parent.span_id)) is not None:
            turn, capture = inherited  # a callback on a thread that has no context
            _await(span.context.span_id, turn, capture)
        if capture is not None and capture.traffic is not None:
            span.set_attribute(names.TRAFFIC, capture.traffic)

    def on_end(self, span: ReadableSpan) -> None:
        route = host.awaited.pop(span.context.span_id, None)
        if _is_twin(span) or (route is None and not any(key.startswith(_GENAI_PREFIXES) for key in span.attributes)):
            return
        turn, capture = route or (None, None)
        if turn is None and span.parent is not None and span.parent.span_id not in host.awaited:
            _await(span.parent.span_id, None, None)
        values = [*span.attributes.values(), *(v for event in span.events for v in (event.attributes or {}).values())]
        emit(ForeignSpan(span, sum(len(value) for value in values if isinstance(value, str)), turn), capture)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        sender = state.setup.sender
        return sender is None or sender.flush(min(timeout_millis / 1000, PATIENCE))


def _is_twin(span: ReadableSpan) -> bool:
    return (scope := span.instrumentation_scope) is not None and scope.name == names.SCOPE


def _await(span_id: int, turn: Attributes | None, capture: Capture | None) -> None:
    host.awaited[span_id] = (turn, capture)
    if len(host.awaited) > _MOST_AWAITED:
        host.awaited.popitem(last=False)
