"""The assistant under test: a Python callable, an HTTP endpoint or a model."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from groundwatch_core.errors import InputError
from groundwatch_core.records import Message, Traffic, Turn
from groundwatch_core.settings import Settings
from groundwatch_evals.cases.case import Case
from groundwatch_evals.targets.replies import Request, as_one_turn
from groundwatch_evals.workers import within


class TargetSpec(Struct, kw_only=True, forbid_unknown_fields=True):
    timeout: Annotated[float, Meta(gt=0, le=86400)] = 60

    python: Any = None  # module:function, or from Python the function itself
    options: dict[str, Any] = {}  # its keyword arguments, or more fields of an endpoint's request

    url: str | None = None
    key_variable: str | None = None
    question_field: str = "question"
    answer_field: str = "answer"

    model: str | None = None
    api: Literal["openai", "anthropic"] = "openai"
    prompt_file: str | None = None
    tools: list[dict[str, Any]] = []
    temperature: float | None = None
    max_tokens: Annotated[int, Meta(ge=1)] = 1024

    def overridden(self, *, options: dict[str, Any] | None = None, **given: Any) -> "TargetSpec":
        given = {name: value for name, value in given.items() if value is not None}
        # A key is for the server that it was set beside, and for no other.
        other_place = {"python": None, "url": None, "key_variable": None} if given.keys() & {"python", "url"} else {}
        no_model = {"model": None} if "python" in given else {}
        return structs.replace(self, **other_place | no_model | given, options=self.options | (options or {}))


@dataclass(frozen=True)
class Target:
    name: str
    fingerprint: str
    timeout: float  # for each answer
    ask: Callable[[Request], Turn]

    def converse(self, case: Case) -> Turn:
        """Each user message that the case does not answer itself is sent, so a case can span several real turns."""
        conversation = f"eval-{secrets.token_hex(8)}"
        turns: list[Turn] = []
        said: list[dict[str, Any]] = []
        for message, following in zip(case.messages, [*case.messages[1:], {"role": "user"}], strict=True):
            said.append(dict(message))
            if message["role"] == following["role"] == "user":
                began = time.time()
                chat = (said[-1:], f"{conversation}-{len(said)}") if case.new_chats else (list(said), conversation)
                turn = within(self.timeout, partial(self.ask, Request(chat[0], case, chat[1])))
                if turns:  # graders see all that was said, though the target forgot it or opened a new chat
                    turn.history = _history(said[:-1])
                turn.time, turn.duration = began, time.time() - began
                turns.append(turn)
                said.append({"role": "assistant", "content": turn.answer or ""})
        return as_one_turn(turns)


def _history(messages: Sequence[dict[str, Any]]) -> list[Message]:
    spoken = (each for each in messages if each["role"] in ("user", "assistant"))
    return [Message(each["role"], each["content"]) for each in spoken if isinstance(each.get("content"), str)]


def make_target(spec: TargetSpec, settings: Settings, folder: Path = Path(), traffic: Traffic = "eval") -> Target:
    from groundwatch_evals.targets import functions, remote

    if spec.python and (spec.url or spec.model):
        raise InputError("a target is a Python function, or a `url` or `model`, never both")
    if spec.python:
        name, fingerprint, ask = functions.function_target(spec, settings, folder, traffic)
    elif spec.model:
        name, fingerprint, ask = remote.model_target(spec, settings, folder)
    elif spec.url:
        name, fingerprint, ask = remote.http_target(spec, settings, traffic)
    else:
        raise InputError("there is no target: give --target module:function, --target URL or --model NAME")
    return Target(name, fingerprint, spec.timeout, ask)


def target_options(
    target: str | None, model: str | None, options: Sequence[str], timeout: float | None
) -> dict[str, Any]:
    """The command line's words as arguments for `TargetSpec.overridden`."""
    if bad := next((option for option in options if "=" not in option), None):
        raise InputError(f"--option takes NAME=VALUE, not {bad!r}")
    place = "url" if target and "://" in target else "python"
    values = {name: _value(text) for name, _, text in (option.partition("=") for option in options)}
    return {place: target, "model": model, "options": values, "timeout": timeout}


def _value(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text
