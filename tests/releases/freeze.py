"""Keep a data folder as this version writes it: `python -m tests.releases.freeze`, once for each new stored format.

It holds stored turns, turns that wait to be scored, spans that wait to be assembled, an eval set, and a report of
each kind.
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import chdir, closing
from importlib.metadata import version
from pathlib import Path

from groundwatch_core.settings import Settings
from groundwatch_core.store import open_store
from groundwatch_core.store.forgetting import CONVERSATION
from groundwatch_core.store.labels import Label
from tests.scale.traffic import Traffic
from tests.support import SECRET, run_command, wait_for
from tests.support.console import planted_alert
from tests.support.service import Service

TURNS_A_STEP = 12
SETTINGS = {"secret": SECRET, "groundedness": "fast", "sample_rate": 0.5, "quiet_period": 1, "retention_days": 36500}


def row_counts(data):
    with closing(sqlite3.connect(data / "store.db")) as store:
        tables = [name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: store.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}


def printed(*command):
    result = run_command(*command)
    assert result.exit_code == 0, result.output
    return result.stdout


def exported(data):
    return [json.loads(line) for line in printed("export", "--data", data).splitlines()]


def _send(service, traffic):
    for turns in (TURNS_A_STEP, 0):
        service.post(traffic.request(turns)).raise_for_status()


def _fill(data):
    traffic = Traffic(seed=1)
    with Service("--data", data, **SETTINGS) as service:
        _send(service, traffic)
        rating = {"id": "r1", "kind": "rating", "conversation_id": "chat-0", "value": 0, "comment": "Soy Ana Ruiz"}
        service.http.post(f"{service.url}/api/v1/feedback", json=rating).raise_for_status()
        wait_for(lambda: service.metric("groundwatch_verdicts_total", signal="groundedness") == TURNS_A_STEP)
    with open_store(Settings(data=data, **SETTINGS)) as store:
        planted_alert(store)
        turn = next(iter(store.turns.conversation(store.keys.identifier(CONVERSATION, "chat-0"))))
        store.labels.add(Label(turn.id, "grounded", "rita", "label", "no", "Otro plazo", False, True, turn.time))
    printed("users", "add", "rita", "--role", "reviewer", "--data", data)
    printed("erase", "--conversation", "chat-3", "--data", data)
    with tempfile.TemporaryDirectory() as copy:  # a store notes the paths of its sets
        printed("cases", "add", data / "cases.jsonl", "--sample", "--data", shutil.copytree(data, f"{copy}/data"))
    with Service("--data", data, "--role", "collector", "--role", "processor", **SETTINGS) as service:
        _send(service, traffic)
    with Service("--data", data, "--role", "collector", **SETTINGS) as service:
        _send(service, traffic)


def _report(data):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copy(data / "cases.jsonl", "cases.jsonl")
        target = "groundwatch_app.demo.assistant:after"
        printed(
            "eval", "cases.jsonl", "--target", target, "--groundedness", "fast", "--out", "run.json", "--data", data
        )
        Path("policy.toml").write_text("min_cases = 1")
        assert run_command("gate", "policy.toml", "run.json", "--data", data).stdout
        raters = {"first": "human", "second": "human", "judge": "model"}
        labels = (
            {"item": item, "rater": rater, "kind": kind, "label": item % (2 + (kind == "model")) == 0}
            for item in range(12)
            for rater, kind in raters.items()
        )
        Path("labels.jsonl").write_text("\n".join(map(json.dumps, labels)))
        printed("calibrate", "labels.jsonl", "--data", data)
        printed("redteam", "--demo", "--option", "guards=block", "--option", "grounding=false", "--data", data)


def main():
    os.environ["GROUNDWATCH_SECRET"] = SECRET
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        _fill(data)
        _report(data)
        (data / "expected.json").write_text(json.dumps({"export": exported(data), "rows": row_counts(data)}))
        shutil.rmtree(data / "hosts")
        for lock in data.rglob("*.lock"):
            lock.unlink()
        shutil.make_archive(str(Path(__file__).with_name(version("groundwatch"))), "zip", data)


if __name__ == "__main__":
    main()
