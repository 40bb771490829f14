"""The user's own patterns."""

import re
from collections.abc import Iterator, Mapping

from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.spans import Span


class CustomRecogniser(Recogniser):
    def __init__(self, patterns: Mapping[str, str]) -> None:
        self._patterns = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in patterns.items()}
        self.types = tuple(patterns)

    def find(self, text: str) -> Iterator[Span]:
        for kind, pattern in self._patterns.items():
            for match in pattern.finditer(text):
                start, end = match.span("value" if "value" in pattern.groupindex else 0)
                if start < end:
                    yield Span(start, end, kind)
