from collections.abc import Iterable
from typing import Protocol

from groundwatch_processors.privacy.spans import Span


class Recogniser(Protocol):
    """Weighs its own context, so what it finds is final."""

    types: tuple[str, ...]

    def find(self, text: str) -> Iterable[Span]: ...
