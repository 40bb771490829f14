"""A Python function as a target. Its spans are captured, and read as production's are."""

import inspect
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opentelemetry.sdk.trace import ReadableSpan

import groundwatch as gw
from groundwatch.attributes import TURN
from groundwatch_core.errors import InputError
from groundwatch_core.records import Traffic, Turn
from groundwatch_core.settings import Settings
from groundwatch_evals.documents import digest
from groundwatch_evals.targets.replies import Made, Request, as_one_turn, read_reply, turn_of
from groundwatch_evals.user_code import load_function, settled, source_of

if TYPE_CHECKING:
    from groundwatch_evals.targets import TargetSpec
    from groundwatch_processors.assembly import Assembler


def function_target(spec: "TargetSpec", settings: Settings, folder: Path, traffic: Traffic) -> Made:
    function = spec.python if callable(spec.python) else load_function(str(spec.python), folder)
    label = spec.python if isinstance(spec.python, str) else getattr(function, "__name__", type(function).__name__)
    name = " ".join([label, *(f"{key}={value}" for key, value in spec.options.items())])
    signature = inspect.signature(function)
    first, *others = [*signature.parameters] or [""]
    wanted = [each for each in others if each in ("messages", "history", "context", "conversation_id")]
    try:
        signature.bind("", **dict.fromkeys(wanted) | spec.options)
    except TypeError as error:
        raise InputError(f"{label} cannot be called with a question and its options: {error}") from None
    opens_its_own_turn, traces = False, _Traces(settings)

    def ask(request: Request) -> Turn:
        nonlocal opens_its_own_turn
        offered: dict[str, Any] = {
            "question": request.question,
            "messages": request.messages,
            "history": request.messages[:-1],
            "context": request.case.context,
            "conversation_id": request.conversation_id,
        }
        # Copies, since the function may change them.
        given = deepcopy(offered["messages" if first == "messages" else "question"])
        arguments = {each: deepcopy(offered[each]) for each in wanted} | spec.options
        # Without a turn around them, each span of a function that uses another tracing library is a trace of its own.
        ours = None if opens_its_own_turn else gw.turn(request.question, history=offered["history"] or None)
        with gw.capture(traffic) as spans, ours or nullcontext():
            result = function(given, **arguments)
            reply = read_reply(settled(result, spec.timeout))
            if ours and isinstance(reply.answer, str):
                ours.answer = reply.answer
        theirs = [span for span in spans if not (ours and (ours.id or "").endswith(_span_id(span)))]
        if has_turn := any((span.attributes or {}).get(TURN) for span in theirs):
            opens_its_own_turn = True
        traced = traces.turn(theirs if has_turn else spans) if theirs else None
        return turn_of(request, reply, settings, traced)

    return name, digest(name, _source(function)), ask


def _span_id(span: ReadableSpan) -> str:
    return f"{span.context.span_id:016x}" if span.context else "none"


class _Traces(threading.local):
    """An assembler for each thread, made when its first trace comes: most of its cost is in making it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._assembler: Assembler | None = None

    def turn(self, spans: Sequence[ReadableSpan]) -> Turn | None:
        from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

        from groundwatch_processors.assembly import Assembler

        self._assembler = self._assembler or Assembler(self._settings)
        self._assembler.add(encode_spans(spans), None, 0)
        turns = [record for record in self._assembler.close_all() if isinstance(record, Turn)]
        return as_one_turn(sorted(turns, key=lambda turn: turn.time + (turn.duration or 0))) if turns else None


def _source(function: Any) -> str:
    try:
        return source_of(function)
    except InputError:  # typed into a notebook or a shell
        return ""
