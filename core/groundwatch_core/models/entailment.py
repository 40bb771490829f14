"""Whether one text follows from another, by a pretrained classifier."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from groundwatch_core.errors import InputError
from groundwatch_core.models.hub import CONFIG, ENTAILMENT, TOKENIZER, WEIGHTS, Model, locate
from groundwatch_core.models.transformer import (
    MAX_TOKENS,
    Floats,
    Transformer,
    graph_for,
    open_session,
    read_config,
    reading,
    with_tokenizer,
)
from groundwatch_core.settings import Settings
from groundwatch_core.text import clean

_EXPORT = "onnx/model.onnx"  # where the hub keeps ONNX exports
_ENTAILED = {"entailment", "entailed", "supported", "consistent"}


def entailment_model(settings: Settings) -> Model:
    return Model.named(settings.entailment_model) if settings.entailment_model else ENTAILMENT


def weights_file(folder: Path) -> str:
    """A DeBERTa-v3 checkpoint runs on a graph of ours. Any other model must bring its own."""
    if (folder / "model.onnx").is_file():
        return "model.onnx"
    config = read_config(folder)
    if config.get("model_type") == "deberta-v2" and graph_for(config) and not (folder / _EXPORT).is_file():
        return WEIGHTS
    return _EXPORT


def locate_entailment(settings: Settings, *, fetch: bool = False) -> Path:
    model = entailment_model(settings)
    folder = locate(model, settings, [CONFIG], fetch=fetch)
    _entailed_class(folder)
    return locate(model, settings, [TOKENIZER, weights_file(folder)], fetch=fetch)


def _entailed_class(folder: Path) -> int:
    labels = read_config(folder).get("id2label") or {}
    for index, label in labels.items():
        if str(label).lower() in _ENTAILED:
            return int(index)
    raise InputError(f"{folder} holds no entailment model: no label in its {CONFIG} is called `entailment`")


class Entailment:
    def __init__(self, folder: Path, threads: int = 1, adapter: Mapping[str, NDArray[Any]] | None = None) -> None:
        self._entailed = _entailed_class(folder)
        file = weights_file(folder)

        def load() -> Transformer | _Export:
            return Transformer(folder, threads, adapter) if file == WEIGHTS else _Export(folder / file, threads)

        self._model, self._tokenizer = with_tokenizer(load, folder, MAX_TOKENS)

    def log_odds(self, premise: str, hypothesis: str) -> float:
        """Of entailment, against neutrality and contradiction together."""
        pair = self._tokenizer.encode((clean(premise), clean(hypothesis)), encode_special_tokens=True)
        logits = self._model.run(pair) if isinstance(self._model, _Export) else self._model.run([pair.ids])[0]
        return float(logits[self._entailed] - np.logaddexp.reduce(np.delete(logits, self._entailed)))


class _Export:
    def __init__(self, path: Path, threads: int) -> None:
        with reading(path.parent):
            self._session = open_session(path, threads, {})
        self._inputs = [item.name for item in self._session.get_inputs()]

    def run(self, pair: Encoding) -> Floats:
        given = {"input_ids": pair.ids, "attention_mask": pair.attention_mask, "token_type_ids": pair.type_ids}
        batch = {name: np.array([given[name]], np.int64) for name in self._inputs}
        logits: Floats = self._session.run(None, batch)[0][0]
        return logits
