"""Living beside the application's own TracerProvider.

The provider gets a twin of each of our spans, without its text, so that its traces stay whole. From the provider we
take other libraries' GenAI spans.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from typing import Any
from weakref import WeakSet

from opentelemetry import trace
from opentelemetry.trace import ProxyTracerProvider, Span, StatusCode, Tracer, TracerProvider

from groundwatch import attributes as names
from groundwatch.spans import Attributes, Capture, OwnSpan, exportable

# All that a twin shows by default. User and conversation ids are left out: they are often e-mail addresses or phones.
_SHAREABLE = frozenset(
    {
        *(names.OPERATION, names.TRAFFIC, names.INCOMPLETE, names.ERROR_TYPE, names.AGENT_NAME, names.PROMPT_VERSION),
        *(names.RETRIEVER_VERSION, names.DATA_SOURCE, names.PROVIDER, names.REQUEST_MODEL, names.RESPONSE_MODEL),
        *(names.RESPONSE_ID, names.FINISH_REASONS, names.TIME_TO_FIRST_CHUNK, names.INPUT_TOKENS, names.OUTPUT_TOKENS),
        *(names.CACHE_READ_TOKENS, names.CACHE_WRITE_TOKENS, names.REASONING_TOKENS),
        *(names.TOOL_NAME, names.TOOL_CALL_ID, names.TOOL_OUTCOME),
    }
)
# OpenInference spends several attributes on each message, and OpenTelemetry drops what is past its limit.
_ATTRIBUTE_LIMIT = 8192

provider: TracerProvider | None = None  # None until one has been joined
twin_tracer: Tracer | None = None  # None on a provider of our own, which has no other exporter
# Other libraries' open spans that we will forward, by span id, with their turn's attributes and their capture.
awaited: OrderedDict[int, tuple[Attributes | None, Capture | None]] = OrderedDict()

_bridged: WeakSet[TracerProvider] = WeakSet()
_own: TracerProvider | None = None
_lock = threading.Lock()


def global_provider() -> TracerProvider | None:
    found = trace.get_tracer_provider()
    return None if isinstance(found, ProxyTracerProvider) else found


def resource_of(chosen: TracerProvider | None) -> Any:
    """The resource that the application gave its provider, if it has one."""
    return None if chosen is _own else getattr(chosen, "resource", None)


def join(chosen: TracerProvider | None) -> None:
    """Work with this provider from now on. With None, decide at the next span."""
    global provider, twin_tracer
    from groundwatch.bridge import Bridge

    add_processor: Any = getattr(chosen, "add_span_processor", None)
    with _lock:
        if chosen is not None and add_processor is not None and chosen not in _bridged:
            add_processor(Bridge())
            _bridged.add(chosen)
        twin_tracer = None if chosen is None or chosen is _own else chosen.get_tracer(names.SCOPE)
        provider = chosen


def tracer_provider() -> TracerProvider:
    """The provider whose GenAI spans reach Groundwatch: the application's or, if it has none, a new global one.

    The global provider can be set only once. So `init` leaves it alone, and the first span calls this: by then the
    application has had its chance.
    """
    global _own
    if provider is not None:
        return provider
    with _lock:
        if global_provider() is None:
            from opentelemetry.sdk import trace as sdk
            from opentelemetry.sdk.trace.sampling import ALWAYS_ON

            _own = sdk.TracerProvider(ALWAYS_ON, span_limits=sdk.SpanLimits(max_span_attributes=_ATTRIBUTE_LIMIT))
            trace.set_tracer_provider(_own)
    join(found := trace.get_tracer_provider())
    return found


def end_twin(twin: Span, span: OwnSpan, share_content: bool) -> None:
    if twin.is_recording():
        if share_content:
            shown = exportable(span.attributes)
            shown.pop(names.PERSONAL, None)
        else:
            shown = {name: value for name, value in span.attributes.copy().items() if name in _SHAREABLE}
        shown[names.COPY] = True
        twin.set_attributes(shown)
        if span.error is not None:
            twin.set_status(StatusCode.ERROR, span.error if share_content else None)
    twin.end()
