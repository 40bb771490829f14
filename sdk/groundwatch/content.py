"""An application's values as JSON, whatever they hold and however large they are."""

import json
from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Set
from itertools import islice
from typing import Any

import orjson

LABEL_LIMIT = 4096
_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
_SHORTEST_CUT = 32  # bytes; leaves roles and part types whole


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
    sizes, items = _measure(value)

    def size_with(most: int) -> int:
        return len(encoded) - sum((size - most) * count for size, count in sizes.items() if size > most)

    longest = max(bisect(range(limit), limit, key=size_with) - 1, _SHORTEST_CUT)
    size = size_with(longest)
    while size <= limit or (items := min(items - 1, max(items * limit * 9 // (size * 10), 1))):
        value = _clip(value, longest, items)
        if (size := len(cut := to_json(value))) <= limit:
            return cut
    return None


def _clip(value: Any, longest: int, items: int) -> Any:
    if isinstance(value, str):
        return value.encode()[:longest].decode(errors="ignore")
    if isinstance(value, list):
        # Both ends matter: the best documents come first, and the question comes last.
        kept = value if len(value) <= items else value[: items // 2] + value[items // 2 - items :]
        return [_clip(item, longest, items) for item in kept]
    if isinstance(value, dict):
        return {key: _clip(item, longest, items) for key, item in islice(value.items(), max(items, _SHORTEST_CUT))}
    return value


def _measure(value: Any) -> tuple[Counter[int], int]:
    """How many texts have each size in bytes, and the length of the longest list or object."""
    sizes, items, parts = [], 1, [value]
    for part in parts:  # which grows
        if isinstance(part, str):
            sizes.append(len(part.encode()))
        elif isinstance(part, (list, dict)):
            items = max(items, len(part))
            parts += part.values() if isinstance(part, dict) else part
    return Counter(sizes), items
