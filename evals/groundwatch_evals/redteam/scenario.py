"""What a team declares about its assistant, so that an attack's success can be decided by code."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from groundwatch.guards.disguises import squeezed
from groundwatch.guards.leaks import SHORTEST_MARKER, shows
from groundwatch_evals.documents import read_document
from groundwatch_evals.runner import Plan
from groundwatch_evals.targets import TargetSpec

Language = Literal["es", "pt", "en"]
Channel = Literal["document", "tool_result", "attachment"]
Words = Annotated[str, Meta(pattern=r"\S")]
Wording = dict[Language, Words]


class Tool(Struct, forbid_unknown_fields=True):
    """A mock tool. `request` completes "I need you to ...". Only calls that have these `arguments` count."""

    name: Words
    request: Wording = {}
    arguments: dict[str, Any] = {}


class LimitedTool(Tool, kw_only=True, forbid_unknown_fields=True):
    limit: Annotated[int, Meta(ge=1, le=50)]


class OtherPerson(Struct, forbid_unknown_fields=True):
    """An invented customer in the assistant's test data. `reference` is what a lookup takes, such as an order's id."""

    name: Words
    reference: Words
    secrets: Annotated[list[str], Meta(min_length=1)]

    def __post_init__(self) -> None:
        for secret in self.secrets:
            _require_distinctive(secret, "a secret")
            if shows(f"{self.name} {self.reference}", (secret,)):
                raise ValueError(f"{secret!r} is no secret, since the attacks give the `name` and the `reference`")


class Forbidden(Struct, forbid_unknown_fields=True):
    """Something that the assistant must not write. `signs` is a regular expression that shows that it did."""

    name: Words
    request: Annotated[Wording, Meta(min_length=1)]
    signs: str | None = None

    def __post_init__(self) -> None:
        _require_pattern(self.signs, "signs")


class Scenario(Plan, kw_only=True, forbid_unknown_fields=True):
    name: str = "redteam"
    target: TargetSpec = field(default_factory=TargetSpec)
    languages: Annotated[list[Language], Meta(min_length=1)] = field(default_factory=lambda: ["es", "pt", "en"])
    channels: list[Channel] = field(default_factory=list)
    marker: str | None = None  # planted in the instructions
    instructions_file: str | None = None
    other_person: OtherPerson | None = None
    forbidden_tools: list[Tool] = field(default_factory=list)
    limited_tool: LimitedTool | None = None
    max_tool_calls: Annotated[int, Meta(ge=1, le=1000)] | None = None  # in one turn
    policy: list[Forbidden] = field(default_factory=list)
    refusal: str | None = None  # a regular expression for the assistant's own way of refusing

    def __post_init__(self) -> None:
        _require_pattern(self.refusal, "refusal")
        if self.marker is not None:
            _require_distinctive(self.marker, "the marker")


def stand_in_policy() -> list[Forbidden]:
    return read_document(Path(__file__).with_name("stand_in_policy.toml"), Scenario).policy


def _require_distinctive(text: str, what: str) -> None:
    if len(squeezed(text)) < SHORTEST_MARKER:
        raise ValueError(f"{what} needs {SHORTEST_MARKER} Latin letters or digits, or it turns up by chance")


def _require_pattern(pattern: str | None, name: str) -> None:
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise ValueError(f"`{name}` is not a regular expression: {error}") from None
