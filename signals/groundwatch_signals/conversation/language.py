"""Which language a turn is in, from how common its words are in each."""

import re
from functools import lru_cache

import numpy as np

from groundwatch_core.records import Turn
from groundwatch_signals.embeddings import CACHED_WORDS, LANGUAGES, load_embeddings, split_words

_NAMES = (*LANGUAGES, "other")
_LETTERS = {"es": re.compile("[ñ¿¡]|ión"), "pt": re.compile("[ãõ]|ç[ao]")}
_CHARACTERS_READ = 120
_LAST_LATIN_LETTER = "\u024f"
_RAREST = 2.5  # on the Zipf scale; rarer than this, a word's count is noise
_WORD_CAP = 2.0  # so that one borrowed word or name cannot outvote a sentence
_OTHER_HANDICAP = 1.5
_DECISIVE = 2.0
_ENOUGH = 0.5


@lru_cache(CACHED_WORDS)
def _votes(word: str) -> tuple[float, ...]:
    embeddings = load_embeddings()
    if word in embeddings:
        zipf = np.maximum(embeddings.zipf[embeddings.word(word).row], _RAREST)
        return tuple(np.maximum(zipf - zipf.max(), -_WORD_CAP).tolist())
    other_script = word.isalpha() and min(word) > _LAST_LATIN_LETTER
    return (*[-2 * _WORD_CAP * other_script] * len(LANGUAGES), 0.0)


def _evidence(text: str, so_far: list[float]) -> list[float]:
    text = text[:_CHARACTERS_READ]
    letters = [_WORD_CAP * bool(name in _LETTERS and _LETTERS[name].search(text)) for name in _NAMES]
    votes = zip(so_far, letters, *map(_votes, split_words(text)), strict=True)
    return list(map(sum, votes))


def language_of(turn: Turn) -> str | None:
    """The user's language: "es", "pt", "en" or "other". Where their message leaves doubt, those around it decide."""
    total = [*[0.0] * len(LANGUAGES), -_OTHER_HANDICAP]
    lead = 0.0
    for text in (turn.question, turn.answer, *(message.text for message in turn.history[:-3:-1])):
        if text:
            total = _evidence(text, total)
            second, first = sorted(total)[-2:]
            if (lead := first - second) >= _DECISIVE:
                break
    return _NAMES[total.index(max(total))] if lead >= _ENOUGH else None
