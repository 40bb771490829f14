"""A span or a log record, in our own names."""

from collections.abc import Hashable
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct

from groundwatch_processors.chat import Entry

# "turn" is the SDK's turn span, "agent" a declared agent or workflow, "chain" any other step of a framework.
# "plain" spans are not about GenAI: they only link the others and lend them labels.
Kind = Literal["turn", "agent", "chain", "model", "embedding", "tool", "retrieval", "statement", "plain"]
WRAPPERS = frozenset({"turn", "agent", "chain"})
in_order = attrgetter("start", "span_id")  # a key for sorting observations


class Event(Struct, gc=False):
    name: str
    time: float
    values: dict[str, Any]


class Observation(Struct, gc=False):
    span_id: bytes
    parent_id: bytes
    name: str
    start: float
    end: float
    scope: str
    resource: dict[str, Any]
    fields: dict[str, Any]  # see dialects.table.Field
    size: int
    kind: Kind = "plain"
    dialect: str | None = None
    events: dict[Hashable, Event] | None = None
    error: str | None = None
    remote_parent: bool | None = None  # None if the exporter does not say
    logged: bool = False  # it came as log records, whose span is `parent_id`
    cut: bool = False
    arrival: float = 0.0
    offset: int = 0
    prompt: list[Entry] | None = None  # these two are parsed at first use
    reply: list[Entry] | None = None

    def events_named(self, name: str) -> list[Event]:
        return [event for event in self.events.values() if event.name == name] if self.events else []
