"""What turns, retrievals, model calls and tools share: a span that is both a `with` block and a decorator."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from opentelemetry.context import Context, attach, get_current
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, SpanKind

from groundwatch import attributes as names
from groundwatch import host, nesting, state
from groundwatch.content import LABEL_LIMIT, cut_json, to_json, to_text
from groundwatch.decorating import decorate
from groundwatch.nesting import SPAN_KEY, STEP_KEY
from groundwatch.spans import Attributes, OwnSpan, emit, new_context, put_labels

if TYPE_CHECKING:
    from groundwatch.turns import Turn

Function = TypeVar("Function", bound=Callable[..., Any])

_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_NAME_LIMIT = 256


class Step:
    _operation: ClassVar[str]
    _kind: ClassVar[SpanKind] = SpanKind.INTERNAL

    # Defaults live on the class, so that opening a step writes only what differs.
    _enclosing: Step | None = None
    _turn: Turn | None = None
    _span: OwnSpan | None = None  # None while nothing records
    _twin: Span | None = None
    _generator: nesting.GeneratorNote | None = None
    _yielded_size = 0
    _stray = False  # some context may still name it as current, though its block is over
    _closed = False  # its block is over, though a stream may keep the span open
    _ended = False
    _followed = False  # a decorated generator has begun to run

    _attributes: Attributes
    _outer: Context
    _inner: Context

    def __enter__(self) -> Self:
        return self._enter(sys._getframe(1))

    async def __aenter__(self) -> Self:
        return self._enter(sys._getframe(1))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._leave()
        self._close(error)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: Function) -> Function:
        return cast(Function, decorate(self, function))

    # What each kind of step adds.

    def _subject(self) -> object:
        """What follows the operation in the span's name."""
        raise NotImplementedError

    def _begin(self, span: OwnSpan) -> None:
        """Record the inputs now: the application may change them while the step runs."""

    def _describe(self, span: OwnSpan) -> None:
        """Record the outputs."""
        raise NotImplementedError

    def _take_arguments(self, name: str, arguments: dict[str, Any]) -> None:
        """Learn from a decorated function's name and arguments."""
        raise NotImplementedError

    def _take_result(self, result: Any) -> Any:
        """Learn from what a decorated function returned, and give what its caller should get."""
        raise NotImplementedError

    def _take_item(self, item: Any) -> None:
        """Learn from what a decorated generator yielded."""
        raise NotImplementedError

    def _take_end(self) -> None:
        """Learn that a decorated generator ran out."""

    # Entering and leaving the context.

    def _enter(self, frame: FrameType | None) -> Self:
        self._previous = previous = get_current()
        self._open(previous)
        attach(self._inner)
        if frame is not None and frame.f_code.co_flags & _GENERATOR:
            self._generator = nesting.GeneratorNote(self, frame)
        return self

    def _leave(self) -> None:
        if self._generator is not None:
            self._stray, self._generator = not self._generator.remove(), None
        # The context is set back rather than reset by its token, which fails in any task but the one that entered.
        if nesting.is_within(nesting.step_of(get_current()), self):
            attach(nesting.without_strays(self._previous))
        else:
            self._stray = True
        self._previous = self._outer  # or turns that each start the next one's task would all stay in memory

    # The span's life.

    def _open(self, current: Context) -> None:
        is_turn = self._operation is names.INVOKE_AGENT
        self._outer = outer = nesting.locate(current, for_turn=is_turn)
        self._enclosing = enclosing = nesting.step_of(outer)
        self._attributes = {names.OPERATION: self._operation}
        self._closed = self._ended = self._stray = False
        if not is_turn and enclosing is not None and (turn := enclosing._turn) is not None:
            self._turn = turn
            turn.steps += 1
        self._setup = setup = state.setup
        self._capture = capture = nesting.capture_of(outer)
        inner = {**outer, STEP_KEY: self}
        if setup.sender is not None or capture is not None:
            try:
                self._span = span = self._start_span(outer, None if is_turn or enclosing is None else enclosing._span)
                inner[SPAN_KEY] = self._twin or NonRecordingSpan(span.context)
                self._begin(span)
            except Exception as error:
                self._lose("a step's input", error)
        self._inner = Context(inner)

    def _start_span(self, outer: Context, enclosing: OwnSpan | None) -> OwnSpan:
        start, subject, turn = self._setup.clock(), self._subject(), self._turn
        name = f"{self._operation} {to_text(subject, _NAME_LIMIT)}" if subject else self._operation
        parent = around = _span_context_in(outer)
        if enclosing is not None and around is not (known := enclosing.context):
            # A span in between is the parent only if it will reach the collector too.
            follows = around is not None and around.trace_id == known.trace_id and around.span_id in host.awaited
            parent = around if follows else known
        if host.provider is None:
            host.tracer_provider()
        context = None
        if host.twin_tracer is not None:
            twin = host.twin_tracer.start_span(name, outer, self._kind)
            # A provider that is turned off gives back the span around it, or none.
            if (twin_context := twin.get_span_context()) != around and twin_context.is_valid:
                self._twin = twin
                if parent is around or parent is None or parent.trace_id == twin_context.trace_id:
                    context = twin_context
        of_turn = None if turn is None else turn._attributes
        return OwnSpan(name, context or new_context(parent), parent, self._kind, start, self._attributes, of_turn)

    def _close(self, error: BaseException | None) -> None:
        self._closed = True
        if error is not None:
            self._note(error)
        self._end()

    def _note(self, error: BaseException) -> None:
        if self._ended or (span := self._span) is None:
            return
        if not isinstance(error, Exception):  # closed, cancelled or interrupted
            span.attributes[names.INCOMPLETE] = True
            return
        span.attributes[names.ERROR_TYPE] = span.error = type(error).__qualname__
        if self._setup.content:
            try:
                span.error = to_text(error) or span.error
            except Exception as failure:
                state.warn_unreadable("an exception's message", failure)

    def _end(self) -> None:
        if self._ended:
            return
        self._ended = True
        self._inner = self._outer  # without this cycle, the application's values are freed at once
        if (span := self._span) is None:
            return
        try:
            self._describe(span)
        except Exception as error:
            self._lose("a step's output", error)
        try:
            setup, capture = self._setup, self._capture
            if capture is not None:
                put_labels(span.attributes, (names.TRAFFIC, capture.traffic))
            span.end = setup.clock()
            emit(span, capture)
            if self._twin is not None:
                host.end_twin(self._twin, span, setup.share_content)
        except Exception as error:
            state.warn("Could not record a span (%s).", type(error).__name__)

    # Content.

    def _lose(self, what: str, error: Exception) -> None:
        self._attributes[names.CUT] = True  # or an answer would be judged without the evidence that was lost
        state.warn_unreadable(what, error)

    def _put_json(self, span: OwnSpan, name: str, value: object) -> None:
        setup = self._setup
        if not setup.content:
            return
        encoded = to_json(value)
        if len(encoded) > setup.content_limit:
            span.attributes[names.CUT] = True
            encoded = cut_json(encoded, setup.content_limit) or b""
        if encoded:
            span.attributes[name] = encoded
            span.size += len(encoded)

    def _put_text(self, span: OwnSpan, name: str, value: object) -> None:
        if value is not None and self._setup.content:
            span.attributes[name] = text = to_text(value, min(self._setup.content_limit, LABEL_LIMIT))
            span.size += len(text)

    def _has_room_for(self, item: object) -> bool:
        """A generator may yield without end, so its items are kept only up to what a span can hold."""
        if self._span is None:
            return False
        if self._yielded_size > self._setup.content_limit:
            self._attributes[names.CUT] = True
            return False
        self._yielded_size += len(item) if isinstance(item, bytes) else len(to_json(item))
        return True

    def add_event(self, name: str, attributes: Mapping[str, str | bool | int | float | None] | None = None) -> None:
        """Add an event to this span. Attributes that are None are left out."""
        if (span := self._span) is not None and not self._ended:
            known = {key: value for key, value in (attributes or {}).items() if value is not None}
            if span.events is None:
                span.events = []
            span.events.append((name, known, int(self._setup.clock())))


def _span_context_in(context: Context) -> SpanContext | None:
    span: Any = context.get(SPAN_KEY)
    found: SpanContext | None = span and span.get_span_context()
    return found if found is not None and found.is_valid else None
