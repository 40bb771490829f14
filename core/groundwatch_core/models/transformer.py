"""Runs a BERT or DeBERTa-v3 checkpoint in 8-bit arithmetic, on a graph that ships without weights.

A few activations are a thousand times the size of the rest, and plain rounding to bytes would wipe the rest out. So
each block of 32 is rotated first, which spreads an outlier over the block, and each token gets a scale of its own,
which also keeps a text's result independent of its batch. training/export_graphs.py writes the graphs.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray
from safetensors import safe_open

from groundwatch_core.errors import InputError
from groundwatch_core.memory import return_freed_memory
from groundwatch_core.models.hub import CONFIG, TOKENIZER, WEIGHTS

T = TypeVar("T")
Floats = NDArray[np.float32]

MAX_TOKENS = 512
# Without VNNI, x86 adds pairs of products in 16 bits, which weights of more than 7 bits would overflow.
WEIGHT_LEVELS = 63
_CLASSES = 3
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32) / 2**0.5] * 5)  # Hadamard's, 32 by 32
_PROJECTIONS = {"bert": ("query", "key", "value"), "deberta-v2": ("query_proj", "key_proj", "value_proj")}


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Name the folder when one of its files is damaged. The readers raise plain Exception subclasses."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load the model in {folder} ({error!r}); delete it and fetch it again") from error


def read_config(folder: Path) -> dict[str, Any]:
    with reading(folder):
        return dict(json.loads((folder / CONFIG).read_bytes()))


def graph_for(config: Mapping[str, Any]) -> Path | None:
    """The shipped graph that fits a checkpoint, if there is one."""
    kind = config.get("model_type")
    if config.get("hidden_act") != "gelu" or (kind == "deberta-v2" and not config.get("share_att_key")):
        return None
    sizes = (config.get(name) for name in ("num_hidden_layers", "num_attention_heads", "hidden_size"))
    path = Path(__file__).parent / "graphs" / f"{kind}-{'-'.join(map(str, sizes))}.onnx"
    return path if path.is_file() and not config.get("conv_kernel_size") else None


def with_tokenizer(load: Callable[[], T], folder: Path, max_tokens: int) -> tuple[T, tokenizers.CompiledTokenizer]:
    """A model and its tokenizer. Both load mostly in native code, so they can load side by side."""
    with ThreadPoolExecutor(1) as beside:
        tokenizer = beside.submit(_load_tokenizer, folder, max_tokens)
        loaded = load(), tokenizer.result()
    return_freed_memory()  # some 400 MB, in small pieces
    return loaded


def _load_tokenizer(folder: Path, max_tokens: int) -> tokenizers.CompiledTokenizer:
    with reading(folder):
        tokenizer = tokenizers.Tokenizer.from_file(folder / TOKENIZER)
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_tokens)
        return tokenizer.compile()


def open_session(graph: Path, threads: int, weights: Mapping[str, NDArray[Any]]) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    arrays = [np.ascontiguousarray(array) for array in weights.values()]
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in arrays]
    if values:
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Transformer:
    """A checkpoint on its graph. `adapter` adds `NAME.up @ NAME.down` to the weight NAME, or replaces NAME."""

    def __init__(self, folder: Path, threads: int, adapter: Mapping[str, NDArray[Any]] | None = None) -> None:
        config = read_config(folder)
        graph = graph_for(config)
        if graph is None:
            raise InputError(f"no graph ships for the architecture of the model in {folder}")
        with reading(folder):
            checkpoint = _Checkpoint(folder / WEIGHTS, adapter or {})
            self._session = open_session(graph, threads, dict(_graph_weights(checkpoint, config)))
            # The table is most of the file. Mapped afresh, only the rows in use take up memory.
            self._file = _open(folder / WEIGHTS)
            self._words = self._file.get_slice(checkpoint.stored_name("embeddings.word_embeddings.weight"))

    def run(self, batch: Sequence[Sequence[int]]) -> Floats:
        """Mean token vectors (BERT) or class logits (DeBERTa), for sequences of one length."""
        words = np.array([[self._words[token] for token in tokens] for tokens in batch], np.float32)
        output: Floats = self._session.run(None, {"words": words})[0]
        return output


def _open(path: Path) -> Any:
    return safe_open(path, "numpy")  # its methods have no types


class _Checkpoint:
    def __init__(self, path: Path, adapter: Mapping[str, NDArray[Any]]) -> None:
        self._file = _open(path)
        self._names = {name.removeprefix("deberta."): name for name in self._file.keys()}  # noqa: SIM118
        self._adapter = adapter

    def stored_name(self, name: str) -> str:
        return str(self._names[name])

    def __getitem__(self, name: str) -> Floats:
        stored = self._adapter[name] if name in self._adapter else self._file.get_tensor(self._names[name])
        weight: Floats = stored.astype(np.float32)
        if f"{name}.up" in self._adapter:
            weight += self._adapter[f"{name}.up"].astype(np.float32) @ self._adapter[f"{name}.down"].astype(np.float32)
        return weight


def _graph_weights(checkpoint: _Checkpoint, config: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    def norm(name: str, stored: str) -> Iterator[tuple[str, Floats]]:
        return ((f"{name}.{part}", checkpoint[f"{stored}.LayerNorm.{part}"]) for part in ("weight", "bias"))

    relative = config["model_type"] == "deberta-v2"
    yield "rotation", _ROTATION
    yield from norm("input", "embeddings")
    for layer in range(config["num_hidden_layers"]):
        stored = f"encoder.layer.{layer}"
        projections = [f"{stored}.attention.self.{name}" for name in _PROJECTIONS[config["model_type"]]]
        linears = dict(zip(("query", "key", "value"), projections, strict=True)) | {
            "mix": f"{stored}.attention.output.dense",
            "expand": f"{stored}.intermediate.dense",
            "shrink": f"{stored}.output.dense",
        }
        for name, linear in linears.items():
            weight, bias = checkpoint[f"{linear}.weight"], checkpoint[f"{linear}.bias"]
            rotated = (weight.reshape(-1, len(_ROTATION)) @ _ROTATION).reshape(weight.shape)
            scale = np.maximum(np.abs(rotated).max(axis=1), 1e-12) / WEIGHT_LEVELS
            yield f"{layer}.{name}.weight", np.rint(rotated / scale[:, None]).astype(np.int8).T
            yield f"{layer}.{name}.scale", scale
            yield f"{layer}.{name}.bias", bias
            if relative and name in ("query", "key"):
                yield f"{layer}.{name}.offsets", _offset_table(checkpoint, config, weight, bias, name == "key")
        yield from norm(f"{layer}.attended", f"{stored}.attention.output")
        yield from norm(f"{layer}.output", f"{stored}.output")
    if relative:
        yield "pooler.weight", checkpoint["pooler.dense.weight"]
        yield "pooler.bias", checkpoint["pooler.dense.bias"]
        unused = _CLASSES - len(checkpoint["classifier.bias"])
        yield "classifier.weight", np.pad(checkpoint["classifier.weight"], ((0, unused), (0, 0)))
        yield "classifier.bias", np.pad(checkpoint["classifier.bias"], (0, unused), constant_values=-np.inf)
    else:
        first_segment = checkpoint["embeddings.token_type_embeddings.weight"][0]
        yield "positions", checkpoint["embeddings.position_embeddings.weight"] + first_segment


def _offset_table(
    checkpoint: _Checkpoint, config: Mapping[str, Any], weight: Floats, bias: Floats, backwards: bool
) -> Floats:
    """DeBERTa's projected position vectors for each offset between two tokens, as (head, width, offset)."""
    vectors = checkpoint["encoder.rel_embeddings.weight"]
    vectors -= vectors.mean(axis=1, keepdims=True)
    vectors /= np.sqrt(vectors.var(axis=1, keepdims=True) + config["layer_norm_eps"])
    vectors = vectors * checkpoint["encoder.LayerNorm.weight"] + checkpoint["encoder.LayerNorm.bias"]

    span = config["position_buckets"]
    exact = span // 2  # offsets past this share buckets, on a logarithmic scale
    offsets = np.arange(-MAX_TOKENS, MAX_TOKENS) * (-1 if backwards else 1)
    size = np.maximum(np.abs(offsets), exact)
    shared = np.ceil(np.log(size / exact) / np.log((MAX_TOKENS - 1) / exact) * (exact - 1)) + exact
    buckets = np.where(size > exact, shared * np.sign(offsets), offsets).astype(int)
    table: Floats = (vectors @ weight.T + bias)[np.clip(buckets + span, 0, 2 * span - 1)]
    return table.T.reshape(config["num_attention_heads"], -1, 2 * MAX_TOKENS)
