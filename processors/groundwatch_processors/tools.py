"""A turn's tool calls: what the model asked for, joined to what came back."""

import fnmatch
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from groundwatch_core.records import Outcome, ToolCall
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.chat import UNNAMED, Entry, flags_error
from groundwatch_processors.outcomes import MAX_REASON_CHARS, infer_outcome, spaced
from groundwatch_processors.values import as_text, parse_payload, python_literal, storable

MAX_VALUE_CHARS = 200_000
_MAX_WRAPPERS = 4
# How Python prints LangChain's message with a tool's result.
_PRINTED_MESSAGE = re.compile(r"""(?:ToolMessage\()?content=('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")""")


class Use(Struct, gc=False):
    """All that is known of one call."""

    name: str
    id: str | None = None
    arguments: Any = None
    result: Any = None
    outcome: Outcome | None = None  # as stated, or "failed" if it raised
    reason: str | None = None
    hands_over: bool = False
    shown: bool = False  # its result is in a prompt, so the model was given it
    start: float | None = None
    end: float | None = None
    cut: bool = False


def uses_in(entries: Iterable[Entry]) -> list[Use]:
    """The calls in messages, in the order asked, each with its result."""
    uses: list[Use] = []
    by_id: dict[str, Use] = {}
    waiting: dict[str | None, deque[Use]] = defaultdict(deque)
    for entry in entries:
        for call in entry.calls:
            uses.append(use := Use(call.name, call.id, call.arguments))
            waiting[call.name].append(use)
            waiting[None].append(use)
            if call.id and (call.id not in by_id or by_id[call.id].shown):
                by_id[call.id] = use
        for result in entry.results:
            asked = by_id.get(result.id or "")
            queue = waiting[result.name]
            while (asked is None or asked.shown) and queue:
                asked = queue.popleft()
            if asked is None or asked.shown:
                uses.append(asked := Use(result.name or UNNAMED, result.id))
            # A library may give the call the id of its item in the response, and not the one that the result names.
            asked.id, asked.result, asked.shown = result.id or asked.id, result.value, True
            if result.failed:
                asked.outcome = "failed"
    return uses


def settle(use: Use, settings: TraceSettings) -> ToolCall:
    """Unwrap and cap a call's values in place, and give its record."""
    use.arguments = _capped(use, storable(bare_arguments(use.arguments)))
    result, flagged = bare_result(use.result)
    use.result = _capped(use, storable(result))
    use.outcome = use.outcome or ("failed" if flagged else None)
    outcome, reason = use.outcome, use.reason
    if outcome is None:
        outcome, reason = infer_outcome(use.name, use.result)
    elif outcome == "failed" and reason is None and use.result is not None:
        reason = as_text(use.result)
    use.outcome = outcome
    hands_over = use.hands_over or is_named(use.name, settings.handover_tools)
    return ToolCall(use.name, use.arguments, use.result, outcome, reason and reason[:MAX_REASON_CHARS], hands_over)


def _capped(use: Use, value: Any) -> Any:
    if value is None or len(text := as_text(value)) <= MAX_VALUE_CHARS:
        return value
    use.cut = True
    return text[:MAX_VALUE_CHARS]


def bare_arguments(value: Any) -> Any:
    """Arguments without the `args` and `kwargs` that decorators put around them."""
    value = parse_payload(value)
    if isinstance(value, dict) and "input_str" in value and "metadata" in value:  # those of a LangChain callback
        return value.get("inputs") or parse_payload(value["input_str"])
    if isinstance(value, dict) and value and value.keys() <= {"args", "kwargs"}:
        args, kwargs = value.get("args") or [], value.get("kwargs") or {}
        if isinstance(args, list) and isinstance(kwargs, dict) and not (args and kwargs):
            return kwargs if not args else args[0] if len(args) == 1 else args
    return value


def bare_result(value: Any) -> tuple[Any, bool]:
    """A result without the message or blocks that frameworks put around it, and whether they call it an error."""
    failed = False
    for _ in range(_MAX_WRAPPERS):
        value = parse_payload(value)
        if (inner := _inside(value)) is None:
            break
        failed |= isinstance(value, dict) and flags_error(value)
        value = inner
    return value, failed


def _inside(value: Any) -> Any:
    if type(value) is str:
        if (printed := _PRINTED_MESSAGE.match(value)) and "tool_call_id=" in value[printed.end() :]:
            return python_literal(printed[1])
    elif isinstance(value, list):
        if value and all(isinstance(block, dict) and _is_text_block(block) for block in value):
            return "\n".join(block.get("text") or block.get("content") or "" for block in value)
    elif isinstance(value, dict):
        if value.get("type") == "tool" and isinstance(value.get("data"), dict):
            return value["data"]
        if value.get("type") == "constructor" or value.keys() == {"output", "kwargs"}:
            return value.get("output", value.get("kwargs"))
        if "tool_name" in value and ("raw_output" in value or "tool_output" in value):
            return value.get("raw_output", value.get("tool_output"))
        if "tool_call_id" in value or ("isError" in value and not value.get("structuredContent")):
            return value.get("content")
    return None


def _is_text_block(block: dict[str, Any]) -> bool:
    text = block.get("text") or block.get("content") or ""
    return block.get("type", block.get("block_type")) == "text" and type(text) is str and "id" not in block


def is_named(name: str, patterns: Sequence[str]) -> bool:
    """Whether a tool's name fits a pattern, whatever its letter case or word separator."""
    return _fits(name, tuple(patterns))


@lru_cache(maxsize=4096)
def _fits(name: str, patterns: tuple[str, ...]) -> bool:
    forms = (name.lower(), spaced(name).replace(" ", "_"))
    return any(re.match(fnmatch.translate(pattern.lower()), form) for pattern in patterns for form in forms)
