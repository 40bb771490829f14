"""Data that an earlier version stored opens, whole. Never remake or remove one of these archives."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from groundwatch_core.settings import Settings
from groundwatch_evals.cases.sets import read_set
from groundwatch_evals.documents import to_json
from groundwatch_evals.reports import Reports
from tests.releases.freeze import SETTINGS, TURNS_A_STEP, exported, printed, row_counts
from tests.support import SECRET, wait_for
from tests.support.service import Service

RELEASES = ["0.1.0"]


@pytest.fixture(params=RELEASES)
def data(request, tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDWATCH_SECRET", SECRET)
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.zip"), tmp_path / "data")
    return tmp_path / "data"


def expected(data):
    return json.loads((data / "expected.json").read_text())


def test_the_store_gives_every_field_that_it_gave_and_keeps_every_row(data):
    before, now = expected(data)["export"], exported(data)
    assert any(row["answer"] for row in before)
    assert [{name: row[name] for name in old} for old, row in zip(before, now, strict=True)] == before
    counts = row_counts(data)
    assert [table for table, rows in expected(data)["rows"].items() if counts[table] < rows] == []


def test_records_that_wait_in_the_stream_are_processed(data):
    for topic in (data / "stream").glob("*.db"):
        with closing(sqlite3.connect(topic)) as stream, stream:
            assert stream.execute("UPDATE records SET arrival = ?", (time.time(),)).rowcount  # or they have expired
    with Service("--data", data, **SETTINGS) as service:
        wait_for(lambda: service.metric("groundwatch_verdicts_total", signal="groundedness") == 3 * TURNS_A_STEP)
    rows = exported(data)
    assert len(rows) == len(expected(data)["export"]) + TURNS_A_STEP
    assert all(row["grounding_state"] for row in rows)


def test_the_eval_set_reads(data):
    written = [json.loads(line)["input"] for line in (data / "cases.jsonl").read_text("utf-8").splitlines()]
    questions = [said if isinstance(said, str) else said[-1]["content"] for said in written]
    assert questions
    assert [case.question for case in read_set(data / "cases.jsonl").cases] == questions


def holds(now, before):
    """Whether a JSON value has all that it had. It may have gained fields."""
    if isinstance(before, dict):
        return all(name in now and holds(now[name], value) for name, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def test_each_kind_of_report_reads_whole_with_its_trials(data):
    reports = Reports(Settings(data=data, **SETTINGS))
    assert sorted(entry.kind for entry in reports.list()) == ["calibration", "eval", "gate", "redteam"]
    for entry in reports.list():
        shown = json.loads(printed("eval", "show", entry.id, "--json", "--data", data))
        assert holds(shown, json.loads(reports.path(entry.id).read_bytes())), entry.kind
        assert entry.name in reports.html(entry.id)
        if entry.kind in ("eval", "redteam"):
            written = map(json.loads, reports.trials_path(entry.id).read_bytes().splitlines())
            in_order = sorted(written, key=lambda trial: (trial["case"], trial["number"]))
            assert in_order
            assert holds(json.loads(to_json(reports.trials(entry.id))), in_order), entry.kind
