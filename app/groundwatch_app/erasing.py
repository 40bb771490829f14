"""Erasing a person from every place that holds their text."""

import time
from typing import NamedTuple

from groundwatch_core.errors import InputError
from groundwatch_core.settings import Settings
from groundwatch_core.store import Store
from groundwatch_evals.cases.erasure import erase_cases


class Erased(NamedTuple):
    summary: str
    unreachable: list[str]  # eval sets that have moved since cases were added to them


def erase(
    store: Store,
    settings: Settings,
    *,
    user: str | None,
    conversation: str | None,
    service: str | None,
    actor: str | None = None,
) -> Erased:
    """Erase by the id that the application sent. It is safe to repeat."""
    if bool(user) == bool(conversation):
        raise InputError("give either a user's id or a conversation's id")
    gone = store.forgetting.erase(
        user=user, conversation=conversation, service=service or None, now=time.time(), actor=actor
    )
    evals = erase_cases(store, settings, users=gone.users, conversations=gone.conversations, service=gone.service)
    store.forgetting.scrub()
    where = f" from {gone.service}" if gone.service else ""
    summary = f"Erased {gone.turns:,} turns, {evals.cases:,} eval cases and {evals.trials:,} eval results{where}."
    if not gone.turns:
        summary += " No stored turn had that id; any that is still on its way will be refused."
    if gone.elsewhere:
        summary += f" The same id is still stored for: {', '.join(gone.elsewhere)}."
    return Erased(summary, evals.unreachable)
