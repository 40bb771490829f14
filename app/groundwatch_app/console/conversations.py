"""One conversation, turn by turn, and making an eval case of a turn."""

from pathlib import Path
from typing import Annotated

from fastapi import HTTPException, Query, Response
from msgspec import Struct
from sqlalchemy import select

from groundwatch_app.console.routing import Done, Given, Routes, Word
from groundwatch_app.console.turns import Turn, shown
from groundwatch_app.console.visit import Reviewer, Viewer, Visit
from groundwatch_core.errors import InputError
from groundwatch_core.records import Statement
from groundwatch_core.settings import Settings
from groundwatch_core.store import schema
from groundwatch_core.store.reading import is_hex
from groundwatch_core.store.stored import StoredTurn

routes = Routes()
TURNS_A_PAGE = 25
_GONE = "Nothing is stored under that id. It may have been erased."


class Conversation(Struct):
    id: str
    service: str
    namesakes: list[str]  # other services that have a conversation with this id
    length: int
    skipped: int  # turns before the first one here
    turns: list[Turn]
    statements: list[Statement]
    sample_rate: float
    retention_days: float


class OfTurn(Given):
    turn: str


def eval_set(settings: Settings) -> Path:
    return settings.eval_set or settings.data / "sets" / "production.jsonl"


def place_of(turn: StoredTurn) -> str:
    return f"/conversations/{turn.conversation_id}?turn={turn.id}#turn-{turn.id}"


def stored_turn(visit: Visit, turn_id: str) -> StoredTurn:
    if (turn := visit.store.turns.get(turn_id)) is None:
        raise HTTPException(404, _GONE)
    return turn


@routes.view("/conversations/{conversation_id}", "conversation.html")
def conversation(
    visit: Viewer, conversation_id: str, turn: Word = "", service: Word = "", skip: Annotated[int, Query(ge=0)] = 0
) -> Conversation:
    """25 turns of one service's conversation, by its pseudonym: those after `skip`, or around `turn`. Audited."""
    store, turns, settings = visit.store, schema.turns.c, visit.settings
    services: dict[str, str] = {}  # by turn
    if is_hex(conversation_id):
        in_order = select(turns.id, turns.service).filter_by(conversation_id=conversation_id)
        with store.database.read() as connection:
            services.update(connection.execute(in_order.order_by(turns.time, turns.id)).all())
    service = services.get(turn) or service or min(services.values(), default="")
    ids = [turn_id for turn_id, name in services.items() if name == service]
    if turn in ids:
        skip = ids.index(turn) // TURNS_A_PAGE * TURNS_A_PAGE
    found = list(store.turns.find(turns.id.in_(ids[skip : skip + TURNS_A_PAGE]), traffic=None))
    if not found:
        raise HTTPException(404, _GONE)
    here = {each.id for each in found}
    about = store.statements.about([each.trace_id for each in found], conversation_id)
    statements = [statement for statement in about if statement.turn_id in here]
    if commented := [statement.turn_id for statement in statements if statement.comment]:
        visit.audit("read comments", conversation=conversation_id, turns=commented)
    read = shown(visit, "read conversation", found, conversation=conversation_id)
    namesakes = sorted(set(services.values()) - {service})
    kept = settings.sample_rate, settings.retention_days
    return Conversation(conversation_id, service, namesakes, len(ids), skip, read, statements, *kept)


@routes.router.get("/turns/{turn_id}", include_in_schema=False)
def turn_page(visit: Viewer, turn_id: str) -> Response:
    return visit.go_to(place_of(stored_turn(visit, turn_id)))


@routes.action("/cases")
def add_case(visit: Reviewer, given: OfTurn) -> Done:
    """Add a stored turn to the console's eval set, unless the set has one like it. Audited."""
    from groundwatch_evals.cases.harvest import add_turn

    turn, path = stored_turn(visit, given.turn), eval_set(visit.settings)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        case = add_turn(visit.store, turn.id, path, actor=visit.user.name)
    except OSError as error:
        raise InputError(
            f"cannot write {path} ({error.strerror}): point eval_set at a place that we can write"
        ) from None
    message = f"Added to {path.name} as the case {case.id}." if case else f"{path.name} has a case like this already."
    return Done(message, place_of(turn))
