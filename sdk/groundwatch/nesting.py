"""Which step the running code is inside.

The answer lives in OpenTelemetry's context, which follows tasks. It does not follow generators: a `with` block that
spans a `yield` leaks into its consumer, and is gone when another thread or task resumes it. So steps opened in a
generator are also noted by frame, and the call stack has the last word.
"""

from __future__ import annotations

import sys
from contextvars import ContextVar
from types import FrameType
from typing import TYPE_CHECKING

from opentelemetry.context import Context, create_key, get_current
from opentelemetry.trace import INVALID_SPAN, get_current_span, set_span_in_context

if TYPE_CHECKING:
    from groundwatch.spans import Capture
    from groundwatch.step import Step

STEP_KEY = create_key("groundwatch-step")
CAPTURE_KEY = create_key("groundwatch-capture")
(SPAN_KEY,) = set_span_in_context(INVALID_SPAN, Context())  # OpenTelemetry's own, for the current span

_steps_by_generator: dict[FrameType, Step] = {}
_probe: ContextVar[None] = ContextVar("groundwatch-probe")


class GeneratorNote:
    """Notes a step as the innermost one that a generator has open."""

    def __init__(self, step: Step, frame: FrameType) -> None:
        self._frame, self._shadowed, self._token = frame, _steps_by_generator.get(frame), _probe.set(None)
        _steps_by_generator[frame] = step

    def remove(self) -> bool:
        """True if this happens in the very context in which the step was opened."""
        if self._shadowed is not None and not self._shadowed._closed:
            _steps_by_generator[self._frame] = self._shadowed
        else:
            _steps_by_generator.pop(self._frame, None)
        try:
            _probe.reset(self._token)
        except ValueError:
            return False
        return True


def step_of(context: Context) -> Step | None:
    return context.get(STEP_KEY)  # type: ignore[return-value]  # cast() would be a call on the hottest path


def capture_of(context: Context) -> Capture | None:
    return context.get(CAPTURE_KEY)  # type: ignore[return-value]


def is_within(step: Step | None, ancestor: Step) -> bool:
    while step is not None and step is not ancestor:
        step = step._enclosing
    return step is not None


def without_strays(context: Context) -> Context:
    """Step out of blocks that were closed from elsewhere, and so could not take themselves out of this context."""
    while (step := step_of(context)) is not None and step._stray:
        context = step._outer
    return context


def _running_generator_step() -> Step | None:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        if (step := _steps_by_generator.get(frame)) is not None:
            return step
        frame = frame.f_back
    return None


def locate(context: Context, *, for_turn: bool = False) -> Context:
    """The context that a new step belongs in, given the current one."""
    context = without_strays(context)
    running = _running_generator_step() if _steps_by_generator else None
    if running is not None and not is_within(step_of(context), running):
        return running._inner
    # A new turn is no part of one that is over, or that a paused generator left behind.
    while for_turn and (step := step_of(context)) is not None and (turn := step._turn) is not None:
        if not turn._closed and (turn._generator is None or is_within(running, turn)):
            break
        context = _after(turn, context) if turn._closed else without_strays(turn._outer)
    return context


def _after(turn: Step, context: Context) -> Context:
    """For a task that has outlived its turn. It keeps what it has set since, such as baggage or another trace."""
    outer, span = without_strays(turn._outer), get_current_span(context)
    is_stale = turn._span is not None and span.get_span_context().trace_id == turn._span.context.trace_id
    return Context({**context, STEP_KEY: step_of(outer), SPAN_KEY: get_current_span(outer) if is_stale else span})


def current_step() -> Step | None:
    return step_of(locate(get_current()))
