"""A call to a model."""

from typing import Any, TypeVar, cast
from weakref import WeakSet

from opentelemetry.trace import SpanKind

from groundwatch import attributes as names
from groundwatch.content import to_text
from groundwatch.messages import Json, to_messages, to_parts
from groundwatch.replies import Reply
from groundwatch.spans import OwnSpan, put_labels
from groundwatch.state import warn, warn_unreadable
from groundwatch.step import Step
from groundwatch.streams import is_stream, watch

Result = TypeVar("Result")

_streaming: "WeakSet[ModelCall]" = WeakSet()


class ModelCall(Step, Reply):
    """A call to a model. Pass its result or stream to `record`, or set `text`, `response_model` and the tokens.

    `messages` and `system` are the prompt. With them, context that no retrieval marked still counts as evidence.
    """

    _operation = names.CHAT
    _kind = SpanKind.CLIENT
    _has_open_stream = False
    _first_chunk: int | None = None

    def __init__(
        self, model: str | None = None, messages: Any = None, *, system: Any = None, provider: str | None = None
    ) -> None:
        Reply.__init__(self)
        self.model, self.provider = model, provider
        self._messages, self._system = messages, system

    def record(self, result: Result) -> Result:
        """Read an OpenAI or Anthropic result, or a text, and return it. For a stream, iterate over what is returned."""
        try:
            if is_stream(result):
                watched = watch(result, self)
                self._has_open_stream = True
                _streaming.add(self)
                if self._turn is not None:
                    self._turn._streamed += (self,)
                return cast(Result, watched)
            if not self._read(result):
                warn("record() does not know a %s: set the call's text and tokens yourself.", type(result).__name__)
        except Exception as error:
            warn_unreadable("a model's result", error)
        return result

    def _subject(self) -> object:
        return self.model

    def _begin(self, span: OwnSpan) -> None:
        prompt: list[Json] = [{"role": "system", "parts": to_parts(self._system)}] if self._system else []
        if self._messages is not None:
            prompt += to_messages(self._messages)
        if prompt:
            self._put_json(span, names.INPUT_MESSAGES, prompt)

    def _take_arguments(self, name: str, arguments: dict[str, Any]) -> None:
        Reply.__init__(self)
        self.model = self.model or arguments.get("model")
        self._system = self._system or arguments.get("system") or arguments.get("instructions")
        self._messages = self._messages or next(filter(None, map(arguments.get, ("messages", "input", "prompt"))), None)

    def _take_result(self, result: Any) -> Any:
        return result if result is None else self.record(result)

    def _take_item(self, item: Any) -> None:
        if self._first_chunk is None:
            self._first_chunk = self._setup.clock()
        self._read_chunk(item)

    def _take_chunk(self, chunk: Any) -> None:
        try:
            self._take_item(chunk)
        except Exception as error:
            warn_unreadable("a stream's chunk", error)

    def _close(self, error: BaseException | None) -> None:
        if not self._has_open_stream:
            super()._close(error)
            return
        self._closed = True
        # A stream that nobody has read yet is being handed on, and keeps the span open. Any other was abandoned.
        if error is not None or self._first_chunk is not None:
            self._end_stream(error)

    def _end_stream(self, error: BaseException | None) -> None:
        if not self._has_open_stream:
            return
        self._has_open_stream = False
        exhausted = isinstance(error, StopIteration | StopAsyncIteration)
        # A provider's stream says when it is done; one of plain texts can only run out.
        if self.finish_reason is None and (self.response_id is not None or not exhausted):
            self._attributes[names.INCOMPLETE] = True
        if isinstance(error, Exception) and not exhausted:
            self._note(error)
        if self._closed:
            self._end()
        if self._turn is not None:
            self._turn._release(self)

    def _end(self) -> None:
        if not self._ended and (turn := self._turn) is not None:
            turn._last_call_incomplete = names.INCOMPLETE in self._attributes
            read, written = _count(self.input_tokens), _count(self.output_tokens)
            turn.input_tokens += read or 0
            turn.output_tokens += written or 0
            turn._usage += ((self.model or self.response_model, read, written),)
        super()._end()

    def _describe(self, span: OwnSpan) -> None:
        attributes = span.attributes
        put_labels(
            attributes,
            (names.CONVERSATION_ID, self._turn and self._turn.conversation_id),
            (names.PROVIDER, self.provider),
            (names.REQUEST_MODEL, self.model),
            (names.RESPONSE_MODEL, self.response_model),
            (names.RESPONSE_ID, self.response_id),
        )
        for name, tokens in (
            (names.INPUT_TOKENS, self.input_tokens),
            (names.OUTPUT_TOKENS, self.output_tokens),
            (names.CACHE_READ_TOKENS, self.cache_read_tokens or None),
            (names.CACHE_WRITE_TOKENS, self.cache_write_tokens or None),
            (names.REASONING_TOKENS, self.reasoning_tokens or None),
        ):
            if tokens is not None and (count := _count(tokens)) is not None:
                attributes[name] = count
        if self._first_chunk is not None:
            attributes[names.TIME_TO_FIRST_CHUNK] = (self._first_chunk - span.start) / 1e9
        message: Json = {"role": "assistant", "parts": self._output_parts()}
        if self.finish_reason is not None:
            attributes[names.FINISH_REASONS] = (to_text(self.finish_reason),)
            message["finish_reason"] = self.finish_reason
        if message["parts"]:
            self._put_json(span, names.OUTPUT_MESSAGES, [message])


def _count(tokens: Any) -> int | None:
    try:
        return int(tokens) if 0 <= tokens < 2**63 else None
    except (TypeError, ValueError):
        return None


def forget_open_streams() -> None:
    _streaming.clear()


def end_open_streams() -> None:
    for call in list(_streaming):
        call._end_stream(None)
