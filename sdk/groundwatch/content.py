"""An application's values as JSON, whatever they hold and however large they are."""

import json
from collections.abc import Mapping, Set
from itertools import islice
from typing import Any

import orjson

LABEL_LIMIT = 4096
_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
_SHORTEST_CUT = 32  # leaves roles and part types whole


def field(item: Any, name: str) -> Any:
    """Clients hand out objects and people write dicts: read either."""
    return item.get(name) if isinstance(item, dict) else getattr(item, name, None)


def to_json(value: object) -> bytes:
    """Raises if the value holds itself."""
    try:
        # A copy, since orjson's result keeps its whole buffer: 4 KiB at least, and up to ten times the text.
        return memoryview(orjson.dumps(value, _plain, _OPTIONS)).tobytes()
    except TypeError:  # orjson refuses lone surrogates and integers past 64 bits
        return json.dumps(value, default=_plain, ensure_ascii=False, skipkeys=True).encode(errors="replace")


def to_text(value: object, limit: int = LABEL_LIMIT) -> str:
    text = str(value)[:limit]
    return text if text.isascii() else text.encode(errors="replace").decode()  # protobuf refuses lone surrogates


def is_data_frame(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_dict")


def _plain(value: Any) -> object:
    if isinstance(value, type):
        return value.__name__
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    if is_data_frame(value):  # its text shows only the first and last rows
        return value.to_dict("records")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | tuple):
        return list(value)
    if isinstance(value, bytes | bytearray):
        return f"<{len(value)} bytes>"
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def cut_json(encoded: bytes, limit: int) -> bytes | None:
    """Shorten the longest texts and then, if need be, the longest lists, until the JSON fits. None if it cannot."""
    value = json.loads(encoded)
    characters, items = (min(longest, limit) for longest in _longest(value))
    while True:
        if characters > _SHORTEST_CUT:
            characters = max(characters * 2 // 3, _SHORTEST_CUT)
        elif not (items := items * 2 // 3):
            return None
        value = _clip(value, characters, items)
        if len(encoded := to_json(value)) <= limit:
            return encoded


def _clip(value: Any, characters: int, items: int) -> Any:
    if isinstance(value, str):
        return value[: max(characters, _SHORTEST_CUT)]
    if isinstance(value, list):
        # Both ends matter: the best documents come first, and the question comes last.
        kept = value if len(value) <= items else value[: items // 2] + value[items // 2 - items :]
        return [_clip(item, characters, items) for item in kept]
    if isinstance(value, dict):
        return {key: _clip(item, characters, items) for key, item in islice(value.items(), max(items, _SHORTEST_CUT))}
    return value


def _longest(value: Any) -> tuple[int, int]:
    """The lengths of the longest text and of the longest list or object."""
    characters, items, pending = 0, 1, [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            characters = max(characters, len(value))
        elif isinstance(value, list | dict):
            items = max(items, len(value))
            pending += value.values() if isinstance(value, dict) else value
    return characters, items
