"""Deleting: text when it is old, and everything about a user or a conversation on request."""

import math
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from groundwatch_core.errors import UnavailableError
from groundwatch_core.keys import Keys
from groundwatch_core.store import schema
from groundwatch_core.store.admission import chunks, erasure_mark
from groundwatch_core.store.audit import record_audit
from groundwatch_core.store.database import Database
from groundwatch_core.store.stated import TARGET
from groundwatch_core.store.verdicts import touch_hours

USER, CONVERSATION = "user", "conversation"
_EXPIRY_BATCH = 5000


class Erasure(NamedTuple):
    turns: int
    users: set[str]  # pseudonyms
    conversations: set[str]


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
        self, *, user: str | None = None, conversation: str | None = None, now: float, actor: str | None = None
    ) -> Erasure:
        """Erase by real id. The conversations stay refused for good; a user may start new ones."""
        users = set(self._keys.identifiers(USER, user)) if user else set()
        conversations = set(self._keys.identifiers(CONVERSATION, conversation)) if conversation else set()
        turns, verdicts, said = schema.turns.c, schema.verdicts.c, schema.statements.c
        with self._database.write(alone=True) as connection:
            conversations.update(connection.scalars(select(turns.conversation_id).where(turns.user_id.in_(users))))
            # Scoring may be ahead of recording, and verdicts have no index by person.
            theirs = verdicts.user_id.in_(users) | verdicts.conversation_id.in_(conversations)
            scored = connection.execute(
                delete(schema.verdicts)
                .where(theirs)
                .returning(verdicts.id, verdicts.conversation_id, verdicts.service, verdicts.observed)
            ).all()
            touch_hours(self._database, connection, ((row.service, row.observed) for row in scored), onward=True)
            conversations.update(row.conversation_id for row in scored)
            ids = {row.id for row in scored}
            traces: set[str] = set()
            for some in chunks(conversations):
                rows = connection.execute(select(turns.id, turns.trace_id).where(turns.conversation_id.in_(some))).all()
                ids.update(row.id for row in rows)
                traces.update(row.trace_id for row in rows)
                connection.execute(delete(schema.statements).where(said.conversation_id.in_(some)))
                connection.execute(delete(schema.conversations).where(schema.conversations.c.id.in_(some)))
            for some in chunks(ids):
                about = said.trace_id.in_({turn_id[:32] for turn_id in some}) & TARGET.in_(some)
                connection.execute(delete(schema.statements).where(about))
                connection.execute(delete(schema.turns).where(turns.id.in_(some)))
            for some in chunks(traces):  # a batch job's trace may hold other people's turns too
                traces.difference_update(connection.scalars(select(turns.trace_id).where(turns.trace_id.in_(some))))
            self._refuse(connection, dict.fromkeys(users, now) | dict.fromkeys(conversations | ids | traces, math.inf))
            record_audit(connection, actor, "erase", {"subject": USER if user else CONVERSATION, "turns": len(ids)})
        return Erasure(len(ids), users, conversations)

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
