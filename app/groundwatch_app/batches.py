"""What the commands that work through a file have in common."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import click

from groundwatch_core.errors import InputError
from groundwatch_core.settings import Settings

T = TypeVar("T")
TURNS_A_BATCH = {"accurate": 8, "fast": 256, "off": 1024}
_SHOWN = 100
_BATCH_BYTES = 16 * 2**20


class BadRows:
    """Reports each bad row as it comes, so that the good ones are not held up."""

    def __init__(self) -> None:
        self.count = 0

    def report(self, error: InputError) -> None:
        self.count += 1
        if self.count <= _SHOWN:
            click.echo(str(error), err=True)

    def raise_if_any(self) -> None:
        if self.count:
            shown = f" (the first {_SHOWN} are above)" if self.count > _SHOWN else ""
            raise InputError(f"{self.count:,} of the rows could not be read{shown}; the others are done")


def batched(items: Iterable[T], settings: Settings, size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Lists that take under a second each to score. What was read before an error still comes out."""
    size = TURNS_A_BATCH[settings.groundedness]
    batch: list[T] = []
    held = 0
    try:
        for item in items:
            batch.append(item)
            held += size_of(item)
            if len(batch) == size or held > _BATCH_BYTES:
                yield batch
                batch, held = [], 0
    except InputError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
