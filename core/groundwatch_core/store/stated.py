"""Which turn a statement is about. It is worked out on reading, since either may be stored first."""

from sqlalchemy import ColumnElement, Connection, ScalarSelect, case, func, select

from groundwatch_core.store import schema

_said, _turns = schema.statements.c, schema.turns.c
OVERRIDING = ("correction", "escalation", "rating")


def _turn_of(group: ColumnElement[bool]) -> ColumnElement[str]:
    """The group's last turn that began before the statement, else its first."""

    def first(*conditions: ColumnElement[bool], order: ColumnElement[float]) -> ScalarSelect[str]:
        query = select(_turns.id).where(group, *conditions).order_by(order).limit(1)
        return query.correlate(schema.statements).scalar_subquery()

    return func.coalesce(first(_turns.time <= _said.time, order=_turns.time.desc()), first(order=_turns.time))


TARGET = case(
    (_said.turn_id.is_not(None), _said.turn_id),
    (_said.trace_id.is_not(None), _turn_of(_turns.trace_id == _said.trace_id)),
    # Two services may use one id. A statement need not name its service, and may come from a third.
    else_=func.coalesce(
        _turn_of((_turns.conversation_id == _said.conversation_id) & (_turns.service == _said.service)),
        _turn_of(_turns.conversation_id == _said.conversation_id),
    ),
)


def stated_values(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, dict[str, float]]:
    """For each kind that overrides a verdict, the latest value stated for each turn."""
    query = select(_said.kind, TARGET, _said.value).where(_said.kind.in_(OVERRIDING), *conditions)
    found: dict[str, dict[str, float]] = {kind: {} for kind in OVERRIDING}
    for kind, turn_id, value in connection.execute(query.order_by(_said.time, _said.stored_at)):
        if turn_id is not None and value is not None:
            found[kind][turn_id] = value
    return found
