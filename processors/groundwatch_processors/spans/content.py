"""The messages on one observation, and the question and answer on a span that wraps a turn."""

import re
from operator import attrgetter
from typing import Any

from groundwatch_core.text import clean
from groundwatch_processors.chat import Entry, Role, last_question, last_reply, read_entries
from groundwatch_processors.dialects.genai import CHOICE_EVENT, MESSAGE_EVENTS
from groundwatch_processors.spans.observation import Event, Observation
from groundwatch_processors.values import first, parse, parse_payload

_QUESTION_KEYS = (
    *("question", "user_message", "user_msg", "user_input", "userMessage", "query", "query_str", "str_or_query_bundle"),
    *("pregunta", "pergunta", "message", "input", "inputs", "prompt", "text", "kwargs"),
)
_ANSWER_KEYS = (
    *("answer", "reply", "respuesta", "resposta", "final_output", "response", "output", "outputs", "result", "text"),
    "message",
)
_OPENS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_OBJECT = re.compile(
    r"<[\w.]+[ :>]|\w+\((?:\w+=|\))|\w+=['\w\[{].* \w+=|(?:None|null|true|false|True|False)\Z", re.DOTALL
)
_MAX_DEPTH = 4


def parsed(span: Observation, value: Any) -> Any:
    """A field's JSON. If an attribute length limit broke it, the span is marked as cut and the value is unknown."""
    value = parse(value)
    if type(value) is str and _OPENS_AS_JSON.match(value) and parse(value) is value:
        span.cut = True
        return None
    return value


def has_content(span: Observation) -> bool:
    fields = span.fields
    return (
        "input" in fields or "output" in fields or "raw_input" in fields or "raw_output" in fields or bool(_told(span))
    )


def prompt_of(span: Observation) -> list[Entry]:
    """What a model call was sent."""
    if span.prompt is None:
        fields = span.fields
        entries = _entries(span, fields.get("input"), "user") or _requested(span) or _from_events(span, replies=False)
        if "system" in fields:
            entries = [*_entries(span, fields["system"], "system"), *entries]
        span.prompt = entries
    return span.prompt


def reply_of(span: Observation) -> list[Entry]:
    """What a model call returned."""
    if span.reply is None:
        fields = span.fields
        entries = _entries(span, fields.get("output"), "assistant") or _entries(
            span, fields.get("raw_output"), "assistant"
        )
        raw = first(fields, "output", "raw_output")
        if not entries and type(raw) is str and raw.startswith("{") and not span.cut and not span.error:
            entries = [Entry("assistant", clean(raw))]  # the model answered in JSON
        span.reply = entries or _from_events(span, replies=True)[:1]
    return span.reply


def _entries(span: Observation, value: Any, role: Role) -> list[Entry]:
    return [] if value is None else read_entries(parsed(span, value), role)


def _requested(span: Observation) -> list[Entry]:
    """The messages in a raw request to a provider."""
    request = parsed(span, span.fields.get("raw_input"))
    if not isinstance(request, dict):
        return _entries(span, request, "user")
    asked = _entries(span, request, "user") or _entries(span, first(request, "input", "prompt"), "user")
    return [*_entries(span, first(request, "system", "instructions"), "system"), *asked] if asked else []


def _told(span: Observation) -> list[Event]:
    return [event for event in span.events.values() if event.name in MESSAGE_EVENTS] if span.events else []


def _from_events(span: Observation, *, replies: bool) -> list[Entry]:
    if not span.events:
        return []
    events = [event for event in _told(span) if (event.name == CHOICE_EVENT) == replies]
    messages = [_logged_message(event) for event in sorted(events, key=attrgetter("time"))]
    return [entry for entry in read_entries(messages, "user") if entry.text or entry.calls or entry.results]


def _logged_message(event: Event) -> dict[str, Any]:
    message = event.values
    for holder in ("gen_ai.event.content", "message"):
        if holder in message:
            message = inner if isinstance(inner := parse(message[holder]), dict) else {"content": inner}
    return message | {"role": message.get("role") or MESSAGE_EVENTS[event.name]}


def stated_question(span: Observation) -> tuple[str | None, list[str]]:
    """A wrapper's question if it names one, and the unnamed arguments that may be the question."""
    if "input" in span.fields:
        entries = prompt_of(span)
        if (place := last_question(entries)) >= 0 and entries[place].text:
            return entries[place].text, []
    value = parsed(span, span.fields.get("raw_input"))
    if isinstance(value, dict):
        listed = value.get("args")
        unnamed = [*(listed if isinstance(listed, list) else ()), *value.values()]
        if isinstance(keywords := value.get("kwargs"), dict):
            unnamed += keywords.values()
    else:
        unnamed = [value]
    named = (_named(item, _QUESTION_KEYS, "user", 0) for item in (value, *unnamed) if not isinstance(item, str))
    texts = (_named(item, (), "user", 0) for item in unnamed if type(item) is str)
    return next(filter(None, named), None), list(filter(None, texts))


def stated_answer(span: Observation) -> str | None:
    if "output" in span.fields:
        return last_reply(reply_of(span))
    return _named(parse_payload(parsed(span, span.fields.get("raw_output"))), _ANSWER_KEYS, "assistant", 0)


def _named(value: Any, keys: tuple[str, ...], role: Role, depth: int) -> str | None:
    """The text of `role` in a function's arguments or return value."""
    if type(value) is str:
        return None if _OBJECT.match(value) or not value.strip() else clean(value)
    if depth > _MAX_DEPTH or not isinstance(value, (dict, list)):
        return None
    if isinstance(value, dict):
        for key in keys:
            if key in value and (text := _named(parse(value[key]), keys, role, depth + 1)):
                return text
    if isinstance(value, dict) or any(isinstance(item, (dict, list)) for item in value):
        # "tool" is the role of anything that names none, such as a list of documents.
        entries = read_entries(value, "tool")
        if role == "assistant":
            entries = entries[last_question(entries) + 1 :]
        return next((entry.text for entry in reversed(entries) if entry.role == role and entry.text), None)
    return None
