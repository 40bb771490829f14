"""Classes of words that play the same part in the three languages."""

from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

from groundwatch_core.text import fold
from groundwatch_signals.embeddings import CACHED_WORDS, load_embeddings

CONCEPTS = Path(__file__).with_name("concepts.txt")
NEGATIONS = frozenset(("not", "cannot", "none", "without"))


@cache
def _entries() -> dict[str, set[str]]:
    entries = defaultdict(set)
    for line in CONCEPTS.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            concept, _, words = line.partition(":")
            for word in words.split():
                entries[word].add(concept)
    return dict(entries)


def _listed(word: str) -> frozenset[str]:
    entries = _entries()
    keys = (word, *(word[:end] + "*" for end in range(3, len(word) + 1)))
    return frozenset(concept for key in keys for concept in entries.get(key, ()))


@lru_cache(CACHED_WORDS)
def concepts_of(word: str) -> frozenset[str]:
    """The classes of a word or, if it has none, of the word that it seems to be a typo for."""
    word = fold(word)
    return _listed(word) or _listed(load_embeddings().word(word).spelling)


def concepts_in(words: list[str]) -> frozenset[str]:
    return frozenset().union(*map(concepts_of, words))


def is_action(concept: str) -> bool:
    return concept.startswith("do_")


@cache
def subjects() -> frozenset[str]:
    """The classes whose words say what a question is about."""
    return frozenset(name for names in _entries().values() for name in names if name.startswith(("do_", "of_")))
