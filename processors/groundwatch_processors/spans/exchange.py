"""A turn's question and answer, and the model call that gave the answer."""

import re
from collections.abc import Sequence

from msgspec import Struct

from groundwatch_processors.chat import Entry, last_question, last_reply
from groundwatch_processors.spans.calls import awaits_tools
from groundwatch_processors.spans.content import prompt_of, reply_of, stated_answer, stated_question
from groundwatch_processors.spans.observation import WRAPPERS, Observation
from groundwatch_processors.values import first

_CONTEXT = re.compile(r"\b(?:context|contexto|documents?|documentos?|sources|fuentes|fontes)\b", re.IGNORECASE)
_QUESTION_HEADING = re.compile(r"^[#* ]*(?:user )?(?:question|query|pregunta|pergunta)[* ]*:[* \n]*", re.I | re.M)
_ANSWER_HEADING = re.compile(r"\n[#* ]*(?:helpful )?(?:answer|respuesta|resposta)[* ]*:\s*\Z", re.IGNORECASE)
_MIN_GUESS_CHARS = 8  # a shorter argument, such as "es", is in any prompt by chance


class Exchange(Struct, gc=False):
    question: str | None = None
    answer: str | None = None
    call: Observation | None = None  # the one that answered, or else the last
    generated: bool = False  # the answer is known to be that call's reply
    error: str | None = None


def find_exchange(heads: Sequence[Observation], spans: Sequence[Observation], calls: Sequence[Observation]) -> Exchange:
    """`heads` are the turn's outermost spans that hold a model call, by start time."""
    own = _outside_tools(spans, calls) or calls
    last = heads[-1]
    found = Exchange(error=last.error)
    if last.kind in WRAPPERS:
        found.answer = stated_answer(last)
    if own:
        _find_call(found, own, stopped=last.error is not None and not last.fields.get("incomplete"))
    elif found.answer is None and found.error is None:  # a workflow may end well around an agent that failed
        found.error = next((span.error for span in spans if span.kind == "agent" and span.error), None)
    found.question = _question(heads[0], own, found.call)
    if found.question and "\n" in found.question and heads[0].kind != "turn":
        found.question = _searched_for(found.question, spans)
    return found


def _searched_for(text: str, spans: Sequence[Observation]) -> str:
    """A long message that ends a line with the retrieval's query is a template around the question."""
    for span in spans:
        query = first(span.fields, "query", "raw_input") if span.kind == "retrieval" else None
        if type(query) is str and _MIN_GUESS_CHARS <= len(query) < len(text) / 2 and f"{query}\n" in f"{text}\n":
            return query
    return text


def _outside_tools(spans: Sequence[Observation], calls: Sequence[Observation]) -> Sequence[Observation]:
    if len(calls) < 2:
        return calls
    inside: set[bytes] = set()
    for span in spans:
        if span.kind == "tool" or span.parent_id in inside:
            inside.add(span.span_id)
    return [call for call in calls if call.span_id not in inside]


def _find_call(found: Exchange, calls: Sequence[Observation], *, stopped: bool) -> None:
    found.call = calls[-1]
    replies = [(call, text) for call in reversed(calls) if (text := last_reply(reply_of(call)))]
    if found.answer is not None:
        # A later call may only have checked the answer or named the chat.
        answer = found.answer.strip()
        matches = [call for call, text in replies if text.strip() == answer]
        matches = matches or [call for call, text in replies if answer in text or (len(text) > 20 and text in answer)]
        if matches:
            found.call, found.generated = matches[0], True
    elif calls[-1].error and not calls[-1].fields.get("incomplete"):
        found.error = found.error or calls[-1].error
    elif replies and not stopped:
        prose = [(call, text) for call, text in replies if not text.startswith("{") and not awaits_tools(call)]
        call, found.answer = (prose or replies)[0]
        if not awaits_tools(call):
            found.call, found.generated = call, True


def _question(head: Observation, calls: Sequence[Observation], main: Observation | None) -> str | None:
    named, unnamed = stated_question(head) if head.kind in WRAPPERS else (None, [])
    if named is not None:
        return named
    if main is None:
        return max(unnamed, key=len, default=None)
    opening, closing = _last_said(prompt_of(calls[0])), _last_said(prompt_of(main))
    for guess in sorted(unnamed, key=len, reverse=True):
        for said in filter(None, (opening, closing)):
            if guess == said or (guess in said and (len(guess) >= _MIN_GUESS_CHARS or _in_template(said) == guess)):
                return guess
    # Some agents feed observations back as user messages, after the question.
    if opening and opening != closing and any(entry.text == opening for entry in prompt_of(main)):
        return _in_template(opening)
    if closing:
        return _in_template(closing)
    sentences = [guess for guess in unnamed if " " in guess]
    return sentences[0] if len(sentences) == 1 else None


def _last_said(entries: list[Entry]) -> str | None:
    place = last_question(entries)
    return entries[place].text if place >= 0 else None


def _in_template(text: str) -> str:
    """The question in a message that a template filled with context, or else the whole message."""
    if "\n" not in text or not (headings := list(_QUESTION_HEADING.finditer(text))):
        return text
    before, after = text[: headings[-1].start()], text[headings[-1].end() :]
    if not _CONTEXT.search(before):
        after, *rest = re.split(r"\n[#* ]*(?=contexto?[* ]*:)", after, maxsplit=1, flags=re.IGNORECASE)
        if not rest:
            return text
    return _ANSWER_HEADING.sub("", after).strip() or text


def place_of_question(entries: list[Entry], question: str | None) -> int:
    """Where this turn begins in a prompt, or -1."""
    if question:
        for place in range(len(entries) - 1, -1, -1):
            if entries[place].role == "user" and question in entries[place].text:
                return place
    return last_question(entries)
