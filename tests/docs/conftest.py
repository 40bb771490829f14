"""What the manual's reader has before any page: an assistant, a store with an alert, labels and an eval set."""

import os
import shutil
import time

import pytest

from groundwatch_app.demo.content import TOPICS
from groundwatch_core.settings import load_settings
from groundwatch_core.store import open_store
from groundwatch_core.store.labels import Label
from tests.support.console import planted_alert
from tests.support.evals import write_rows
from tests.support.turns import fill, make_turn, make_verdict

SECRET = "a-secret-for-the-manual"
ASSISTANT = """
from groundwatch_app.demo.assistant import corrected, desk

def answer(question, history, context):
    return desk(question, history, context=context, grounding=False) if context else corrected(question)
"""


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "shop").mkdir()
    (folder / "shop/assistant.py").write_text(ASSISTANT)
    (folder / "config/groundwatch").mkdir(parents=True)
    (folder / "config/groundwatch/secret").write_text(SECRET + "\n")
    settings, since = load_settings(data=folder / "groundwatch-data", sample_rate=1, secret=SECRET), time.time() - 3600
    questions = [question for topic in TOPICS.values() for question in topic["es"].questions]
    turns = [make_turn(number, question=text, time=since + number) for number, text in enumerate(questions)]
    turns[0].user_id, turns[1].conversation_id, turns[1].service = "reader-1823", "conv-94065db0", "shop-assistant"
    with open_store(settings) as store:
        fill(store, settings, turns, [make_verdict(n % 2 == 0, false_claim=n == 2) for n in range(len(turns))])
        planted_alert(store, since)
        for rater in ("ana", "rui"):
            store.labels.add(Label(turns[2].id, "false_claim", rater, "label", "no", None, False, False, since))
    (folder / "evals").mkdir()
    cases = [{"id": number, "input": questions[0], "pattern": r"\w"} for number in range(30)]
    write_rows(folder / "evals/cases.jsonl", cases)
    (folder / "evals/suite.toml").write_text('cases = "cases.jsonl"\ntarget.python = "shop.assistant:answer"')
    (folder / "evals/policy.toml").write_text('suite = "suite.toml"')
    return folder


@pytest.fixture
def in_project(project, tmp_path, monkeypatch):
    """Work in a copy of it, with its secret file."""
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project"))
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.abspath("config"))
    monkeypatch.delenv("GROUNDWATCH_SECRET")
    monkeypatch.setenv("GROUNDWATCH_GROUNDEDNESS", "fast")
    monkeypatch.setenv("GROUNDWATCH_QUIET_PERIOD", "0.1")
