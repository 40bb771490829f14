"""Taking an erased person's words out of the sets and the runs that they went into."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import msgspec

from groundwatch_core.errors import InputError
from groundwatch_core.settings import Settings
from groundwatch_core.store import Store
from groundwatch_evals.cases.sets import changing
from groundwatch_evals.documents import write_whole
from groundwatch_evals.reports import Reports

_SET_KEY = "evals/set/"
_SERVICE = re.compile(rb'"source": ?"production", ?"service": ?("[^"\\]*")')  # as an Origin begins


class Erased(NamedTuple):
    cases: int
    trials: int
    unreachable: list[str]  # why each file that may hold theirs could not be cleaned


def register_set(store: Store, path: Path) -> None:
    store.state.set(f"{_SET_KEY}{path.resolve()}", True)


def known_sets(store: Store) -> list[Path]:
    return sorted(Path(key.removeprefix(_SET_KEY)) for key in store.state.items(_SET_KEY))


def erase_cases(
    store: Store,
    settings: Settings,
    *,
    users: Collection[str],
    conversations: Collection[str],
    service: str | None = None,
) -> Erased:
    """`users` and `conversations` are pseudonyms. With `service`, what is known to come from another one stays."""
    marks, unreachable = [f'"{name}"'.encode() for name in (*users, *conversations)], []

    def is_theirs(line: bytes) -> bool:
        if not any(mark in line for mark in marks):
            return False
        named = _SERVICE.search(line)
        return not (service and named) or msgspec.json.decode(named[1]) == service

    def cleaned(path: Path) -> int:
        try:
            with changing(path.resolve(strict=True)):  # a lock would make a deleted folder again
                return _drop_lines(path, is_theirs)
        except OSError as error:
            unreachable.append(f"{path}: {error.strerror}")
        except InputError as error:
            unreachable.append(str(error))
        return 0

    reports = Reports(settings)
    trials = sum(cleaned(reports.trials_path(run)) for run in reports.ids(file="trials.jsonl"))
    return Erased(sum(map(cleaned, known_sets(store))), trials, unreachable)


def _drop_lines(path: Path, is_theirs: Callable[[bytes], bool]) -> int:
    """By lines and not by cases, so that one bad case, or a line that a crash cut short, stops no erasure."""
    kept: list[bytes] = []
    dropped: list[bytes] = []
    for line in path.read_bytes().splitlines(keepends=True):
        (dropped if is_theirs(line) else kept).append(line)
    if any(not line.lstrip(b"\xef\xbb\xbf \t").startswith(b"{") for line in dropped):
        raise InputError(f"{path} no longer has one case to a line: remove their cases by hand")
    if dropped:
        write_whole(path, b"".join(kept))
    return len(dropped)
