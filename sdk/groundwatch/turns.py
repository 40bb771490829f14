"""A turn: a user's message, the work that follows and the answer."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from groundwatch import attributes as names
from groundwatch import statements
from groundwatch.content import field, to_text
from groundwatch.decorating import first_text
from groundwatch.messages import text_message, to_messages, to_parts
from groundwatch.model_calls import ModelCall
from groundwatch.nesting import current_step
from groundwatch.replies import Reply
from groundwatch.spans import OwnSpan, put_labels
from groundwatch.step import Step
from groundwatch.streams import is_stream

_FROM_ARGUMENTS = ("conversation_id", "user_id", "prompt_version", "retriever_version", "segment", "history")


class Turn(Step):
    """A user's message and all that is done to answer it. Set `answer`; the labels can be set until the block ends.

    `history` holds the earlier messages. `personal` holds values, such as the user's name, that must be replaced
    wherever they appear in the turn.
    """

    _operation = names.INVOKE_AGENT
    answer: Any = None
    # So far, and only those made through this SDK.
    steps = 0
    input_tokens = 0
    output_tokens = 0

    _usage: tuple[tuple[str | None, int | None, int | None], ...] = ()  # each call's model, input and output tokens
    _guarded_steps = 0
    _streamed: tuple[ModelCall, ...] = ()
    _personal: tuple[object, ...] = ()
    _awaited_text: str | None = None  # of the stream that it waited for
    _yielded: Reply | None = None
    _last_call_incomplete = False
    _escalation: bool | None = None
    _correction: bool | None = None

    def __init__(
        self,
        question: Any = None,
        *,
        conversation_id: object = None,
        user_id: object = None,
        prompt_version: str | None = None,
        retriever_version: str | None = None,
        segment: str | None = None,
        history: Any = None,
        personal: object = None,
    ) -> None:
        self.question, self.history = question, history
        self.conversation_id, self.user_id = conversation_id, user_id
        self.prompt_version, self.retriever_version, self.segment = prompt_version, retriever_version, segment
        if personal is not None:
            self.declare_personal(personal)

    @property
    def id(self) -> str | None:
        """What `feedback`, `escalate`, `correct` and `score` take later. None while nothing records."""
        span = self._span
        return None if span is None else f"{span.context.trace_id:032x}{span.context.span_id:016x}"

    def declare_personal(self, *values: object) -> None:
        """Have these values replaced wherever they appear in this turn, before anything is stored."""
        self._personal += tuple(_single_values(values))

    def escalate(self, happened: bool = True) -> None:
        """State that the user was handed to a person or asked for one. False denies what the text may suggest."""
        self._escalation = bool(happened)
        if self._ended:
            statements.escalate(happened, turn_id=self.id, conversation_id=self.conversation_id)

    def correct(self, happened: bool = True) -> None:
        """State that this turn's message corrects the assistant. False denies what the text may suggest."""
        self._correction = bool(happened)
        if self._ended:
            statements.correct(happened, turn_id=self.id, conversation_id=self.conversation_id)

    @property
    def _turn(self) -> "Turn":  # type: ignore[override]
        return self

    def _subject(self) -> object:
        return self._setup.service

    def _begin(self, span: OwnSpan) -> None:
        self._put_history(span)

    def _put_history(self, span: OwnSpan) -> None:
        if self.history is None or names.HISTORY in span.attributes:
            return
        history = to_messages(self.history)
        if isinstance(self.question, str) and history and history[-1] == text_message("user", self.question):
            history.pop()  # many applications add the question to their list first
        self._put_json(span, names.HISTORY, history)

    def _take_arguments(self, name: str, arguments: dict[str, Any]) -> None:
        self.question = first_text(arguments, "question", "message", "query", "text", "prompt") or self.question
        for label in _FROM_ARGUMENTS:
            if arguments.get(label) is not None:
                setattr(self, label, arguments[label])

    def _take_result(self, result: Any) -> Any:
        if self.answer is None and not is_stream(result):
            self.answer = result
        return result

    def _take_item(self, item: Any) -> None:
        self._yielded = self._yielded or Reply()
        self._yielded._read_chunk(item)

    def _close(self, error: BaseException | None) -> None:
        # A stream that nobody has read yet is the answer on its way to the user: the turn waits for it.
        for call in self._streamed:
            if error is not None or call._first_chunk is not None:
                call._end_stream(None)
        self._closed = True
        if not (self._streamed and self._is_streaming()):
            self._streamed = ()  # a cycle
            super()._close(error)

    def _is_streaming(self) -> bool:
        return any(call._has_open_stream for call in self._streamed)

    def _release(self, call: ModelCall) -> None:
        if self._closed and not self._is_streaming():
            self._streamed, self._awaited_text = (), call.text
            self._end()

    def _answer_text(self) -> str | None:
        if isinstance(self.answer, str):
            return self.answer
        if self.answer is None:
            return self._yielded.text or None if self._yielded else None
        if (reply := Reply())._read(self.answer):
            return reply.text
        texts = (field(self.answer, name) for name in ("answer", "text", "content"))
        return next((text for text in texts if isinstance(text, str)), None)

    def _describe(self, span: OwnSpan) -> None:
        attributes = span.attributes
        attributes[names.TURN] = True
        put_labels(
            attributes,
            (names.AGENT_NAME, self._setup.service),
            (names.CONVERSATION_ID, self.conversation_id),
            (names.USER_ID, self.user_id),
            (names.PROMPT_VERSION, self.prompt_version),
            (names.RETRIEVER_VERSION, self.retriever_version),
            (names.SEGMENT, self.segment),
        )
        if self._escalation is not None:
            attributes[names.ESCALATION] = self._escalation
        if self._correction is not None:
            attributes[names.CORRECTION] = self._correction
        if self._last_call_incomplete:
            attributes[names.INCOMPLETE] = True
        if self._personal and self._setup.content:
            values = tuple(to_text(value) for value in self._personal if value not in (None, ""))
            attributes[names.PERSONAL] = values
            span.size += sum(map(len, values))
        if self.question is not None:
            parts = to_parts(field(self.question, "content") or self.question)
            self._put_json(span, names.INPUT_MESSAGES, [{"role": "user", "parts": parts}])
        answer = self._answer_text()
        if not answer and self._awaited_text:
            self.answer = answer = self._awaited_text
        if answer is not None:
            self._put_json(span, names.OUTPUT_MESSAGES, [text_message("assistant", answer)])
        self._put_history(span)


def _single_values(value: object) -> Iterator[object]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        yield value
    else:
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _single_values(item)


def current_turn() -> Turn:
    """The turn that the running code is inside. Outside one, a blank turn that is not sent and is false."""
    step = current_step()
    return _NoTurn() if step is None or step._turn is None else step._turn


class _NoTurn(Turn):
    def __bool__(self) -> bool:
        return False
