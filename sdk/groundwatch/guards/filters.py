"""Filters on what the model reads and on what it writes."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from groundwatch.content import to_json
from groundwatch.guards import leaks
from groundwatch.guards.decisions import Decision, Mode, decide, valid_mode
from groundwatch.guards.disguises import plain, squeezed
from groundwatch.guards.driving import Calls, Slow, drive, drive_async
from groundwatch.guards.injection import MAX_CHARACTERS, find_attack, find_planted
from groundwatch.guards.rulebook import load_rules
from groundwatch.messages import to_documents
from groundwatch.state import warn
from groundwatch.turns import current_turn

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Passage:
    """What a check of your own is given."""

    text: str
    channel: str  # user, answer, or the one named for content
    sources: Sequence[str] | None = None  # of an answer, if they were passed


# A check returns a category, or True, to flag the text.
Check = Callable[[Passage], str | bool | Awaitable[str | bool | None] | None]


class Filters:
    """In `warn` mode, the default, what would be blocked is only recorded.

    `markers` are texts planted in the instructions, which no answer may show. `public` are the identifiers, or
    "@domain"s, that anyone may see. `topics` maps a name to words that neither side may use; `bet*` is any word that
    begins so. `pseudonymiser` is the pipeline's, to find more kinds of personal data in answers.
    """

    def __init__(
        self,
        mode: Mode = "warn",
        *,
        markers: Iterable[str] = (),
        instructions: str = "",
        public: Iterable[str] = (),
        topics: Mapping[str, Iterable[str]] | None = None,
        pseudonymiser: Any = None,
        input_checks: Iterable[Check] = (),
        content_checks: Iterable[Check] = (),
        output_checks: Iterable[Check] = (),
    ) -> None:
        self.mode = valid_mode(mode)
        self._markers, self._instructions, self._public = _several(markers), instructions, _several(public)
        if any(len(squeezed(marker)) < leaks.SHORTEST_MARKER for marker in self._markers):
            raise ValueError(
                f"a marker needs {leaks.SHORTEST_MARKER} Latin letters or digits, or it turns up by chance"
            )
        self._public_domains = tuple(each.lower() for each in self._public if each.startswith("@"))
        self._topics = {name: _any_of(_several(terms)) for name, terms in (topics or {}).items()}
        self._pseudonymiser = pseudonymiser
        self._checks = {"input": [*input_checks], "content": [*content_checks], "output": [*output_checks]}
        load_rules()  # now, so that no user waits for it

    def input(self, message: object) -> Decision:
        """Check the user's message for injection, prompt extraction and forbidden topics."""
        return drive(self._input(message))

    def content(self, value: object, channel: str = "tool_result") -> Decision:
        """Check anything else that the model will read: a text, or any value that can be written as JSON."""
        return drive(self._content(value, channel))

    def documents(self, documents: Iterable[T], channel: str = "document") -> list[T]:
        """The documents that are not blocked."""
        return drive(self._documents(documents, channel))

    def output(self, answer: object, *, own: object = (), sources: Any = None) -> Decision:
        """Check an answer. `own` holds the user's own data, beside what they wrote and what the turn declares."""
        return drive(self._output(answer, own, sources))

    async def ainput(self, message: object) -> Decision:
        return await drive_async(self._input(message))

    async def acontent(self, value: object, channel: str = "tool_result") -> Decision:
        return await drive_async(self._content(value, channel))

    async def adocuments(self, documents: Iterable[T], channel: str = "document") -> list[T]:
        return await drive_async(self._documents(documents, channel))

    async def aoutput(self, answer: object, *, own: object = (), sources: Any = None) -> Decision:
        return await drive_async(self._output(answer, own, sources))

    def _input(self, message: object) -> Calls[Decision]:
        return self._decide("input", message, "user", self._abuse_in)

    def _content(self, value: object, channel: str) -> Calls[Decision]:
        return self._decide("content", value, channel, find_planted)

    def _documents(self, documents: Iterable[T], channel: str) -> Calls[list[T]]:
        if isinstance(documents, str | Mapping):
            raise TypeError("documents() takes a list: check a single one with content()")
        kept = []
        for document in documents:
            if not (yield from self._content(document, channel)).blocked:
                kept.append(document)
        return kept

    def _output(self, answer: object, own: object, sources: Any) -> Calls[Decision]:
        given = None if sources is None or not self._checks["output"] else to_documents(sources)
        texts = given and [document["content"] for document in given]
        return self._decide("output", answer, "answer", lambda text: self._leak_in(text, own), texts)

    def _decide(
        self, guard: str, value: object, channel: str, built_in: Callable[[str], str | None], sources: Any = None
    ) -> Calls[Decision]:
        if self.mode == "off":
            return Decision(guard, channel=channel)
        try:
            text = _text_of(value)
            if len(text) > MAX_CHARACTERS:
                return decide(guard, self.mode, "too_long", channel)
            category = (yield Slow(built_in, text)) if guard == "output" and self._pseudonymiser else built_in(text)
            for check in self._checks[guard]:
                if not category and (found := (yield Slow(check, Passage(text, channel, sources)))):
                    category = found if isinstance(found, str) else "custom"
        except Exception as error:
            # Unchecked text must not pass. The exception's message may quote it.
            warn(f"The {guard} filter failed (%s), so its text counts as flagged.", type(error).__name__)
            category = "check_failed"
        return decide(guard, self.mode, category, channel)

    def _abuse_in(self, message: str) -> str | None:
        return find_attack(message) or (self._topic_of(leaks.undisguised(message)) if self._topics else None)

    def _topic_of(self, text: str) -> str | None:
        lower = plain(text) if self._topics else ""
        return next((f"topic:{name}" for name, terms in self._topics.items() if terms.search(lower)), None)

    def _leak_in(self, answer: str, own: object) -> str | None:
        text = leaks.undisguised(answer)
        if self._markers and leaks.shows(text, self._markers):
            return "marker"
        if self._instructions and leaks.quotes(text, self._instructions):
            return "instructions"
        if leaks.holds_secret(text):
            return "secret"
        found = {*leaks.identifiers_in(text)}
        if self._pseudonymiser:
            found |= {text[span.start : span.end] for span in self._pseudonymiser.redact(text).spans}
        return "personal_data" if found and self._belongs_to_others(found, own) else self._topic_of(text)

    def _belongs_to_others(self, identifiers: set[str], own: object) -> bool:
        turn = current_turn()
        theirs = _text_of([own, turn.question, turn.history, turn.user_id, turn._personal, self._public])
        whole, letters = {*leaks.identifiers_in(f"{theirs}\n{self._instructions}")}, squeezed(theirs)
        for identifier in map(plain, identifiers):
            if identifier in whole or identifier.endswith(self._public_domains):
                continue
            # A number is the same with or without its country's prefix, but an address is not like its tail.
            value = squeezed(identifier)
            if "@" in identifier or (value[-9:] if value.isdigit() else value) not in letters:
                return True
        return False


def _several(texts: Iterable[str]) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts)


def _any_of(terms: Sequence[str]) -> re.Pattern[str]:
    patterns = [r"\W+".join(map(re.escape, plain(term).split())).replace(r"\*", r"\w*+") for term in terms]
    if not patterns or not all(map(squeezed, terms)):
        raise ValueError("a topic needs words, each with a Latin letter or a digit")
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


def _text_of(value: object) -> str:
    """Every text in a value, its keys included: a title or a file's name reaches the model too."""
    if isinstance(value, str):
        return value
    texts, pending, seen = [], [value], {}
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            texts.append(item)
        elif isinstance(item, bytes | bytearray):
            texts.append(item.decode(errors="replace"))
        elif item is not None and id(item) not in seen:
            seen[id(item)] = item  # held, so that its id is not used again
            if isinstance(item, Mapping):
                pending += [part for pair in item.items() for part in pair][::-1]
            elif isinstance(item, list | tuple | set | frozenset):
                pending += [*item][::-1]
            elif hasattr(item, "__next__") or hasattr(item, "__anext__") or hasattr(item, "__await__"):
                raise TypeError("a stream cannot be checked before it is read")
            elif hasattr(item, "model_dump"):
                pending.append(item.model_dump())
            else:
                texts.append(to_json(item).decode())
                fields = getattr(item, "__dict__", {}).values()
                pending += [field for field in fields if isinstance(field, str | list | tuple | dict)]
    return " .\n".join(texts)
