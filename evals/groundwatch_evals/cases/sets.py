"""Eval sets as files. JSON Lines is read and written; CSV and YAML are read."""

import random
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from difflib import get_close_matches
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from groundwatch_core.account import system_user
from groundwatch_core.errors import InputError
from groundwatch_core.files import Row, read_rows
from groundwatch_core.text import clean
from groundwatch_core.times import format_time, parse_time
from groundwatch_evals.cases.case import Case
from groundwatch_evals.cells import flag, words
from groundwatch_evals.documents import (
    append_lines,
    convert,
    digest,
    is_yaml,
    parse_document,
    some,
    to_lines,
    write_whole,
)

MAX_CASES = 1_000_000
LOCK_SECONDS = 120
_FIELDS = Case.__struct_fields__
_OTHER_NAMES = {
    **dict.fromkeys(("question", "messages", "prompt", "query"), "input"),
    **dict.fromkeys(("expected_answer", "expected_output", "reference", "ground_truth"), "expected"),
    "lang": "language",
}


@dataclass(frozen=True)
class CaseSet:
    name: str
    cases: Sequence[Case]
    path: Path | None = None

    @cached_property
    def case_versions(self) -> dict[str, str]:
        return {case.id: case.version for case in self.cases}

    @cached_property
    def version(self) -> str:
        """The same cases have the same version in any order and any file format."""
        return digest(sorted(self.case_versions.values()))


def read_set(path: Path) -> CaseSet:
    cases: dict[str, Case] = {}
    for place, row in _rows(path):
        case = case_from(row.fields, place)
        if case.id in cases:
            problem = f"the id {case.id!r} is used twice" if row.fields.get("id") else "this case repeats another"
            raise InputError(f"{place}: {problem}")
        if len(cases) == MAX_CASES:
            raise InputError(f"{path} has more than {MAX_CASES:,} cases")
        cases[case.id] = case
    return CaseSet(_name(path), list(cases.values()), path)


def append_cases(path: Path, cases: Sequence[Case]) -> None:
    require_writable(path)
    with changing(path):
        append_lines(path, cases)


def edit_set(path: Path, edit: Callable[[Case], Case]) -> int:
    """Replace each case by what `edit` returns. Returns how many changed."""
    require_writable(path)
    with changing(path):
        before = read_set(path).cases
        after = [edit(case) for case in before]
        changed = sum(old != new for old, new in zip(before, after, strict=True))
        if changed:
            write_whole(path, to_lines(after))
    return changed


def mark_reviewed(path: Path, ids: Collection[str] | None) -> int:
    """None marks every case."""
    known = {case.id for case in read_set(path).cases}
    chosen = known if ids is None else set(ids)
    if unknown := sorted(chosen - known):
        raise InputError(f"{path} has no case called {some(unknown)}")
    edit_set(path, lambda case: structs.replace(case, reviewed=today()) if case.id in chosen else case)
    return len(chosen)


def reserve_share(path: Path, share: float) -> int:
    """Reserve random cases until they are `share` of the set. None is ever released."""
    cases = read_set(path).cases
    free = [case.id for case in cases if not case.reserved]
    chosen = set(random.sample(free, max(0, round(share * len(cases)) - (len(cases) - len(free)))))
    return edit_set(path, lambda case: structs.replace(case, reserved=True) if case.id in chosen else case)


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """Held from reading a set to writing it, or one writer would undo another's work, or an erasure."""
    from filelock import SoftFileLock, Timeout

    # Beside the set, where all its writers look whatever their account. This kind of lock is deleted on release.
    file = path.resolve()
    lock = SoftFileLock(file.with_name(f".{file.name}.lock"), timeout=LOCK_SECONDS, is_singleton=True)
    try:
        with lock:
            yield
    except Timeout:
        raise InputError(f"another command is changing {path}: if none is, delete {lock.lock_file}") from None


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError(
            f"only a .jsonl set can be changed: make one with `groundwatch cases convert {path} > NEW.jsonl`"
        )


def record_reserved_use(case_set: CaseSet, run: str, target: str) -> None:
    """The record lies beside the set, so that it goes into git with it."""
    if case_set.path:
        use = {"time": format_time(time.time()), "by": system_user(), "run": run, "target": target}
        append_lines(_uses_file(case_set.path), [use | {"set_version": case_set.version}])


def reserved_uses(path: Path) -> list[dict[str, Any]]:
    uses = _uses_file(path)
    return [row.fields for row in read_rows(uses)] if uses.exists() else []


def today() -> date:
    return datetime.now(UTC).date()


def _name(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _uses_file(path: Path) -> Path:
    return path.with_name(f"{_name(path)}.reserved-uses.jsonl")


def _rows(path: Path) -> Iterator[tuple[str, Row]]:
    if not is_yaml(path):
        yield from ((f"{path}, line {row.line}", row) for row in read_rows(path, (*_FIELDS, *_OTHER_NAMES)))
        return
    items = convert(parse_document(path) or [], list[dict[str, Any]], f"{path} must be a list of cases")
    yield from ((f"{path}, case {number}", Row(number, item)) for number, item in enumerate(items, 1))


def case_from(row: dict[str, Any], place: str) -> Case:
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for column, value in row.items():
        if value is None or value == "":
            continue
        name = _OTHER_NAMES.get(column, column)
        if name in fields and name not in row:
            raise InputError(f"{place}: {column!r} and another column could both be the {name}: call one {name!r}")
        if name in _FIELDS and (name == column or name not in row):
            fields[name] = _value(name, value, place)
        elif meant := _misspelt(column):
            # Carried along as context, it would silently switch its check off.
            raise InputError(f"{place}: is {column!r} meant to be {meant!r}? Correct it, or put it under `context`")
        else:
            others[column] = value
    if "answer" in others and "expected" not in fields:
        raise InputError(f"{place}: is 'answer' meant to be 'expected'? Rename it, or put it under `context`")
    if others and isinstance(fields.setdefault("context", {}), dict):
        fields["context"] = others | fields["context"]
    try:
        return convert(fields, Case, place)
    except (UnicodeEncodeError, RecursionError):
        raise InputError(f"{place}: the case holds half of a Unicode character, or is nested too deeply") from None


@lru_cache(maxsize=1024)
def _misspelt(column: str) -> str | None:
    return next(iter(get_close_matches(column.lower(), _FIELDS, 1, 0.8)), None)


def _value(name: str, value: Any, place: str) -> Any:
    """A value in the form of its field, when the file could only hold it as text or as a number."""
    if name in ("reserved", "answerable", "new_chats"):
        return flag(value, f"{place}, {name}")
    if name in ("tags", "documents", "forbidden_tools"):
        return words(value)
    if name == "reviewed":
        try:
            return datetime.fromtimestamp(parse_time(value), UTC).date()
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if name in ("id", "expected", "label") and isinstance(value, int | float):
        return msgspec.json.encode(value).decode()
    if not isinstance(value, str):
        return value
    if name in ("kind", "severity", "language"):
        return value.strip().lower()
    if name in ("schema", "paths", "origin", "context", "criteria", "input"):
        return _nested(name, clean(value))
    return clean(value)


def _nested(name: str, text: str) -> Any:
    try:
        value = msgspec.json.decode(text) if text.startswith(("[", "{")) else None
    except (msgspec.DecodeError, RecursionError):
        value = None
    if name == "input":
        conversation = value and isinstance(value, list) and isinstance(value[0], dict) and "role" in value[0]
        return value if conversation else text
    if value is not None:
        return value
    plain = {
        "criteria": [line.strip() for line in text.splitlines() if line.strip()],
        "paths": [words(text)],
        "origin": {"source": text},
        "context": {"context": text},
    }
    return plain.get(name, text)
