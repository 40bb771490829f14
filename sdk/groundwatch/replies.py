"""A model's reply, read from an OpenAI or Anthropic result or pieced together from its stream."""

from typing import Any

from groundwatch.content import field
from groundwatch.messages import Json, to_parts, to_tool_calls, tool_call


class Reply:
    provider: str | None = None
    response_id: str | None = None
    response_model: str | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._calls: dict[object, Json] = {}

    @property
    def text(self) -> str:
        """The reply's text, or as much of it as has been streamed."""
        return "".join(self._pieces)

    @text.setter
    def text(self, text: str | None) -> None:
        self._pieces = [] if text is None else [str(text)]

    def _output_parts(self) -> list[Json]:
        return [*to_parts(self.text or None), *self._calls.values()]

    def _read(self, result: Any) -> bool:
        """Take in a whole result. False if it is not one that we know."""
        if isinstance(result, str):
            self.text = result
        elif choices := field(result, "choices"):
            message = field(choices[0], "message")
            text = field(message, "content") or field(message, "refusal") or field(choices[0], "text")
            self._set_parts(to_parts(text) + to_tool_calls(message))
            self.finish_reason = field(choices[0], "finish_reason")
            self._read_header(result, "openai")
        elif field(result, "object") == "response":
            self._set_parts(to_parts(field(result, "output")))
            status = field(result, "status")
            self.finish_reason = field(field(result, "incomplete_details"), "reason") or (
                ("tool_calls" if self._calls else "stop") if status == "completed" else None
            )
            self._read_header(result, "openai")
        elif field(result, "type") == "message":
            self._set_parts(to_parts(field(result, "content")))
            self.finish_reason = field(result, "stop_reason")
            self._read_header(result, "anthropic")
        else:
            return False
        return True

    def _set_parts(self, parts: list[Json]) -> None:
        self._pieces = [part["content"] for part in parts if part["type"] == "text"]
        self._calls = {index: part for index, part in enumerate(parts) if part["type"] == "tool_call"}

    def _read_header(self, result: Any, provider: str) -> None:
        self.provider = self.provider or provider
        self.response_id = field(result, "id") or self.response_id
        self.response_model = field(result, "model") or self.response_model
        if usage := field(result, "usage"):
            (self._read_anthropic_usage if provider == "anthropic" else self._read_openai_usage)(usage)

    def _read_openai_usage(self, usage: Any) -> None:
        if (tokens := field(usage, "prompt_tokens")) is not None:
            self.input_tokens, self.output_tokens = tokens, field(usage, "completion_tokens")
            inputs, outputs = field(usage, "prompt_tokens_details"), field(usage, "completion_tokens_details")
        else:
            self.input_tokens, self.output_tokens = field(usage, "input_tokens"), field(usage, "output_tokens")
            inputs, outputs = field(usage, "input_tokens_details"), field(usage, "output_tokens_details")
        if inputs is not None:
            self.cache_read_tokens = field(inputs, "cached_tokens")
            self.cache_write_tokens = field(inputs, "cache_write_tokens")
        self.reasoning_tokens = field(outputs, "reasoning_tokens")

    def _read_anthropic_usage(self, usage: Any) -> None:
        self.cache_read_tokens = field(usage, "cache_read_input_tokens") or self.cache_read_tokens
        self.cache_write_tokens = field(usage, "cache_creation_input_tokens") or self.cache_write_tokens
        if (uncached := field(usage, "input_tokens")) is not None:
            # Anthropic counts cached tokens beside the input; the conventions count them within it.
            self.input_tokens = uncached + (self.cache_read_tokens or 0) + (self.cache_write_tokens or 0)
        self.output_tokens = field(usage, "output_tokens")
        self.reasoning_tokens = field(field(usage, "output_tokens_details"), "thinking_tokens")

    def _read_chunk(self, chunk: Any) -> None:
        if isinstance(chunk, str):
            self._pieces.append(chunk)
        elif field(chunk, "object") == "chat.completion.chunk":
            self._read_chat_chunk(chunk)
        elif isinstance(kind := field(chunk, "type"), str):
            if kind == "chunk":  # from OpenAI's chat.completions.stream helper
                self._read_chat_chunk(field(chunk, "chunk"))
            elif kind.startswith("response."):
                self._read_responses_event(kind, chunk)
            else:
                self._read_anthropic_event(kind, chunk)
        elif field(chunk, "choices") is not None:  # compatible servers often leave `object` out
            self._read_chat_chunk(chunk)

    def _read_chat_chunk(self, chunk: Any) -> None:
        self._read_header(chunk, "openai")
        for choice in field(chunk, "choices") or ():
            if field(choice, "index"):
                continue
            self.finish_reason = field(choice, "finish_reason") or self.finish_reason
            delta = field(choice, "delta")
            if isinstance(text := field(delta, "content") or field(delta, "refusal"), str):
                self._pieces.append(text)
            for piece in field(delta, "tool_calls") or ():
                function = field(piece, "function")
                opened = tool_call(field(piece, "id"), field(function, "name"), "")
                self._calls.setdefault(field(piece, "index"), opened)["arguments"] += field(function, "arguments") or ""

    def _read_responses_event(self, kind: str, event: Any) -> None:
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self._pieces.append(field(event, "delta") or "")
        elif kind in ("response.completed", "response.incomplete"):
            self._read(field(event, "response"))
        elif kind in ("response.created", "response.failed"):
            self._read_header(field(event, "response"), "openai")

    def _read_anthropic_event(self, kind: str, event: Any) -> None:
        if kind == "content_block_delta":
            delta = field(event, "delta")
            if field(delta, "type") == "text_delta":
                self._pieces.append(field(delta, "text") or "")
            elif call := self._calls.get(field(event, "index")):
                call["arguments"] += field(delta, "partial_json") or ""
        elif kind == "content_block_start":
            block = field(event, "content_block")
            if field(block, "type") == "tool_use":
                self._calls[field(event, "index")] = tool_call(field(block, "id"), field(block, "name"), "")
        elif kind == "message_start":
            self._read_header(field(event, "message"), "anthropic")
            self.output_tokens = None  # a placeholder until the last event
        elif kind == "message_delta":
            self.finish_reason = field(field(event, "delta"), "stop_reason")
            self._read_anthropic_usage(field(event, "usage"))
