# /// script
# requires-python = ">=3.11"
# dependencies = ["groundwatch[pipeline]", "faker", "mimesis", "pyspellchecker", "torch"]
# [tool.uv.sources]
# groundwatch = { path = "../..", editable = true }
# ///
"""Train the name tagger, after build_lexicon.py: uv run training/names/train_tagger.py DATA_DIR"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import examples
from groundwatch_processors.privacy.lexicon import DATA, Entry
from groundwatch_processors.privacy.word_features import CLASSES, DILATIONS, PIECES_AT, WORDS_AT, lexicon_rows

SIZE = 64
BATCH_TOKENS = 3000
UNKNOWN = torch.tensor(lexicon_rows(Entry()))
OWN_ROW = len(Entry._fields)


class Network(nn.Module):
    def __init__(self, rows: int) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(rows, SIZE, mode="sum", padding_idx=0)
        self.caseless = nn.Embedding(2, SIZE)
        self.layers = nn.ModuleList(nn.Linear(3 * SIZE, SIZE) for _ in DILATIONS)
        self.head = nn.Linear(SIZE, len(CLASSES))
        with torch.no_grad():
            self.table.weight *= 0.03
            self.caseless.weight *= 0.03

    def forward(self, features: Tensor, present: Tensor, caseless: Tensor) -> Tensor:
        state = self.table(features.flatten(0, 1)).view(*present.shape, SIZE) + self.caseless(caseless)[:, None]
        state = state * (torch.rand(len(state), 1, SIZE) > 0.1) / 0.9
        for dilation, layer in zip(DILATIONS, self.layers, strict=True):
            padded = nn.functional.pad(state * present[..., None], (0, 0, dilation, dilation))
            state = state + layer(torch.cat([padded[:, : -2 * dilation], state, padded[:, 2 * dilation :]], 2)).relu()
        scores: Tensor = self.head(state)
        return scores


def batches(rows: list[Any], rng: random.Random) -> Iterator[list[Any]]:
    batch: list[Any] = []
    for row in sorted(rows, key=lambda row: (len(row[0]), rng.random())):
        batch.append(row)
        if len(batch) * len(row[0]) >= BATCH_TOKENS:
            yield batch
            batch = []


def forget(features: Tensor, labels: Tensor) -> Tensor:
    """Hide what is known of some words: in use, many names and brands are in no list."""
    draw = torch.rand(labels.shape)
    rare = (features[..., 3:6] - UNKNOWN[3:6]).amax(-1) <= 2
    unlisted = (labels == 1) & (draw < 0.22)
    features[..., :2] = torch.where(unlisted[..., None], UNKNOWN[:2], features[..., :2])
    unheard = rare & (labels > 0) & (draw < 0.08)
    features[..., :OWN_ROW] = torch.where(unheard[..., None], UNKNOWN, features[..., :OWN_ROW])
    features[..., OWN_ROW] *= torch.rand(labels.shape) > torch.where(rare | (labels > 0), 0.6, 0.15)
    features[..., OWN_ROW + 2 :] *= torch.rand(*labels.shape, features.shape[-1] - OWN_ROW - 2) > 0.4
    return features


def loss_of(scores: Tensor, labels: Tensor, present: Tensor) -> Tensor:
    log_p = scores.log_softmax(-1)
    own = log_p.gather(-1, (labels % examples.OTHER)[..., None])[..., 0]
    other = 0.3 * torch.logaddexp(log_p[..., 0], log_p[..., 2] - 1)
    return -(torch.where(labels == examples.OTHER, other, own) * present).sum() / present.sum()


def train(data: dict[str, Any], epochs: int) -> Network:
    rng, features = random.Random(0), torch.from_numpy(data["features"])
    network = Network(WORDS_AT + len(data["words"]))
    plan = []
    for _ in range(epochs):
        epoch = list(batches(data["examples"], rng))
        plan += rng.sample(epoch, len(epoch))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=len(plan), pct_start=0.1)
    running = 0.0
    for step, batch in enumerate(plan, 1):
        longest = len(batch[-1][0])
        tokens, labels = (
            torch.from_numpy(np.array([row[at] + [0] * (longest - len(row[at])) for row in batch])) for at in (0, 1)
        )
        scores = network(forget(features[tokens], labels), tokens > 0, torch.tensor([int(row[2]) for row in batch]))
        loss = loss_of(scores, labels, tokens > 0)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        running += loss.item()
        if step % 500 == 0:
            print(f"step {step} of {len(plan)}: loss {running / 500:.4f}", flush=True)
            running = 0.0
    return network


def save(network: Network, words: Any) -> None:
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    table = weights["table.weight"].copy()
    table[PIECES_AT:WORDS_AT] *= 0.6  # the others were hidden in training
    scale = np.abs(table).max() / 127
    layers = range(len(DILATIONS))
    np.savez_compressed(
        DATA / "tagger.npz",
        table=np.round(table / scale).astype(np.int8),
        scale=scale,
        words=words,
        caseless=weights["caseless.weight"],
        kernels=np.ascontiguousarray([weights[f"layers.{at}.weight"].T.reshape(3, SIZE, SIZE) for at in layers]),
        biases=np.array([weights[f"layers.{at}.bias"] for at in layers]),
        head=(weights["head.weight"][1:] - weights["head.weight"][0]).T.copy(),
        head_bias=weights["head.bias"][1:] - weights["head.bias"][0],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pii/, signals/ and groundedness/")
    parser.add_argument("--epochs", type=int, default=4)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    data = examples.build(arguments.data, seed=0)
    save(train(data, arguments.epochs), data["words"])


if __name__ == "__main__":
    main()
