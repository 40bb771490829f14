"""Sentence vectors in Spanish, Portuguese, English and some fifty other languages."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from groundwatch_core.models.hub import ENCODER, locate
from groundwatch_core.models.transformer import Floats, Transformer, with_tokenizer
from groundwatch_core.settings import Settings
from groundwatch_core.text import clean

WIDTH = 384
_TRAINED_TOKENS = 128
_READ_CHARACTERS = 16 * _TRAINED_TOKENS  # more than those tokens can span
_BATCH_TOKENS = 256  # keeps a batch's activations in the processor's cache


class Encoder:
    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._model, self._tokenizer = with_tokenizer(lambda: Transformer(folder, threads), folder, _TRAINED_TOKENS)

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text, from its first 128 tokens."""
        heads = (clean(text[:_READ_CHARACTERS]) for text in texts)
        tokens = [self._tokenizer.encode(head, encode_special_tokens=True).ids for head in heads]
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            rows_by_length[len(ids)].append(row)
        vectors = np.empty((len(texts), WIDTH), np.float32)
        for length, rows in rows_by_length.items():
            step = _BATCH_TOKENS // length
            for first in range(0, len(rows), step):
                batch = rows[first : first + step]
                vectors[batch] = self._model.run([tokens[row] for row in batch])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def load_encoder(settings: Settings) -> Encoder:
    return Encoder(locate(ENCODER, settings), settings.model_threads)
