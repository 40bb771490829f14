"""Turns from plain messages: conversation logs, eval runs and the rows that `score` reads."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from groundwatch_core.errors import InputError
from groundwatch_core.records import Outcome, Turn
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_core.text import clean
from groundwatch_processors.chat import Entry, last_question, last_reply, read_entries, role_of
from groundwatch_processors.evidence import MAX_HISTORY, Past, Retrieved, read_documents, set_evidence
from groundwatch_processors.tools import Use, settle, uses_in
from groundwatch_processors.values import first, label, parse_payload

_DEFAULTS = TraceSettings.model_validate({})


def turn_from_row(fields: Mapping[str, Any], settings: TraceSettings = _DEFAULTS) -> Turn:
    """The turn to judge in a row of `question`, `sources` and `answer`, or of `messages`. Raises InputError."""
    entries = row_entries(fields)
    start = max(last_question(entries), 0)
    conversation = Conversation(settings)
    conversation.skip(entries[:start])
    turn = Turn(trace_id="0" * 32, span_id=f"{1:016x}", time=0.0)
    return conversation.fill(turn, entries[start:], read_sources(fields.get("sources")), _exported_uses(fields))


def _exported_uses(fields: Mapping[str, Any]) -> list[Use]:
    """The calls in an `export` row. Elsewhere `tools` may be those on offer, which have no result."""
    tools = parse_payload(fields.get("tools")) if fields.get("messages") is None else None
    uses = []
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict) and "result" in tool and (name := label(tool.get("name"))):
            outcome = tool["outcome"] if tool.get("outcome") in get_args(Outcome) else None
            uses.append(Use(name, arguments=tool.get("arguments"), result=tool["result"], outcome=outcome, shown=True))
    return uses


def row_entries(fields: Mapping[str, Any]) -> list[Entry]:
    """A row's messages, then its question and answer unless the messages end with them already."""
    if fields.get("messages") is None and "answer" not in fields and "question" not in fields:
        raise InputError("a row needs `question` and `answer`, or `messages`")
    entries = [] if fields.get("messages") is None else read_messages(fields["messages"])
    question, answer = _text(fields, "question"), _text(fields, "answer")
    asked = last_question(entries)
    if question and (asked < 0 or entries[asked].text != question):
        entries.append(Entry("user", question))
    if answer and not (entries and entries[-1].role == "assistant" and entries[-1].text == answer):
        entries.append(Entry("assistant", answer))
    return entries


def _text(fields: Mapping[str, Any], name: str) -> str | None:
    value = fields.get(name)
    if isinstance(value, dict | list | bool):
        raise InputError(f"`{name}` must be text")
    return clean(value) if isinstance(value, str) else label(value)


def read_sources(sources: Any) -> Retrieved | None:
    if sources is None:
        return None
    if (documents := read_documents(sources)) is None:
        raise InputError("`sources` must be a list of texts")
    return Retrieved([document for document in documents if document.text or document.id])


def read_messages(messages: Any) -> list[Entry]:
    """Raises InputError unless every item is a message."""
    messages = parse_payload(messages)
    if not isinstance(messages, list | tuple) or not messages:
        raise InputError("`messages` must be a list of one or more messages, each with `role` and `content`")
    entries = []
    for number, message in enumerate(messages, 1):
        if not _names_its_role(message):
            raise InputError(f"message {number} needs a `role` of system, user, assistant or tool")
        entries += read_entries(message, "user")
    return entries


def _names_its_role(message: Any) -> bool:
    if isinstance(message, list | tuple):
        return len(message) == 2 and role_of(message[0]) is not None
    if not isinstance(message, dict):
        return False
    # Items of OpenAI's Responses API and LangChain's messages have a type in its place.
    return role_of(first(message, "role", "from")) is not None or ("role" not in message and "type" in message)


def turn_starts(entries: Sequence[Entry]) -> list[int]:
    """Where each turn begins. What precedes the first user message belongs to the first turn."""
    return [0, *[place for place, entry in enumerate(entries) if entry.role == "user"][1:]]


class Conversation:
    """Fills in one conversation's turns, in order."""

    def __init__(self, settings: TraceSettings) -> None:
        self._settings = settings
        self._past = Past()
        self._instructions: dict[str, None] = {}

    def skip(self, entries: Sequence[Entry]) -> None:
        """Take messages as history alone."""
        self._note_instructions(entries)
        self._past.extend(entries)

    def fill(self, turn: Turn, entries: list[Entry], retrieved: Retrieved | None, ran: Sequence[Use] = ()) -> Turn:
        """Set a turn's content from its messages, which hold one user message at most, and the tools that `ran`."""
        asked = last_question(entries)
        self.skip(entries[: max(asked, 0)])
        entries = entries[max(asked, 0) :]
        self._note_instructions(entries)
        turn.question = entries[0].text or None if asked >= 0 else None
        turn.answer = last_reply(entries)
        turn.cut = any(entry.opaque for entry in entries)
        uses = [*uses_in(entries), *ran]
        turn.tools = [settle(use, self._settings) for use in uses]
        prompt = [*self._instructions, *(text for entry in entries for text in entry.attached)]
        set_evidence(turn, self._settings, retrieved=retrieved, uses=uses, past=self._past, prompt=prompt or None)
        self._past.extend(entries)
        return turn

    def _note_instructions(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.role == "system" and entry.text:
                self._instructions[entry.text] = None
                if len(self._instructions) > MAX_HISTORY:
                    del self._instructions[next(iter(self._instructions))]
