"""Data that an earlier version stored opens, whole. Never remake or remove one of these archives."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from groundwatch_evals.cases.sets import read_set
from tests.releases.freeze import SETTINGS, TURNS_A_STEP, exported, row_counts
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
