"""The messages in one row of a conversation log."""

import re
from typing import Any

from msgspec import Struct

from groundwatch_core.errors import InputError
from groundwatch_core.times import DateOrder, parse_time
from groundwatch_processors.chat import Entry, read_entries, role_of
from groundwatch_processors.messages import read_sources, row_entries
from groundwatch_processors.values import first, parse_payload

LABELS = ("user_id", "request_model", "response_model", "prompt_version", "retriever_version", "segment")
_KEPT = (*LABELS, "input_tokens", "output_tokens")
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d")


class Line(Struct, gc=False):
    """One message, with what its row says beside it."""

    entry: Entry
    time: float | None
    fields: dict[str, Any]
    fallback: float = 0.0  # its time if the conversation has none
    opens: bool = False  # it begins a turn, even if it is not the user's


def lines_of(row: dict[str, Any], order: DateOrder) -> list[Line]:
    time = _time(row, order)
    one_message = row.get("messages") is None and ("content" in row or "tool_calls" in row) and "role" in row
    if one_message and role_of(row["role"]) is None:
        raise InputError(f"`role` is {row['role']!r:.30}, but must be system, user, assistant or tool")
    messages = parse_payload(row.get("messages"))
    entries = read_entries(row, "user") if one_message else row_entries(row | {"messages": messages})
    if not entries or (one_message and entries[0].role == "user" and row.get("content") is None):
        raise InputError("the row has no question, answer or text")
    labels = {name: row[name] for name in LABELS if row.get(name) is not None}
    lines = [Line(entry, time, labels) for entry in entries]
    if isinstance(messages, list) and len(messages) == len(lines):
        for line, message in zip(lines, messages, strict=True):
            if isinstance(message, dict) and (own := first(message, "timestamp", "time", "created_at")) is not None:
                line.time = parse_time(own, order)
    lines[0].opens = not one_message and messages is None
    # Sources and token counts describe the row's last answer.
    lines[-1].fields = {name: row[name] for name in _KEPT if row.get(name) is not None}
    if (retrieved := read_sources(row.get("sources"))) is not None:
        lines[-1].fields["sources"] = retrieved
    return lines


def _time(row: dict[str, Any], order: DateOrder) -> float | None:
    time, date = row.get("time"), row.get("date")
    if isinstance(date, dict | list):
        date = None
    if isinstance(time, str) and date is not None and _TIME_OF_DAY.match(time):
        return parse_time(f"{date} {time}", order)
    value = date if time is None else time
    return None if value is None else parse_time(value, order)
