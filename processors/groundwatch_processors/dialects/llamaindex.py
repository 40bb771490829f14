"""LlamaIndex's own OpenTelemetry integration, which says everything in span events."""

from groundwatch_processors.dialects.table import Dialect, Field
from groundwatch_processors.spans.observation import Kind, Observation
from groundwatch_processors.values import first, parse

_USAGE = "response.raw.usage."
# A streamed call has no end event, so it is left to the provider's instrumentor.
_KINDS: dict[str, Kind] = {"LLMChatEndEvent": "model", "RetrievalEndEvent": "retrieval"}
_EVENTS: dict[str, dict[Field, tuple[str, ...]]] = {
    "QueryStartEvent": {"raw_input": ("query", "query.query_str")},
    "QueryEndEvent": {"raw_output": ("response.response",)},
    "RetrievalEndEvent": {"query": ("str_or_query_bundle.query_str",), "documents": ("nodes",)},
    "LLMChatStartEvent": {"request_model": ("model_dict.model_name",)},
    "LLMChatEndEvent": {
        "input": ("messages",),
        "output": ("response.message.blocks",),
        "response_id": ("response.raw.id",),
        "response_model": ("response.raw.model",),
        "input_tokens": (_USAGE + "prompt_tokens", _USAGE + "input_tokens"),
        "output_tokens": (_USAGE + "completion_tokens", _USAGE + "output_tokens"),
        "cached_tokens": (_USAGE + "prompt_tokens_details.cached_tokens",),
    },
}


def _mend(span: Observation) -> None:
    span.kind = "chain" if span.kind == "plain" else span.kind
    for event in span.events.values() if span.events else ():
        span.kind = _KINDS.get(event.name, span.kind)
        for field, keys in _EVENTS.get(event.name, {}).items():
            if (value := first(event.values, *keys)) not in (None, "null"):
                span.fields[field] = value
    if "output" in span.fields:
        span.fields["output"] = [{"role": "assistant", "blocks": parse(span.fields["output"])}]


DIALECT = Dialect(name="llamaindex", scope="llamaindex.opentelemetry", events=tuple(_EVENTS), mend=_mend)
