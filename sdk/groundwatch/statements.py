"""What an application states about a turn or a conversation, during it or long after.

Each function takes a `turn_id`, a `conversation_id` or, with neither, means the current turn. It returns the
statement's id, or None if nothing was sent. The same id counts once; by default, so does the same statement.
"""

import hashlib
import math
import re
from typing import Any

from opentelemetry.context import get_current
from opentelemetry.trace import SpanKind

from groundwatch import attributes as names
from groundwatch import state
from groundwatch.content import to_json
from groundwatch.nesting import capture_of, locate, step_of
from groundwatch.spans import Attributes, Event, OwnSpan, emit, new_context, put_labels

_TURN_ID = re.compile(r"[0-9a-f]{32}(?:[0-9a-f]{16})?")
_EVALUATION = {
    names.STATEMENT_NAME: names.EVALUATION_NAME,
    names.STATEMENT_VALUE: names.EVALUATION_VALUE,
    names.STATEMENT_LABEL: names.EVALUATION_LABEL,
    names.STATEMENT_COMMENT: names.EVALUATION_EXPLANATION,
}


def feedback(
    rating: float | bool,
    *,
    turn_id: str | None = None,
    conversation_id: object = None,
    comment: str | None = None,
    id: str | None = None,
) -> str | None:
    """A user's rating, from 0 (bad) to 1 (good). True and False are thumbs up and down."""
    return _send("rating", turn_id, conversation_id, id, rating, comment=comment)


def escalate(
    happened: bool = True,
    *,
    turn_id: str | None = None,
    conversation_id: object = None,
    comment: str | None = None,
    id: str | None = None,
) -> str | None:
    """A hand-over to a person, such as a ticket opened the next day."""
    return _send("escalation", turn_id, conversation_id, id, bool(happened), comment=comment)


def correct(
    happened: bool = True,
    *,
    turn_id: str | None = None,
    conversation_id: object = None,
    comment: str | None = None,
    id: str | None = None,
) -> str | None:
    """The turn's message corrected the assistant."""
    return _send("correction", turn_id, conversation_id, id, bool(happened), comment=comment)


def score(
    name: str,
    value: float | None = None,
    *,
    label: str | None = None,
    turn_id: str | None = None,
    conversation_id: object = None,
    comment: str | None = None,
    id: str | None = None,
) -> str | None:
    """A score from an evaluator of your own: a number, a label or both."""
    return _send("score", turn_id, conversation_id, id, value, name, label, comment)


def _send(
    kind: str,
    turn_id: str | None,
    conversation_id: object,
    statement_id: str | None,
    value: Any,
    name: str | None = None,
    label: str | None = None,
    comment: str | None = None,
) -> str | None:
    setup, context = state.setup, locate(get_current())
    capture = capture_of(context)
    if setup.sender is None and capture is None:
        return None
    if turn_id is None and conversation_id is None and (step := step_of(context)) and (turn := step._turn):
        turn_id, conversation_id = turn.id, turn.conversation_id
    turn_id = None if turn_id is None else str(turn_id).strip().lower()
    attributes: Attributes = {names.STATEMENT_KIND: kind}
    put_labels(
        attributes,
        (names.STATEMENT_TURN_ID, turn_id),
        (names.CONVERSATION_ID, conversation_id),
        (names.STATEMENT_NAME, name),
        (names.STATEMENT_LABEL, label),
        (names.STATEMENT_COMMENT, comment if setup.content else None),
    )
    if value is not None:
        attributes[names.STATEMENT_VALUE] = _number(value)
    if problem := _problem(attributes):
        state.warn(f"A statement ({kind}) was not sent: {problem}.")
        return None
    if statement_id is None:
        statement_id = hashlib.sha256(to_json([setup.service, attributes])).hexdigest()[:32]
    put_labels(attributes, (names.STATEMENT_ID, statement_id), (names.TRAFFIC, capture and capture.traffic))
    now = int(setup.clock())
    events: list[Event] = []
    if kind == "score":
        result = {theirs: attributes[ours] for ours, theirs in _EVALUATION.items() if ours in attributes}
        events.append((names.EVALUATION_EVENT, result, now))
    size = len(attributes.get(names.STATEMENT_COMMENT, ""))
    span = OwnSpan(
        names.STATEMENT_SPAN, new_context(None), None, SpanKind.INTERNAL, now, attributes, events=events, size=size
    )
    emit(span, capture)
    return statement_id


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _problem(attributes: Attributes) -> str | None:
    kind, value = attributes[names.STATEMENT_KIND], attributes.get(names.STATEMENT_VALUE)
    turn_id = attributes.get(names.STATEMENT_TURN_ID)
    if turn_id is None and not attributes.get(names.CONVERSATION_ID):
        return "outside a turn it needs a turn_id or a conversation_id"
    if turn_id is not None and not _TURN_ID.fullmatch(turn_id):
        return "turn_id must be a turn's `id` (48 hex digits) or a trace id (32)"
    if kind == "rating" and not (value is not None and 0 <= value <= 1):
        return "a rating runs from 0 to 1"
    if value is not None and not math.isfinite(value):
        return "its value must be a finite number"
    if kind == "score" and not attributes.get(names.STATEMENT_NAME):
        return "a score needs a name"
    if value is None and names.STATEMENT_LABEL not in attributes:
        return "a score needs a value or a label"
    return None
