"""Who and what a turn belongs to, with nothing personal left in it."""

import logging
from collections.abc import Callable

from msgspec import structs

from groundwatch_core.health import STAGE_ERRORS
from groundwatch_core.keys import Keys
from groundwatch_core.records import Header, Statement, Turn
from groundwatch_core.settings import Settings
from groundwatch_core.store.forgetting import CONVERSATION, USER, aliases
from groundwatch_core.store.schema import LABELS
from groundwatch_core.store.statements import Stated
from groundwatch_processors.privacy import Pseudonymiser

log = logging.getLogger(__name__)


class Identities:
    def __init__(self, keys: Keys, pseudonymiser: Pseudonymiser, settings: Settings) -> None:
        self._keys = keys
        self._pseudonymiser = pseudonymiser
        self._max_backdating = settings.max_backdating

    def header(self, turn: Turn) -> Header:
        conversations = self._keys.identifiers(CONVERSATION, turn.conversation_key)
        users = self._keys.identifiers(USER, turn.user_id) if turn.user_id else []
        labels = {name: self._label(getattr(turn, name)) for name in LABELS}
        service = labels.pop("service") or "unknown"
        return Header(
            id=turn.id,
            trace_id=turn.trace_id,
            time=turn.time,
            observed=self._clamped(turn),
            duration=turn.duration,
            anchored=turn.anchored,
            traffic=turn.traffic,
            conversation_id=conversations[0],
            user_id=users[0] if users else None,
            aliases=aliases(conversations + users, service),
            service=service,
            **labels,
        )

    def stated(self, statement: Statement) -> Stated:
        key = statement.conversation_id
        conversations = self._keys.identifiers(CONVERSATION, key) if key else []
        safe = structs.replace(
            statement,
            id=self._keys.stable_identifier("statement", f"{statement.service}\0{statement.kind}\0{statement.id}"),
            service=self._label(statement.service) or "unknown",
            conversation_id=conversations[0] if conversations else None,
            name=self._label(statement.name),
            label=self._label(self._text(statement.label)),
            comment=self._text(statement.comment),
        )
        return Stated(safe, aliases(conversations, "" if safe.service == "unknown" else safe.service))

    def _label(self, text: str | None) -> str | None:
        return _or_dropped(self._pseudonymiser.label, text)

    def _text(self, text: str | None) -> str | None:
        return _or_dropped(lambda raw: self._pseudonymiser.redact(raw).text, text)

    def _clamped(self, turn: Turn) -> float:
        """A wrong clock must not hide live turns from the detector."""
        if turn.arrival is None:
            return turn.time
        return min(max(turn.time, turn.arrival - self._max_backdating), turn.arrival)


def _or_dropped(pseudonymise: Callable[[str], str], text: str | None) -> str | None:
    try:
        return pseudonymise(text) if text else None
    except Exception as error:
        STAGE_ERRORS.labels("pseudonymiser").inc()
        log.error("pseudonymising failed with %s, so a label or comment is dropped", type(error).__name__)
        return None
