"""A small convolutional network that gives each token its odds of being in a name or an address."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from groundwatch_processors.privacy.lexicon import DATA, look_up
from groundwatch_processors.privacy.word_features import DILATIONS, WORDS_AT, lexicon_rows, spelling_rows

Floats = NDArray[np.float32]

_REACH, _MARGIN = sum(DILATIONS), max(DILATIONS)
_ZERO = np.zeros((), np.float32)
_BLOCK = 256  # tokens at a time, which keeps the work in the processor's cache
_CACHED_WORDS = 50_000


class _Vectors(dict[str, bytes]):
    """Each token's embedding, and last a 1 if it could be part of a name."""

    def __init__(self, table: NDArray[np.int8], scale: float, word_hashes: list[int]) -> None:
        self._table, self._scale = np.pad(table, ((0, 0), (0, 1))), np.float32(scale)
        self._vocabulary = {key: WORDS_AT + at for at, key in enumerate(word_hashes)}

    def __missing__(self, token: str) -> bytes:
        word = token.lstrip(" ")
        if word.isdigit() and word.strip("0"):  # only a number's length counts, and ids would crowd the words out
            return self[token.replace(word, "0" * len(word))]
        entry = look_up(word)
        rows = lexicon_rows(entry) + spelling_rows(token, self._vocabulary)
        vector: Floats = np.add.reduce(self._table.take(rows, 0), 0, np.float32) * self._scale
        # A capital with no space before it most likely starts a sentence.
        vector[-1] = (
            len(word) > 1 and word.isalpha() and (entry.could_be_name or (token != word and not word.islower()))
        )
        if len(self) >= _CACHED_WORDS:
            self.clear()
        self[token] = packed = vector.tobytes()
        return packed


class Tagger:
    """Most texts are short, and then each call to NumPy costs more than its arithmetic."""

    def __init__(self) -> None:
        with np.load(DATA / "tagger.npz") as stored:
            self._vectors = _Vectors(stored["table"], float(stored["scale"]), stored["words"].tolist())
            self._caseless = stored["caseless"]
            rows = _MARGIN + np.arange(_BLOCK + 2 * _REACH)[:, None]
            self._layers = [
                (rows + np.array([-dilation, 0, dilation]), np.concatenate(kernels), bias)
                for dilation, kernels, bias in zip(DILATIONS, stored["kernels"], stored["biases"], strict=True)
            ]
            self._head, self._head_bias = stored["head"], stored["head_bias"]

    def log_odds(self, tokens: list[str], caseless: bool) -> Floats:
        """For each token, the log odds of PERSON and of ADDRESS against neither."""
        odds = np.empty((len(tokens), 2), np.float32)
        for start in range(0, len(tokens), _BLOCK):
            lead = min(start, _REACH)
            block = tokens[start - lead : start + _BLOCK + _REACH]
            vectors = np.frombuffer(b"".join(map(self._vectors.__getitem__, block)), np.float32).reshape(len(block), -1)
            named = np.count_nonzero(vectors[:, -1])
            found = self._run(vectors[:, :-1], caseless)[lead : lead + _BLOCK] if named else -np.inf
            odds[start : start + _BLOCK] = found
        return odds

    def _run(self, vectors: Floats, caseless: bool) -> Floats:
        count, width = vectors.shape
        padded = np.zeros((count + 2 * _MARGIN, width), np.float32)
        state = np.add(vectors, self._caseless[int(caseless)], padded[_MARGIN:-_MARGIN])
        for neighbours, kernel, bias in self._layers:
            change = padded.take(neighbours[:count], 0).reshape(count, -1).dot(kernel)
            change += bias
            state += np.maximum(change, _ZERO, out=change)
        odds: Floats = state.dot(self._head) + self._head_bias
        return odds


@cache
def load_tagger() -> Tagger:
    return Tagger()
