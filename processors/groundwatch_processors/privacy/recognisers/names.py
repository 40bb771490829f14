"""Names in any letter case, and the addresses that follow no usual form."""

import re
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from groundwatch_processors.privacy.known import WORD
from groundwatch_processors.privacy.lexicon import look_up
from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.spans import TRIMMED, Span
from groundwatch_processors.privacy.tagger import load_tagger
from groundwatch_processors.privacy.word_features import CLASSES, TOKEN, is_caseless

# Log odds. A span needs one token above the first, and takes in its neighbours above the second: half a name is a leak.
SURE = np.array([-1.0, 1.0], np.float32)
LIKELY = np.array([-2.6, -1.0], np.float32)
_EVERYDAY_WORD = 1.5  # what a lone word needs if it is in the dictionary and in no list of names
_ONE_NAME = re.compile(r"[^\W_](?:[\w .'’´-]*[^\W_])?")
_DIGIT = re.compile(r"\d")
_LONG_WORD = re.compile(r"\b[a-zA-Z0-9]{16,}")


def _blank_if_code(word: re.Match[str]) -> str:
    """Hashes and Base64 are slow to read, and spell names by chance."""
    return "0" * len(word[0]) if re.search(r"\d[a-zA-Z]+\d", word[0]) else word[0]


class NameRecogniser(Recogniser):
    types = CLASSES[1:]

    def __init__(self) -> None:
        self._tagger = load_tagger()

    def find(self, text: str) -> Iterator[Span]:
        text = _LONG_WORD.sub(_blank_if_code, text)
        tokens = TOKEN.findall(text)
        odds = self._tagger.log_odds(tokens, is_caseless(text))
        sure = odds > SURE
        if not np.count_nonzero(sure):
            return
        likely = odds > LIKELY
        # An address comes first, since many a street is named after someone.
        labels = np.where(likely[:, 1] & (odds[:, 1] > odds[:, 0]), 2, likely[:, 0]).tolist()
        at = end = 0
        for label, run in groupby(labels):
            first, at = at, at + len(list(run))
            start = text.index(tokens[first], end)
            for token in tokens[first:at]:
                end = text.index(token, end) + len(token)
            if not (label and sure[first:at, label - 1].any() and WORD.search(text, start, end)):
                continue
            # Two words may be a street, but hardly a home.
            if label == 2 and at - first < 3 and not _DIGIT.search(text, start, end):
                continue
            if at - first == 1 and odds[first, 0] < _EVERYDAY_WORD and not look_up(tokens[first].strip()).could_be_name:
                continue
            for part in (_ONE_NAME if label == 1 else TRIMMED).finditer(text, start, end):
                yield Span(*part.span(), CLASSES[label])
