"""Deleting: text when it is old, and everything about a user or a conversation on request."""

import math
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, literal_column, select, true, union, update

from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.keys import Keys
from groundwatch_core.store import schema
from groundwatch_core.store.admission import chunks, erasure_mark
from groundwatch_core.store.audit import record_audit
from groundwatch_core.store.columns import Hex
from groundwatch_core.store.database import Database
from groundwatch_core.store.stated import TARGET
from groundwatch_core.store.verdicts import touch_hours

USER, CONVERSATION = "user", "conversation"
_EXPIRY_BATCH = 5000


class Erasure(NamedTuple):
    turns: int
    users: set[str]  # pseudonyms
    conversations: set[str]
    service: str | None  # None if no service was named, and none had the id
    elsewhere: list[str]  # the other services that have the id


def aliases(pseudonyms: Collection[str], service: str) -> list[str]:
    """The names under which an erasure may refuse them: in every service, and in this one.

    The empty service is for statements that name none.
    """
    return [*pseudonyms, *(_in_service(pseudonym, service) for pseudonym in pseudonyms)]


def _in_service(pseudonym: str, service: str | None) -> str:
    return pseudonym if service is None else f"{pseudonym}/{service}"


class Forgetting:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._keys = keys
        self._unscrubbed = True  # the last process may have died between deleting and scrubbing

    def expire(self, before: float) -> int:
        """Delete the text that was stored before a moment, in short transactions. Return how many rows held some."""
        said = schema.statements.c
        old_comments = select(said.id).where(said.comment.is_not(None), said.stored_at < before)
        deletions = [
            *(
                delete(table).where(
                    # The order keeps PostgreSQL on the index when its statistics still count the deleted rows.
                    table.c.id.in_(
                        select(table.c.id)
                        .where(table.c.stored_at < before)
                        .order_by(table.c.stored_at)
                        .limit(_EXPIRY_BATCH)
                    )
                )
                for table in (schema.texts, schema.tool_arguments)
            ),
            update(schema.statements).where(said.id.in_(old_comments.limit(_EXPIRY_BATCH))).values(comment=None),
            # A reviewer's reason may quote the conversation.
            update(schema.labels).where(schema.labels.c.time < before, schema.labels.c.reason != "").values(reason=""),
        ]
        expired = 0
        for deletion in deletions:
            count = _EXPIRY_BATCH
            while count >= _EXPIRY_BATCH:
                with self._database.write() as connection:
                    count = connection.execute(deletion).rowcount
                expired += count
        # PostgreSQL's autovacuum does this by itself.
        if self._database.embedded and (expired or self._unscrubbed):
            self._unscrubbed = not self._database.scrub()
        return expired

    def erase(
        self,
        *,
        user: str | None = None,
        conversation: str | None = None,
        service: str | None = None,
        now: float,
        actor: str | None = None,
    ) -> Erasure:
        """Erase by real id, in one service. The conversations stay refused for good; a user may start new ones."""
        users = set(self._keys.identifiers(USER, user)) if user else set()
        conversations = set(self._keys.identifiers(CONVERSATION, conversation)) if conversation else set()
        with self._database.write(alone=True) as connection:
            found = _conversations_by_service(connection, users, conversations)
            service = _choose(service, found.keys())
            conversations |= found.get(service or "", set())
            ids, traces = self._delete(connection, conversations, service)
            scoped = {_in_service(name, scope) for name in conversations for scope in (service, service and "")}
            since_now = dict.fromkeys((_in_service(name, service) for name in users), now)
            self._refuse(connection, since_now | dict.fromkeys(scoped | ids | traces, math.inf))
            details = {"subject": USER if user else CONVERSATION, "service": service, "turns": len(ids)}
            record_audit(connection, actor, "erase", details)
        return Erasure(len(ids), users, conversations, service, sorted(found.keys() - {service}))

    def _delete(
        self, connection: Connection, conversations: set[str], service: str | None
    ) -> tuple[set[str], set[str]]:
        """Return the ids of the turns that went, and of the traces that have no turn left."""
        turns, verdicts, said = schema.turns.c, schema.verdicts.c, schema.statements.c

        def of_service(table: Table) -> ColumnElement[bool]:
            return true() if service is None else table.c.service == service

        ids: set[str] = set()
        other = schema.turns.alias()
        about_another_service = exists().where(other.c.id == TARGET, other.c.service != service)
        for some in chunks(conversations):
            theirs = delete(schema.verdicts).where(verdicts.conversation_id.in_(some), of_service(schema.verdicts))
            scored = connection.execute(theirs.returning(verdicts.id, verdicts.service, verdicts.observed)).all()
            touch_hours(self._database, connection, ((row.service, row.observed) for row in scored), onward=True)
            ids.update(row.id for row in scored)
            recorded = select(turns.id).where(turns.conversation_id.in_(some), of_service(schema.turns))
            ids.update(connection.scalars(recorded))
            connection.execute(delete(schema.statements).where(said.conversation_id.in_(some), ~about_another_service))
            counted = schema.conversations
            connection.execute(delete(counted).where(counted.c.id.in_(some), of_service(counted)))
        traces = {turn_id[:32] for turn_id in ids}
        for some in chunks(ids):
            about = said.trace_id.in_({turn_id[:32] for turn_id in some}) & TARGET.in_(some)
            connection.execute(delete(schema.statements).where(about))
            connection.execute(delete(schema.turns).where(turns.id.in_(some)))
        for some in chunks(traces):  # a batch job's trace may hold other people's turns too
            traces.difference_update(connection.scalars(select(turns.trace_id).where(turns.trace_id.in_(some))))
        return ids, traces

    def scrub(self) -> None:
        """Finish an erasure by clearing its bytes out of the files."""
        tables = (schema.turns, schema.texts, schema.tool_arguments, schema.verdicts, schema.statements, schema.labels)
        if not self._database.scrub(*tables, schema.review_queue, rebuild=True):
            raise UnavailableError(
                "the rows are erased, but a long read keeps copies in the journal: erase again when it has ended"
            )

    def _refuse(self, connection: Connection, until: dict[str, float]) -> None:
        if until:
            insert = self._database.insert(schema.erasures)
            connection.execute(
                insert.on_conflict_do_update(index_elements=["mark"], set_={"until": insert.excluded.until}),
                [{"mark": erasure_mark(name), "until": moment} for name, moment in until.items()],
            )


def _conversations_by_service(connection: Connection, users: set[str], conversations: set[str]) -> dict[str, set[str]]:
    # Both tables, since scoring may be ahead of recording, or behind it.
    people = (schema.turns, schema.turns.c.user_id), (schema.verdicts, literal_column(schema.PERSON, Hex))
    queries = (
        select(table.c.service, table.c.conversation_id).where(
            person.in_(users) if users else table.c.conversation_id.in_(conversations)
        )
        for table, person in people
    )
    found: dict[str, set[str]] = {}
    for service, conversation in connection.execute(union(*queries)):
        found.setdefault(service, set()).add(conversation)
    return found


def _choose(service: str | None, holders: Collection[str]) -> str | None:
    """Two services may well number their users alike, so the same id need not be the same person."""
    if service is None and len(holders) > 1:
        raise InputError(
            f"nothing was erased, since several services have that id: {', '.join(sorted(holders))}. "
            "Name the service; if it is the same person in each, erase once for each"
        )
    return service or next(iter(holders), None)
