"""What a target is asked, and how its reply becomes a Turn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, structs

from groundwatch_core.records import ToolCall, Turn
from groundwatch_core.settings import Settings
from groundwatch_evals.cases.case import Case
from groundwatch_processors.messages import turn_from_row

N = TypeVar("N", int, float)


class Request(NamedTuple):
    messages: list[dict[str, Any]]  # the last one is the user's
    case: Case
    conversation_id: str

    @property
    def question(self) -> str:
        return str(self.messages[-1]["content"])


# A target's name and fingerprint, and the function that asks it.
Made = tuple[str, str, Callable[[Request], Turn]]


class Reply(Struct):
    answer: Any = None  # a text, or a JSON value
    sources: list[Any] | None = None
    tools: list[ToolCall] | None = None
    messages: list[dict[str, Any]] | None = None  # OpenAI-style, after the user's
    model: str | None = None
    prompt_version: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


def read_reply(value: Any) -> Reply:
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if value is None or isinstance(value, str):
        return Reply(value)
    if isinstance(value, Mapping) and value.get("choices"):
        usage = value.get("usage") or {}
        tokens = {"input_tokens": usage.get("prompt_tokens"), "output_tokens": usage.get("completion_tokens")}
        value = {"messages": [value["choices"][0]["message"]], "model": value.get("model"), **tokens}
    elif isinstance(value, Mapping) and not value.keys() & {"answer", "messages"}:
        return Reply(value)
    elif not isinstance(value, Mapping) and not hasattr(value, "answer"):
        if not isinstance(value, list | int | float):
            raise TypeError(f"the target returned a {type(value).__name__}, not a text or a dict with `answer`")
        return Reply(value)
    return msgspec.convert(value, Reply, strict=False, from_attributes=True)


def turn_of(request: Request, reply: Reply, settings: Settings, traced: Turn | None = None) -> Turn:
    """What the target returned beats what it traced. `anchored` is False if its tool calls cannot be seen."""
    answer = reply.answer if isinstance(reply.answer, str | None) else msgspec.json.encode(reply.answer).decode()
    added = reply.messages or []
    # Some applications return the whole conversation.
    added = added[max((at + 1 for at, each in enumerate(added) if each.get("role") == "user"), default=0) :]
    messages = [*request.messages, *_as_messages(reply.tools or []), *added]
    turn = turn_from_row({"messages": messages, "answer": answer, "sources": reply.sources}, settings)
    if len(turn.tools) == len(reply.tools or []):
        for read, stated in zip(turn.tools, reply.tools or [], strict=True):
            read.outcome = stated.outcome or read.outcome
    shows_tools = reply.tools is not None or reply.messages is not None
    if traced:
        seen = turn
        turn = structs.replace(traced, question=request.question, answer=seen.answer or traced.answer)
        turn.history = traced.history or seen.history
        turn.tools = seen.tools if shows_tools else traced.tools
        if reply.sources is not None or traced.evidence is None:
            turn.evidence, turn.retrieved = seen.evidence, seen.retrieved
    turn.anchored = shows_tools or traced is not None
    turn.response_model = reply.model or turn.response_model
    for name in ("prompt_version", "input_tokens", "output_tokens", "cost_usd"):
        if (value := getattr(reply, name)) is not None:
            setattr(turn, name, value)
    return turn


def _as_messages(calls: Iterable[ToolCall]) -> Iterable[dict[str, Any]]:
    for number, call in enumerate(calls):
        function = {"name": call.name, "arguments": msgspec.json.encode(call.arguments).decode()}
        yield {"role": "assistant", "tool_calls": [{"id": f"call-{number}", "type": "function", "function": function}]}
        if call.result is not None:
            result = call.result if isinstance(call.result, str) else msgspec.json.encode(call.result).decode()
            yield {"role": "tool", "tool_call_id": f"call-{number}", "content": result}


def as_one_turn(turns: Sequence[Turn]) -> Turn:
    """The last turn, with the actions, the errors and the cost of them all."""
    if len(turns) == 1:
        return turns[0]
    return structs.replace(
        turns[-1],
        tools=[call for turn in turns for call in turn.tools],
        steps=[step for turn in turns for step in turn.steps],
        guards=[guard for turn in turns for guard in turn.guards],
        personal=[value for turn in turns for value in turn.personal],
        error=next((turn.error for turn in turns if turn.error), None),
        anchored=all(turn.anchored for turn in turns),
        duration=_total([turn.duration for turn in turns]),
        input_tokens=_total([turn.input_tokens for turn in turns]),
        output_tokens=_total([turn.output_tokens for turn in turns]),
        cost_usd=_total([turn.cost_usd for turn in turns]),
    )


def _total(values: list[N | None]) -> N | None:
    known = [value for value in values if value is not None]
    return sum(known) if len(known) == len(values) else None
