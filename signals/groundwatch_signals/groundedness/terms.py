"""Turns words into terms that compare across spellings and languages, and weighs how much each says."""

import re
import zlib
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groundwatch_core.text import fold
from groundwatch_signals.embeddings import LANGUAGES, load_embeddings
from groundwatch_signals.groundedness.measures import MONTHS, NUMBER_WORDS, WEEKDAYS

Terms = NDArray[np.int64]
Floats = NDArray[np.float32]

# Folded letters as plain ranges, which `re` scans twice as fast as Unicode classes.
WORD = re.compile("[a-z\x1f\xdf-\xf6\xf8-\u1fff\u3040-\ud7ff]+|[0-9]+")
# A term is one integer: a hash of its stem, then its row among the word vectors. Row 0 stands for no vector.
ROW_BITS = 20
_ROW = (1 << ROW_BITS) - 1
_DIVIDER, _BLANK = "\x1f", -1 << ROW_BITS  # a word that marks where a text begins, and its term
_FIELD = 20
_REMEMBERED_WORDS = 100_000
_LONGEST_WORD = 40
_FUNCTION_WORD = 6.05  # log10 of uses per billion words
# Written backwards, since a match at the start is much quicker than a search for the end. Three letters always stay.
_ENDING = re.compile(
    r"(?:(?:s?noit|(?:se)?noic|oac|seoc)a?|(?:etnem|s?otnei?m|s?tnem)[ae]?|s?e?(?:edad|dadi?|[yi]ti)|odn(?:ei|[aei])"
    r"|s?[oa]d[ai]|(?:s?[oa]l|es|et|[mns]?[aeo])?r[aei]|som[aei]|[mn][ae]|uo|s?gni|[ds]ei?|yl|s?[aeoy]?)(?=...)"
)
_SAME_SOUND = (("ph", "f"), ("th", "t"), ("ss", "s"), ("mm", "m"), ("ll", "l"), ("ue", "o"), ("ie", "e"), ("y", "i"))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _read(name: str) -> list[str]:
    lines = fold(Path(__file__).with_name(name).read_text(encoding="utf-8")).splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _stem(word: str) -> str:
    """Rough, and the same for all three languages, so that cognates meet."""
    ending = _ENDING.match(word[::-1])
    stem = word[: len(word) - ending.end()] if ending else word
    for written, sound in _SAME_SOUND:
        stem = stem.replace(written, sound)
    return stem[:7]


def _key(stem: str) -> int:
    return zlib.crc32(stem.encode(errors="replace")) >> 1 or 1


class Vocabulary(dict[str, int]):
    """Maps a folded word to its term, or to 0 if it carries no content."""

    def __init__(self) -> None:
        embeddings = load_embeddings()
        self._rows = embeddings.rows
        self._vectors = embeddings.vectors
        lengths = np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors, dtype=np.float32))
        self._scales = np.r_[0, 1 / lengths[1:]].astype(np.float32)
        zipf = embeddings.zipf[:, : len(LANGUAGES)]
        commonest = zipf.max(axis=1)
        # The three frequencies side by side in one integer, so that one sum adds them all.
        self._frequencies: list[int] = ((zipf * 10).astype(np.int64) @ (1 << _FIELD * np.arange(3))).tolist()
        common = {word for word, row in self._rows.items() if commonest[row] >= _FUNCTION_WORD}
        self._weights = np.clip((7 - commonest) / 3.5, 0.25, 1).astype(np.float32)
        self._weights[0] = 1
        # These are near their own kind as vectors, yet one never supports another.
        self._exact = {word: str(number) for word, number in NUMBER_WORDS.items()}
        self._exact |= {word: f"month {number}" for word, number in MONTHS.items() if len(word) > 3}
        self._exact |= {word: f"weekday {number}" for word, number in WEEKDAYS.items()}
        self._concepts: dict[str, str] = {}
        self.opposites: dict[int, set[int]] = {}
        for line in _read("glossary.txt"):
            sides = [side.split() for side in line.split("|")]
            keys = {_key(f"={words[0]}") for words in sides}
            for words in sides:
                self._concepts |= dict.fromkeys(words, f"={words[0]}")
                if others := keys - {_key(f"={words[0]}")}:
                    self.opposites[_key(f"={words[0]}")] = others
        self._filler = word_set(" ".join(_read("filler.txt"))) | common - {*self._concepts, *self._exact}
        self._concept_stems = {_stem(word): name for word, name in self._concepts.items() if len(_stem(word)) > 4}

    def __missing__(self, word: str) -> int:
        if word in self._filler:
            term = 0
        elif word == _DIVIDER:
            term = _BLANK
        elif word in self._exact or word.isdigit():
            term = _key(self._exact.get(word) or word.lstrip("0")) << ROW_BITS
        else:
            stem = _stem(word[:_LONGEST_WORD])
            meaning = self._concepts.get(word) or self._concept_stems.get(stem, stem)
            term = _key(meaning) << ROW_BITS | self._rows.get(word, 0)
        if len(self) >= _REMEMBERED_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = term
        return term

    def terms(self, words: list[str]) -> list[int]:
        return list(filter(None, map(self.__getitem__, words)))

    def terms_of_all(self, texts: list[str]) -> tuple[Terms, NDArray[np.intp]]:
        """The terms of many texts in one pass, each text's after a blank term, and where those blanks are."""
        words = WORD.findall(f" {_DIVIDER} ".join(["", *(fold(text).replace(_DIVIDER, " ") for text in texts)]))
        terms = np.fromiter(filter(None, map(self.__getitem__, words)), np.int64)
        return terms, np.flatnonzero(terms == _BLANK)

    def has_content(self, folded: str) -> bool:
        return any(self[word[0]] for word in WORD.finditer(folded))

    def weights(self, terms: Terms) -> Floats:
        """From 0.25 for a common word to 1 for a rare one, a name or a number."""
        weights: Floats = self._weights.take(terms & _ROW)
        return weights

    def vectors(self, terms: Terms) -> Floats:
        rows = terms & _ROW
        vectors: Floats = self._vectors.take(rows, axis=0) * self._scales.take(rows)[:, None]
        return vectors

    def language(self, words: list[str]) -> str:
        """The one in which these words are commonest."""
        total = sum(map(self._frequencies.__getitem__, filter(None, map(self._rows.get, words))))
        sums = [total >> _FIELD * place & (1 << _FIELD) - 1 for place in range(len(LANGUAGES))]
        return LANGUAGES[sums.index(max(sums))]


@cache
def load_vocabulary() -> Vocabulary:
    return Vocabulary()
