"""Reading stored turns, joined with their verdicts and their text."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, select

from groundwatch_core.records import Claim, Step, ToolCall
from groundwatch_core.store import schema
from groundwatch_core.store.database import Database
from groundwatch_core.store.stated import stated_values
from groundwatch_core.store.stored import Context, Outline, StoredTurn, TextState, moved

_turns, _verdicts, _texts, _said = schema.turns.c, schema.verdicts.c, schema.texts.c, schema.statements.c
_OF_TURN = [name for name in StoredTurn.__struct_fields__ if name in _turns]
_OF_VERDICT = [name for name in StoredTurn.__struct_fields__ if name in _verdicts and name not in _turns]
_COLUMNS = [*_turns[*_OF_TURN], *_verdicts[*_OF_VERDICT], _texts.stored_at]
_TEXT_COLUMNS = [_texts.question, _texts.answer, _texts.context, schema.tool_arguments.c.arguments]
_PAGE = 1000


class TurnReader:
    """Whoever shows or exports the text that these return must audit it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def find(
        self,
        *conditions: ColumnElement[bool],
        start: float | None = None,
        end: float | None = None,
        service: str | None = None,
        traffic: str | None = "live",
        only_text: bool = False,
        with_text: bool = True,
        order: Literal["oldest", "newest"] | ColumnElement[Any] = "oldest",
        limit: int | None = None,
    ) -> Iterator[StoredTurn]:
        """Turns that began in [start, end). `conditions` may name columns of `turns`, `verdicts` and `texts`."""
        joined = schema.turns.outerjoin(schema.verdicts, _verdicts.id == _turns.id)
        joined = joined.join(schema.texts, isouter=not only_text)
        query = select(*_COLUMNS, *(_TEXT_COLUMNS if with_text else [])).where(*conditions).limit(limit)
        query = query.select_from(joined.outerjoin(schema.tool_arguments) if with_text else joined)
        if start is not None:
            query = query.where(_turns.time >= start)
        if end is not None:
            query = query.where(_turns.time < end)
        if service is not None:
            query = query.where(_turns.service == service)
        if traffic is not None:
            query = query.where(_turns.traffic == traffic)
        if isinstance(order, str):
            keys = (_turns.time, _turns.id)
            query = query.order_by(*(key if order == "oldest" else key.desc() for key in keys))
        else:
            query = query.order_by(order)
        with self._database.read() as connection:
            any_stated = connection.scalar(select(_said.kind).limit(1)) is not None
            for rows in connection.execute(query.execution_options(yield_per=_PAGE)).partitions():
                page = [_stored(row) for row in rows]
                if any_stated:
                    _apply_statements(connection, page)
                yield from page

    def get(self, turn_id: str) -> StoredTurn | None:
        found = list(self.find(_turns.id == turn_id, traffic=None)) if is_hex(turn_id) else []
        return found[0] if found else None

    def conversation(self, conversation_id: str) -> list[StoredTurn]:
        """The turns of a conversation, by its pseudonym."""
        if not is_hex(conversation_id):
            return []
        return list(self.find(_turns.conversation_id == conversation_id, traffic=None))


def is_hex(text: str) -> bool:
    """Whether `text` can be compared with an id column."""
    return bool(text) and len(text) % 2 == 0 and not text.lower().strip("0123456789abcdef")


def _stored(row: Row[Any]) -> StoredTurn:
    fields = dict(zip(row._fields, row, strict=True))
    outline = fields["outline"] = msgspec.convert(fields["outline"], Outline)
    fields["steps"] = [Step(*step) for step in outline.steps]
    fields["text_state"] = _text_state(fields["sampled"], outline, kept=fields.pop("stored_at") is not None)
    claims = [Claim(*claim) for claim in fields["claims"] or ()]
    arguments = fields.pop("arguments", None) or [None] * len(outline.tools)
    if (packed := fields.pop("context", None)) is not None:
        context = msgspec.convert(packed, Context)
        fields.update(evidence=context.evidence, tools=context.tools, error=context.error)
        for claim in claims:
            _move(claim, context)
    else:
        fields["tools"] = [
            ToolCall(name, given, outcome=outcome, hands_over=hands_over)
            for (name, outcome, hands_over), given in zip(outline.tools, arguments, strict=True)
        ]
    judged = fields["grounding_state"] == "judged"
    fields["claims"] = claims if judged or fields["grounding_state"] == "no_claims" else None
    fields["groundedness"] = sum(claim.supported for claim in claims) / len(claims) if judged else None
    return StoredTurn(**fields)


def _text_state(sampled: bool, outline: Outline, *, kept: bool) -> TextState:
    if not sampled:
        return "not_sampled"
    return "kept" if kept else "dropped" if outline.text_dropped else "expired"


def _move(claim: Claim, context: Context) -> None:
    claim.start = moved(claim.start, context.answer_edits, is_end=False)
    claim.end = moved(claim.end, context.answer_edits, is_end=True)
    if claim.source is not None and claim.source_start is not None and claim.source_end is not None:
        edits = context.evidence_edits[claim.source] if claim.source < len(context.evidence_edits) else []
        claim.source_start = moved(claim.source_start, edits, is_end=False)
        claim.source_end = moved(claim.source_end, edits, is_end=True)


def _apply_statements(connection: Connection, page: Sequence[StoredTurn]) -> None:
    stated = stated_values(
        connection,
        _said.trace_id.in_({turn.trace_id for turn in page})
        | _said.conversation_id.in_({turn.conversation_id for turn in page}),
    )
    for turn in page:
        for kind, by_turn in stated.items():
            if turn.id in by_turn:
                setattr(turn, kind, by_turn[turn.id] if kind == "rating" else bool(by_turn[turn.id]))
