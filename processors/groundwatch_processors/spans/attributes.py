"""Attributes into fields, by the dialects' tables. An attribute that no table names is never decoded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.dialects import DIALECTS
from groundwatch_processors.dialects.table import ANY_VALUE, Dialect
from groundwatch_processors.spans.observation import Kind

_HIDDEN = "__REDACTED__"  # what OpenInference writes in place of content
_LISTS = {prefix: field for dialect in DIALECTS for prefix, field in dialect.lists.items()}
_LIST_WRAPPERS = {"message", "message_content", "tool_call", "document"}
_MAX_LIST_PATH = 8
_KEYS_REMEMBERED, _MAX_KEY_CHARS = 8192, 200


@dataclass(frozen=True, eq=False)
class Mark:
    """An attribute's word on what its span is."""

    rank: int
    kind: Kind
    dialect: Dialect


class _Field(Struct):
    name: str
    rank: int


class _Marker(Struct):
    marks: Mapping[object, Mark]  # by the attribute's value

    def mark_for(self, value: object) -> Mark | None:
        return None if type(value) in (list, dict) else self.marks.get(value) or self.marks.get(ANY_VALUE)


class _Leaf(Struct):
    """A place in a list that is spelled out: `llm.input_messages.2.message.role` is "role" under ("input", 2)."""

    path: tuple[str | int, ...]
    name: str | int


class _Meanings(dict[str, _Field | _Marker | _Leaf | None]):
    """What each attribute key means. One that is in no table is worked out once."""

    def __missing__(self, key: str) -> _Leaf | None:
        meaning = _leaf(key)
        if len(self) < _KEYS_REMEMBERED and len(key) <= _MAX_KEY_CHARS:
            self[key] = meaning
        return meaning


def plain_value(value: AnyValue) -> Any:
    which = value.WhichOneof("value")
    if which == "array_value":
        return [item.string_value or plain_value(item) for item in value.array_value.values]
    if which == "kvlist_value":
        return plain_values(value.kvlist_value.values)
    return getattr(value, which) if which else None


def plain_values(attributes: Iterable[KeyValue]) -> dict[str, Any]:
    return {attribute.key: (holder := attribute.value).string_value or plain_value(holder) for attribute in attributes}


class AttributeReader:
    def __init__(self, settings: TraceSettings) -> None:
        self._meanings = _Meanings()
        self._add("own_conversation_id", settings.conversation_keys)
        self._add("own_user_id", settings.user_keys)
        for dialect in DIALECTS:
            for key, kinds in dialect.kinds.items():
                marks = {value: Mark(len(self._meanings), kind, dialect) for value, kind in kinds.items()}
                self._meanings[key] = _Marker(marks)
            for field, keys in dialect.fields.items():
                self._add(field, keys)

    def _add(self, field: str, keys: Iterable[str]) -> None:
        for key in keys:
            self._meanings.setdefault(key, _Field(field, len(self._meanings)))

    def read(self, attributes: Iterable[KeyValue]) -> tuple[dict[str, Any], tuple[Mark, ...]]:
        fields: dict[str, Any] = {}
        ranks: dict[str, int] = {}
        marks: list[Mark] = []
        trees: dict[Any, Any] = {}
        meanings = self._meanings
        for attribute in attributes:
            if (meaning := meanings[attribute.key]) is None:
                continue
            holder = attribute.value
            value: Any = holder.string_value or holder.int_value or plain_value(holder)
            if value is None or value == _HIDDEN:
                continue
            if type(meaning) is _Field:
                name = meaning.name
                if value != "" and (name not in ranks or ranks[name] >= meaning.rank):
                    fields[name], ranks[name] = value, meaning.rank
            elif type(meaning) is _Leaf:
                _plant(trees, meaning, value)
            elif type(meaning) is _Marker and (mark := meaning.mark_for(value)):
                marks.append(mark)
        for name, tree in trees.items():
            fields.setdefault(name, _as_lists(tree))
        return fields, tuple(marks)


def _leaf(key: str) -> _Leaf | None:
    for prefix, field in _LISTS.items():
        if key.startswith(prefix):
            words = [word for word in key[len(prefix) :].split(".", _MAX_LIST_PATH) if word not in _LIST_WRAPPERS]
            steps = [int(word) if word.isdecimal() and len(word) < 10 else word for word in words]
            return _Leaf((field, *steps[:-1]), steps[-1]) if steps and type(steps[0]) is int else None
    return None


def _plant(node: dict[Any, Any], leaf: _Leaf, value: Any) -> None:
    for step in leaf.path:
        if step not in node:
            node[step] = {}
        node = node[step]
        if type(node) is not dict:
            return
    node[leaf.name] = value


def _as_lists(node: dict[Any, Any]) -> Any:
    """The tree with a list in place of each node that has numbered children."""
    numbers = []
    for key, child in node.items():
        if type(child) is dict:
            node[key] = _as_lists(child)
        if type(key) is int:
            numbers.append(key)
    return [node[number] for number in sorted(numbers)] if numbers else node
