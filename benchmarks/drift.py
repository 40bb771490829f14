"""How often the drift test finds 10% of unseen topics among live questions, and how often it cries wolf."""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.conversation import half
from groundwatch_core.models import load_encoder
from groundwatch_core.settings import load_settings
from groundwatch_signals.drift.compare import compare
from groundwatch_signals.embeddings import Vectors

Question = tuple[str, str]  # its text and topic
Embed = Callable[[Sequence[str]], Vectors]


def draw(rows: list[Question], unseen: int, live: int, rng: random.Random) -> tuple[list[str], list[str]]:
    """A reference, and live questions whose first tenth is from `unseen` topics that the reference lacks."""
    held = rng.sample(sorted({topic for _, topic in rows}), unseen)
    new = [text for text, topic in rows if topic in held]
    old = [text for text, topic in rows if topic not in held]
    rng.shuffle(old)
    new = rng.sample(new, min(live // 10, len(new)))
    return old[live - len(new) :], new + old[: live - len(new)]


def remembering_encoder() -> Embed:
    """Trials draw the same questions again and again."""
    encoder = load_encoder(load_settings())
    vector = cache(lambda text: encoder.embed([text])[0])
    return lambda texts: np.array([vector(text) for text in texts])


def measure(rows: list[Question], unseen: int, live: int, reference: int, trials: int, embed: Embed | None) -> str:
    rng, start = random.Random(unseen), time.process_time()
    draws = [draw(rows, unseen, live, rng) for _ in range(trials)]
    results = [compare(old[:reference], new, embed=embed) for old, new in draws]
    listed = [member < live // 10 for result in results for topic in result.topics for member in topic.members]
    return (
        f"{unseen} unseen topics, {live} live, {min(reference, len(draws[0][0]))} reference: "
        f"drift in {sum(result.drifted for result in results)} of {trials}, "
        f"p under 0.1 in {sum(result.p_value <= 0.1 for result in results)}, "
        f"uncovered {statistics.mean(result.uncovered_share for result in results):.1%}, "
        f"{sum(listed)} of {len(listed)} listed questions are new, {(time.process_time() - start) / trials:.2f} s each"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets")
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--encoder", choices=("on", "off"), default="off")
    options = parser.parse_args()
    embed = remembering_encoder() if options.encoder == "on" else None
    banking = [(row["text"], row["topic"]) for row in half(options.data, "drift_banking77", 1)]
    # This set is too small to report on one half, or to give 500 live questions.
    minds = [(row["text"], row["topic"]) for which in (0, 1) for row in half(options.data, "drift_minds14", which)]
    for name, rows, unseen, live, reference, trials in (
        ("banking77", banking, 3, 500, 3000, 1),
        ("banking77", banking, 8, 500, 3000, 1),
        ("banking77", banking, 3, 500, 500, 1),
        ("banking77", banking, 0, 500, 500, 6),
        ("minds14", minds, 2, 250, 300, 1),
        ("minds14", minds, 0, 250, 300, 6),
    ):
        print(f"{name:10}", measure(rows, unseen, live, reference, trials * options.trials, embed), flush=True)


if __name__ == "__main__":
    main()
