"""Decodes a text and finds the personal data in each of its pieces, remembering texts that recur."""

import threading
from collections import OrderedDict
from typing import TYPE_CHECKING, NamedTuple

from groundwatch_core.settings import Settings
from groundwatch_processors.privacy.decoding import Piece, pieces
from groundwatch_processors.privacy.spans import Span

if TYPE_CHECKING:
    from groundwatch_processors.privacy.detector import Detector

CACHE_BYTES = 16 * 2**20
_PIECE_BYTES = 500  # about what a piece or a span costs beside its text


class Scanned(NamedTuple):
    piece: Piece
    spans: list[Span]  # by offsets in the piece


class Scanner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._detector: Detector | None = None
        self._lock = threading.Lock()
        self._cache: OrderedDict[tuple[str, str], tuple[list[Scanned], int]] = OrderedDict()
        self._cached_bytes = 0

    @property
    def detector(self) -> "Detector":
        if self._detector is None:
            with self._lock:
                # Its patterns take a while to compile, and many commands never scan a text.
                from groundwatch_processors.privacy.detector import Detector

                self._detector = self._detector or Detector(self._settings.redact_patterns, self._settings.redact_allow)
        return self._detector

    def scan(self, text: str, field: str = "") -> list[Scanned]:
        if cached := self._cache.get((text, field)):
            return cached[0]
        scanned = [
            Scanned(piece, self.scan(piece.text, piece.field)[0].spans)
            if piece.layers and len(piece.text) < 40 and piece.text.isidentifier()  # keys and enumerations recur
            else Scanned(piece, self.detector.find(piece.text, piece.field))
            for piece in pieces(text, field)
        ]
        self._remember((text, field), scanned)
        return scanned

    def _remember(self, key: tuple[str, str], scanned: list[Scanned]) -> None:
        size = 4 * len(key[0]) + _PIECE_BYTES * (1 + sum(1 + len(spans) for _, spans in scanned))
        if size > CACHE_BYTES // 16:
            return
        with self._lock:
            if key not in self._cache:
                self._cache[key] = scanned, size
                self._cached_bytes += size
            while self._cached_bytes > CACHE_BYTES:
                self._cached_bytes -= self._cache.popitem(last=False)[1][1]
