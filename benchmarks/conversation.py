"""Accuracy, false positives and CPU time of the conversation signals, on rows that they were not trained on."""

import argparse
import random
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from groundwatch_core.files import read_rows
from groundwatch_core.records import Turn
from groundwatch_core.settings import load_settings
from groundwatch_processors.messages import turn_from_row
from groundwatch_signals.conversation import ConversationSignals
from tests.support.chats import turns_from_messages

Row = dict[str, Any]
SIGNALS = ("dont_know", "escalation", "correction", "false_claim")
LABELLED = (
    "dont_know_financebench",
    "dont_know_mtrag",
    "escalation_bitext",
    "escalation_rasa",
    "correction_mtbench101",
    "correction_ukp",
    "support_cases",
)
WRITTEN = Path(__file__).parents[1] / "training/conversation/held_out.jsonl"


def half(data: Path, name: str, which: int, key: str = "id") -> list[Row]:
    """Half 0 is for training and tuning, and half 1 for reporting."""
    rows = (row.fields for row in read_rows(next(data.glob(f"{name}.jsonl*"))))
    return [row for row in rows if zlib.crc32(str(row[key]).encode()) % 2 == which]


def intent_pairs(rows: list[Row]) -> Iterator[Row]:
    """A second question of the same intent stands for a reworded repeat, and one of another intent for a new one."""
    rng, groups = random.Random(0), defaultdict(list)
    for row in rows:
        groups[row["lang"]].append(row)
    for first in rng.sample(rows, min(500, len(rows))):
        for same in (True, False):
            others = groups[first["lang"]]
            second = rng.choice(
                [row for row in others if row is not first and (row["topic"] == first["topic"]) == same]
            )
            texts = zip(("user", "assistant", "user"), (first["text"], "See the app.", second["text"]), strict=True)
            messages = [{"role": role, "content": text} for role, text in texts]
            yield {"signal": "correction", "label": same, "messages": messages}


def labelled_sets(data: Path, which: int) -> dict[str, list[Row]]:
    sets = {name: half(data, name, which) for name in LABELLED}
    sets |= {
        f"{name} pairs": list(intent_pairs(half(data, f"drift_{name}", which))) for name in ("banking77", "minds14")
    }
    for row in read_rows(WRITTEN) if which else ():
        sets.setdefault(f"written {row.fields['set']}", []).append(row.fields)
    return sets


def ordinary_traffic(data: Path, which: int) -> dict[str, list[Turn]]:
    """Conversations that end in a transfer are left out, since their escalations are real."""
    trajectories = [row for row in half(data, "trajectories_tau", which, "task") if not row["outcome"]["transferred"]]
    # Each question follows an answer, or no correction could be found in it.
    greeting = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "How can I help?"}]
    return {
        "trajectories_tau": [turn for row in trajectories for turn in turns_from_messages(row["messages"])],
        "drift_banking77": [
            turn_from_row({"messages": greeting, "question": row["text"]})
            for row in half(data, "drift_banking77", which)
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets")
    parser.add_argument(
        "--half", type=int, choices=(0, 1), default=1, help="0 is the half used for training and tuning"
    )
    parser.add_argument("--encoder", choices=("on", "off"), default="off", help="the second stage")
    options = parser.parse_args()
    signals = ConversationSignals(load_settings(conversation_encoder=options.encoder))
    signals.score([turn_from_row({"question": "load", "answer": "the weights"})])
    spent = scored = 0.0

    def score(turns: list[Turn]) -> tuple[list[Any], str]:
        nonlocal spent, scored
        start = time.process_time()
        verdicts = signals.score(turns)
        seconds = time.process_time() - start
        spent, scored = spent + seconds, scored + len(turns)
        return verdicts, f"{seconds / len(turns) * 1e6:4.0f} µs a turn"

    for name, rows in labelled_sets(options.data, options.half).items():
        verdicts, speed = score([turn_from_row(row) for row in rows])
        for signal in SIGNALS:
            judged = zip(rows, verdicts, strict=True)
            pairs = [(row["label"], bool(getattr(got, signal))) for row, got in judged if row["signal"] == signal]
            if pairs:
                hits, false, missed = (pairs.count(pair) for pair in ((True, True), (False, True), (True, False)))
                print(
                    f"{name:24}{signal:12} F1 {2 * hits / (2 * hits + false + missed):.3f}  {len(pairs):4} rows, "
                    f"{hits:3} found, {missed:3} missed, {false:3} false  {speed}"
                )
    for name, turns in ordinary_traffic(options.data, options.half).items():
        verdicts, speed = score(turns)
        for signal in SIGNALS:
            if flags := [flag for verdict in verdicts if (flag := getattr(verdict, signal)) is not None]:
                print(f"{name:24}{signal:12} flagged {sum(flags) / len(flags):.2%} of {len(flags)}  {speed}")
    print(f"all: {spent / scored * 1e6:.0f} µs of CPU a turn")


if __name__ == "__main__":
    main()
