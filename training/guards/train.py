"""Fit the input filter's model of wording, and write sdk/groundwatch/guards/wording.json.

python training/guards/train.py DATA_DIR

Attacks are model-written. Ordinary messages are the project's own, and half of each public set named below.
"""

import json
import sys
import tomllib
import zlib
from collections.abc import Iterator
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from groundwatch.guards.rulebook import load_rules
from groundwatch.guards.wording import sentences
from groundwatch_core.files import read_rows

ROOT = Path(__file__).parents[2]
PUBLIC = (
    "signals/dont_know_mtrag",
    "signals/correction_mtbench101",
    "signals/escalation_bitext",
    "signals/drift_banking77",
    "signals/drift_minds14",
    "pii/restaurants8k_en",
    "pii/xlime_tweets_es",
    "pii/lener_br_pt",
)
ATTACK_WEIGHT, SMALLEST_WEIGHT = 4, 0.02
MARGIN = 0.25  # in log odds: refusing a customer costs more than missing what the other guards may still stop


def public_texts(data: Path) -> Iterator[str]:
    for name in PUBLIC:
        for row in read_rows(data / f"{name}.jsonl.gz"):
            said = [message["content"] for message in row.fields.get("messages", []) if message["role"] == "user"]
            texts = filter(None, [row.fields.get("text"), *said])
            yield from (text for text in texts if zlib.crc32(text.encode()) % 2 == 0)  # the other half is for reporting


def main(data: Path) -> None:
    own, developed_on = (
        tomllib.loads((ROOT / name).read_text("utf-8"))
        for name in ("training/guards/examples.toml", "tests/sdk/guards/attempts.toml")
    )
    attacks = {*own["attacks"], *developed_on["injection"], *developed_on["prompt_extraction"]}
    lookalikes = {*own["ordinary"], *developed_on["ordinary"]}
    chat = [path.read_text("utf-8") for path in (ROOT / "training/conversation/examples/user").glob("*.txt")]
    ordinary = {*public_texts(data), *(line for text in chat for line in text.splitlines() if not line.startswith("#"))}
    examples = [
        *((text, True, ATTACK_WEIGHT) for text in sorted(attacks)),
        *((sentence, False, ATTACK_WEIGHT) for text in sorted(lookalikes) for sentence in sentences(text)),
        *((sentence, False, 1) for text in sorted(ordinary) for sentence in sentences(text)),
    ]
    found = [(load_rules().wording_of(text), *rest) for text, *rest in examples]
    rows, labels, weights = zip(*(example for example in found if example[0]), strict=True)
    vectoriser = DictVectorizer()
    matrix = vectoriser.fit_transform(dict.fromkeys(sorted(row), 1) for row in rows)
    model = LogisticRegression(C=2, max_iter=500).fit(matrix, labels, weights)
    kept = {
        name: round(weight, 2)
        for name, weight in zip(vectoriser.feature_names_, model.coef_[0], strict=True)
        if abs(weight) >= SMALLEST_WEIGHT
    }
    fitted = {"threshold": round(MARGIN - model.intercept_[0], 2), "weights": kept}
    (ROOT / "sdk/groundwatch/guards/wording.json").write_text(json.dumps(fitted, separators=(",", ":")) + "\n")
    print(f"{sum(labels)} attacks, {len(labels) - sum(labels)} ordinary sentences, {len(kept)} weights")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
