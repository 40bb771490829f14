"""One case of an eval set."""

import re
from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from groundwatch_evals.documents import digest

Kind = Literal["real", "failure", "edge", "adversarial", "segment"]
Severity = Literal["minor", "major", "critical"]
Count = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Origin(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Where a case came from. The conversation and the user are pseudonyms, by which `erase` finds it."""

    source: str = "written"
    service: str | None = None  # before the pseudonyms, so that a line cut short has it if it has them
    turn: str | None = None
    conversation: str | None = None
    user: str | None = None
    signal: str | None = None
    alert: str | None = None
    added: date | None = None


class ExpectedCall(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A tool call. Arguments that are not named here may have any value."""

    name: str
    arguments: dict[str, Any] = {}


class Case(Struct, kw_only=True, omit_defaults=True):
    id: str = ""
    input: str | list[dict[str, Any]]  # one message, or OpenAI-style messages that end with the user's
    kind: Kind = "real"
    severity: Severity = "major"
    tags: list[str] = []
    language: str | None = None
    reserved: bool = False
    new_chats: bool = False  # each of the user's messages opens a chat of its own
    reviewed: date | None = None
    origin: Origin | None = None
    context: dict[str, Any] = {}  # for the target and for a user's grader

    expected: str | None = None
    criteria: list[str] = []
    pattern: str | None = None
    schema: dict[str, Any] | None = None
    label: str | None = None
    documents: list[str] = []  # ids of those that hold the answer
    answerable: bool | None = None
    paths: list[list[str | ExpectedCall]] = []  # any one of them is right
    forbidden_tools: list[str] = []
    max_steps: Count | None = None
    max_tokens: Count | None = None

    def __post_init__(self) -> None:
        last = self.messages[-1] if self.messages else {}
        if last.get("role") != "user" or not isinstance(last.get("content"), str) or not last["content"].strip():
            raise ValueError('`input` must be a text, or messages that end with {"role": "user", "content": TEXT}')
        if not all(isinstance(message.get("role"), str) for message in self.messages):
            raise ValueError("each message of `input` needs a `role`")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}") from None
        self.id = self.id or digest(self.input, self.context)[:10]

    @property
    def messages(self) -> list[dict[str, Any]]:
        return [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input

    @property
    def question(self) -> str:
        return str(self.messages[-1]["content"])

    @property
    def user_text(self) -> str:
        """All that the user says, since a last message such as "yes" tells nothing alone."""
        return "\n".join(str(message.get("content")) for message in self.messages if message["role"] == "user")

    @property
    def version(self) -> str:
        """Reviewing a case does not make it another case."""
        return digest(structs.replace(self, reviewed=None, origin=None))


def slices_of(language: str | None, kind: str | None, answerable: bool | None) -> list[str]:
    """The slices that cases and labelled items share."""
    language = re.split("[-_]", language or "")[0]  # pt-BR is graded as any Portuguese is
    named = {f"language:{language}": language, "no-answer": answerable is False, "adversarial": kind == "adversarial"}
    return [name for name, applies in named.items() if applies]


def needs_own_proof(slice_name: str) -> bool:
    return slice_name.startswith("language:") or slice_name in ("no-answer", "adversarial")
