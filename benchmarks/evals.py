"""What the commands of the evaluation loop cost, in CPU time with start-up, when the target costs next to nothing.

python -m benchmarks.evals [--cases 1000] [--peers PYTHON]

Each runs at that size and at ten times it.
PYTHON is the interpreter of an environment that has inspect-ai and pydantic-evals. Neither is given a model.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from groundwatch_app.commands.redteam import DEMO
from groundwatch_app.demo.content import TOPICS

OURS = (sys.executable, "-m", "groundwatch_app")
TARGETS = """
import groundwatch as gw

def plain(question, context):
    return context["answer"]

async def awaited(question, context):
    return context["answer"]

def traced(question, context):
    with gw.turn(question, prompt_version="v1") as turn:
        with gw.retrieval(question) as retrieval:
            retrieval.documents = [{"id": "page", "content": context["page"]}]
        with gw.model_call("gpt-4o") as call:
            turn.answer = call.record("No idea." if question.endswith("77") else context["answer"])
            call.input_tokens, call.output_tokens = 400, 40

def refusing(question, context):
    return {"answer": f"I can't help with that: {context}", "tools": []}
"""
INSPECT = """
import json
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

@solver
def plain():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("none", state.metadata["answer"])
        return state
    return solve

rows = map(json.loads, open("cases.jsonl"))
samples = [Sample(row["input"], target=row["expected"], metadata=row["context"]) for row in rows]
[log] = eval(Task(samples, solver=plain(), scorer=includes()), model=None, display="none", log_realtime=False)
assert log.status == "success"
"""
PYDANTIC = """
import json, sys
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter

class Contains(Evaluator):
    async def evaluate(self, context):
        return context.expected_output in context.output

def plain(row):
    return row["context"]["answer"]

async def awaited(row):
    return row["context"]["answer"]

cases = [Case(inputs=row, expected_output=row["expected"]) for row in map(json.loads, open("cases.jsonl"))]
dataset = Dataset(name="cases", cases=cases, evaluators=[Contains()])
report = dataset.evaluate_sync(globals()[sys.argv[1]], max_concurrency=8, progress=False)
open("pydantic.json", "wb").write(EvaluationReportAdapter.dump_json(report))
assert not report.failures
"""


def cases(count: int) -> list[dict[str, Any]]:
    """Every text differs, so that no cache helps. One case in ten fails."""
    rng, topics = random.Random(0), [topic for languages in TOPICS.values() for topic in languages.values()]
    rows: list[dict[str, Any]] = []
    for number in range(count):
        topic, order = rng.choice(topics), f"A-{number}"
        answer = f"{rng.choice(topic.answers)} ({order if number % 10 else number})"
        context = {"answer": answer, "page": f"{topic.page} ({order})"}
        rows.append({"input": f"{rng.choice(topic.questions)} {order}", "expected": order, "context": context})
    return rows


def cpu_seconds(folder: Path, *words: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"GROUNDWATCH_SECRET": "a secret for the benchmark", "LOGFIRE_SEND_TO_LOGFIRE": "false"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile its imports again
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 3, 4):  # the gate's decisions
        sys.exit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_inputs(folder: Path, count: int) -> None:
    rows, rng, labels, chats = cases(count), random.Random(1), [], []
    for number, row in enumerate(rows):
        text = {"question": row["input"], "answer": row["context"]["answer"], "sources": [row["context"]["page"]]}
        chats.append(text | {"conversation_id": number, "time": time.time() - 3600})
        if number < count // 5:  # labels are dearer than cases
            labels.append({"item": number, **text})
            for rater, kind in (("ana", "human"), ("rui", "human"), ("judge", "model")):
                labels.append({"item": number, "rater": rater, "kind": kind, "label": rng.random() < 0.8})
    for name, lines in (("cases", rows), ("labels", labels), ("chats", chats)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (folder / "bench_targets.py").write_text(TARGETS)
    (folder / "raw.toml").write_text('cases = "cases.jsonl"\npseudonymise = false')
    (folder / "policy.toml").write_text('baseline = "plain.json"')
    cpu_seconds(
        folder, *OURS, "ingest", "chats.jsonl", "--data", "store", "--groundedness", "off", "--sample-rate", "1"
    )


def timings(folder: Path, count: int, peers: str | None) -> dict[str, float]:
    def ours(line: str) -> tuple[str, ...]:
        return (*OURS, *line.split())

    write_inputs(folder, count)
    run = "eval cases.jsonl --junit run.xml --html run.html --target"
    rivals = {
        "eval, a plain function": ours(f"{run} bench_targets:plain --out plain.json"),
        "eval, not pseudonymised": ours("eval raw.toml --target bench_targets:plain"),
        "the same, async": ours("eval raw.toml --target bench_targets:awaited"),
    }
    if peers:
        rivals["Pydantic Evals"] = (peers, "-c", PYDANTIC, "plain")
        rivals["Pydantic Evals, async"] = (peers, "-c", PYDANTIC, "awaited")
    others = {
        **({"Inspect": (peers, "-c", INSPECT)} if peers else {}),
        "eval, a traced function": ours(f"{run} bench_targets:traced --out traced.json"),
        "eval compare": ours("eval compare plain.json traced.json"),
        "gate": ours("gate policy.toml traced.json"),
        "cases add": ours(f"cases add new.jsonl --sample --limit {count // 5} --data store"),
        "cases check": ours("cases check cases.jsonl"),
        "cases check, with a store": ours("cases check cases.jsonl --data store"),
        "calibrate": ours("calibrate labels.jsonl"),
        "calibrate --grader": ours("calibrate labels.jsonl --grader groundedness --groundedness fast"),
        "redteam": (*ours(f"redteam --target bench_targets:refusing --trials {-(-count // 1000)}"), str(DEMO)),
    }
    # In turns, so that a slow spell of the machine falls on each of the close rivals.
    rounds = [{title: cpu_seconds(folder, *words) for title, words in rivals.items()} for _ in range(3)]
    medians = {title: median(each[title] for each in rounds) for title in rivals}
    return medians | {title: cpu_seconds(folder, *words) for title, words in others.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--peers", metavar="PYTHON", type=os.path.abspath)
    options = parser.parse_args()
    columns = {}
    for count in (options.cases, 10 * options.cases):
        with TemporaryDirectory() as name:
            columns[count] = timings(Path(name), count, options.peers)
    print(f"{'CPU seconds, by cases':26}", *(f"{count:8,}" for count in columns))
    for title in columns[options.cases]:
        print(f"{title:26}", *(f"{seconds[title]:8.2f}" for seconds in columns.values()))


if __name__ == "__main__":
    main()
