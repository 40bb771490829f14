"""Static word vectors for Spanish, Portuguese and English in one space, distilled from the multilingual MiniLM."""

import re
import threading
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from groundwatch_core.text import fold

Vectors = NDArray[np.float32]

TABLE = Path(__file__).with_name("table.npz")
LANGUAGES = ("es", "pt", "en")
_LONGEST_WORD = 40
_ONLY_WORDS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
WORD = re.compile(rf"[^\W_]{{1,{_LONGEST_WORD}}}(?:'[a-z]{{1,2}}\b)?")
PSEUDONYM = re.compile(r"<[A-Z_]+_[0-9a-f]+>")
CACHED_WORDS = 8192  # enough for the words that recur; more room would fill with ids
_SHORTEST_GUESS = 4  # letters; shorter words have too many neighbours to guess from
_LONGEST_GUESS = 18
_SOUNDS_ALIKE = {"k": "qu c", "q": "qu", "y": "ll", "x": "ch", "s": "ss c z", "c": "ss s", "z": "s", "b": "v", "v": "b"}
_CLITIC = re.compile(r"(?<=...[aeir])(?:me|te|se|nos)?(?:l[oae]s?)?$")
_HALF_WEIGHT_FREQUENCY = 1e-3
_LEAST_SALIENCE = 0.6
_UNKNOWN_WEIGHT = 0.6
_NUMBER_WEIGHT = 0.25


class Word(NamedTuple):
    spelling: str  # as in the table, once a typo is mended; else as given
    row: int | None
    vector: Vectors  # unit length; arbitrary but stable for an unknown word, which so matches only itself
    weight: float  # near 0 for "the", over 1 for "refund"


def split_words(text: str) -> list[str]:
    """The words of a text, in lower case and without accents. Pseudonyms say nothing of meaning and are left out."""
    text = fold(PSEUDONYM.sub(" ", normalize("NFC", text))).replace("¿", " ")
    if text.isascii() and "'" not in text:  # the usual case, in a quarter of the time
        words = text.encode().translate(_ONLY_WORDS).decode().split()
        if max(map(len, words), default=0) <= _LONGEST_WORD:
            return words
    return WORD.findall(text)


def _variants(word: str) -> Iterator[str]:
    """The word as it may be written by ear, and without the pronouns that Spanish joins to verbs."""
    yield "h" + word
    yield _CLITIC.sub("", word)
    for written, meant in _SOUNDS_ALIKE.items():
        yield from (word.replace(written, letters) for letters in meant.split())


def _slips(word: str) -> Iterator[str]:
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in "abcdefghijlmnopqrstuvyz":
            yield head + letter + tail
            yield head + letter + tail[1:]


class Embeddings:
    """Use `load_embeddings()`. Methods that take words expect them from `split_words`."""

    def __init__(self) -> None:
        with np.load(TABLE) as table:
            self._spellings: list[str] = table["words"].tobytes().decode().split("\n")
            self.vectors: NDArray[np.int8] = table["vectors"]
            # Log10 of uses per billion words: a column for each of LANGUAGES, then one for their neighbours.
            self.zipf: Vectors = table["zipf"].astype(np.float32) / 10
            salience = np.maximum(table["salience"] / 32, _LEAST_SALIENCE)
        frequency = 10 ** (self.zipf[:, : len(LANGUAGES)].max(axis=1) - 9)
        self._weights = salience * _HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + frequency)
        self.rows = {word: row for row, word in enumerate(self._spellings)}
        self.dimensions: int = self.vectors.shape[1]
        self.word = lru_cache(CACHED_WORDS)(self._word)

    def __contains__(self, word: str) -> bool:
        return word in self.rows

    def words(self, words: Sequence[str]) -> Vectors:
        """A unit vector for each word."""
        return np.array([self.word(word).vector for word in words], np.float32).reshape(-1, self.dimensions)

    def weights(self, words: Sequence[str]) -> Vectors:
        """How much each word says about what a text is about."""
        return np.array([self.word(word).weight for word in words], np.float32)

    def sentence(self, text: str) -> Vectors:
        """A unit vector for a short text, or zeros if it has no words."""
        words = split_words(text)
        total: Vectors = self.weights(words) @ self.words(words)
        return total / (np.linalg.norm(total) or np.float32(1))

    def sentences(self, texts: Sequence[str]) -> Vectors:
        return np.array([self.sentence(text) for text in texts], np.float32).reshape(-1, self.dimensions)

    def _word(self, word: str) -> Word:
        row = self.rows.get(word)
        if row is None and (row := self._nearest_spelling(word)) is None:
            # Two table rows multiplied together point nowhere in particular, and cost less than a random generator.
            first, second = divmod(zlib.crc32(word.encode(errors="replace")), len(self.rows))
            vector = self.vectors[first % len(self.rows)].astype(np.float32) * self.vectors[second][::-1]
            return Word(word, None, _unit(vector), _UNKNOWN_WEIGHT if word.isalpha() else _NUMBER_WEIGHT)
        return Word(self._spellings[row], row, _unit(self.vectors[row].astype(np.float32)), float(self._weights[row]))

    def _nearest_spelling(self, word: str) -> int | None:
        """The commonest word one slip away, else the longest word that this one begins with."""
        word = word.removesuffix("'s")
        if word in self.rows or not (_SHORTEST_GUESS <= len(word) <= _LONGEST_GUESS and word.isascii()):
            return self.rows.get(word)
        if not word.isalpha():
            return None
        if near := self.rows.keys() & _variants(word) or self.rows.keys() & _slips(word):
            return min(self.rows[spelling] for spelling in near)
        for end in range(len(word) - 1, max(_SHORTEST_GUESS, len(word) - 6), -1):
            for ending in ("", "r", "ar", "o"):
                if (row := self.rows.get(word[:end] + ending)) is not None:
                    return row
        return None


def _unit(vector: Vectors) -> Vectors:
    vector /= np.sqrt(vector @ vector) or 1
    return vector


_first_load, _loading = cache(Embeddings), threading.Lock()


@cache
def load_embeddings() -> Embeddings:
    with _loading:  # `cache` alone lets each thread that comes meanwhile load a copy
        return _first_load()
