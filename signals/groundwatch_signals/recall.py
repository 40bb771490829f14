"""The previous turn, for traces that carry no message history."""

from collections import OrderedDict
from typing import NamedTuple

from msgspec import structs

from groundwatch_core.records import Message, Turn

MOST_CONVERSATIONS = 20_000
# A quiet service remembers for days. A busy one holds the conversations that are under way.
_LASTING_CONVERSATIONS, _IDLE_SECONDS = 5000, 600
_CHARS = 1000


class _Previous(NamedTuple):
    time: float
    messages: list[Message]


class Recall:
    """It lives in memory alone, so after a restart a conversation's next `correction` is unknown."""

    def __init__(self) -> None:
        self._previous: OrderedDict[tuple[str, str], _Previous] = OrderedDict()

    def with_history(self, turn: Turn) -> Turn:
        """Remember the turn, and return it with the one before it as history if it has none."""
        if turn.conversation_id is None:
            return turn
        key = (turn.service, turn.conversation_id)
        previous = self._previous.get(key)
        if previous and previous.time >= turn.time:  # sent again, or out of order
            return turn
        messages = [Message("user", turn.question[:_CHARS])] if turn.question else []
        if answer := turn.answer:
            # An offer of a hand-over, which the user may accept next, comes at the end.
            half = _CHARS // 2
            messages.append(
                Message("assistant", answer if len(answer) <= _CHARS else f"{answer[:half]} {answer[-half:]}")
            )
        self._previous[key] = _Previous(turn.time, messages)
        self._previous.move_to_end(key)
        while self._holds_too_many(turn.time):
            self._previous.popitem(last=False)
        return structs.replace(turn, history=previous.messages) if previous and not turn.history else turn

    def _holds_too_many(self, now: float) -> bool:
        if (held := len(self._previous)) <= _LASTING_CONVERSATIONS:
            return False
        return held > MOST_CONVERSATIONS or next(iter(self._previous.values())).time < now - _IDLE_SECONDS

    def forget(self) -> None:
        self._previous.clear()
