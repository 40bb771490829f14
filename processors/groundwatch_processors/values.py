"""Values from outside, made safe to encode and store."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

import msgspec

from groundwatch_core.text import clean

MAX_DEPTH = 32
MAX_LABEL_CHARS = 1024
_MAX_REPR_CHARS = 100_000
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[.,\s']\d{3}){1,2}")
_decode = msgspec.json.Decoder().decode


def parse(value: Any) -> Any:
    """The object, array or string that JSON text holds. Anything else comes back as it is."""
    if type(value) is not str or not value.lstrip().startswith(("{", "[", '"')):
        return value
    try:
        return _decode(value)
    except (ValueError, RecursionError):
        pass
    try:
        # Python and JavaScript write NaN and lone surrogates, which the fast parser refuses.
        return json.loads(value, strict=False)
    except (ValueError, RecursionError):
        return value


def parse_payload(value: Any) -> Any:
    """`parse` for a tool's arguments or result, which may be JSON inside JSON, or Python's `str` of a dict."""
    value = parse(parse(value))
    if type(value) is not str:
        return value
    if value in ("true", "false"):
        return value == "true"
    return python_literal(value) if value.startswith(("{'", "[{'", "['")) else value


def python_literal(text: str) -> Any:
    """The value that Python's `repr` wrote, or the text as it is."""
    if len(text) > _MAX_REPR_CHARS:
        return text
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def storable(value: Any, depth: int = 0) -> Any:
    """A copy that JSON, MessagePack and both databases accept."""
    if isinstance(value, str):
        return clean(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        if -(2**63) <= value < 2**63:
            return value
        return str(value) if value.bit_length() < 10_000 else "(a very long number)"
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if depth >= MAX_DEPTH:
        return "(nested too deeply)"
    if isinstance(value, (list, tuple)):
        return [storable(item, depth + 1) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {clean(str(key)): storable(item, depth + 1) for key, item in value.items()}
    return f"({len(value)} bytes)" if isinstance(value, bytes) else clean(str(value))


def as_text(value: Any) -> str:
    """A storable value as text: itself, or its JSON."""
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def label(value: Any) -> str | None:
    """An id, a name or a version."""
    if type(value) is str:
        return clean(value[:MAX_LABEL_CHARS]).strip() or None
    return None if value is None or type(value) not in (int, float) else str(storable(value))[:MAX_LABEL_CHARS]


def count(value: Any) -> int | None:
    """A count of tokens or rows. One that cannot be true is unknown."""
    if type(value) is str:
        # A count is whole, so "1.200" and "1,200" both group thousands.
        try:
            value = float(re.sub(r"\D", "", value) if _GROUPED.fullmatch(value) else value.replace(",", "."))
        except ValueError:
            return None
    return int(value) if value is not None and type(value) in (int, float) and 0 <= value < 10**9 else None


def first(fields: Mapping[str, Any], *names: str) -> Any:
    """The first of the named fields that has a value."""
    for name in names:
        if name in fields and (value := fields[name]) is not None:
            return value
    return None
