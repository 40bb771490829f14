"""`serve` from OTLP to stored verdicts, beside MLflow's server storing the same spans.

    python -m benchmarks.pipeline REFERENCE_DIR [--mlflow PROGRAM] [--cases main interfaces text dialects overload idle]

REFERENCE_DIR holds tools/otlp_load.py and data/. PROGRAM is the `mlflow` of an environment of its own.
Speed is turns per CPU second of the server's processes, after a warm-up.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.dialects import captures, repeated
from benchmarks.loads import PROTOCOLS, TEXTS, Logs, as_json, requests, send
from tests.support import SECRET, free_port, run_command, running, wait_for
from tests.support.service import Service

WARM_UP = 256
MLFLOW_OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(process):
    return sum(sum(member.cpu_times()[:2]) for member in family(process))


def peak_megabytes(process):
    statuses = (Path(f"/proc/{member.pid}/status").read_text() for member in family(process))
    return round(sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1000)


def folder_bytes(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def count(database, query):
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return connection.execute(query).fetchone()[0]


def wait_for_rows(folder, turns, tables=("turns", "verdicts")):
    """From outside the server, so that watching costs it nothing."""
    for table in tables:
        query = f"SELECT coalesce(max(rowid), 0) FROM {table}"
        wait_for(lambda query=query: count(Path(folder, "store.db"), query) >= turns, timeout=3600)


def figures(process, began, turns):
    return {"turns_per_cpu_second": round(turns / (cpu_seconds(process) - began)), "peak_mb": peak_megabytes(process)}


def groundwatch(warm_up, bodies, turns, mode, protocol="protobuf"):
    with (
        tempfile.TemporaryDirectory() as folder,
        Service("--data", folder, groundedness=mode, secret=SECRET) as service,
    ):
        send(warm_up, service.otlp_port)
        wait_for_rows(folder, WARM_UP)
        bodies = [as_json(body) for body in bodies] if protocol == "json" else bodies
        began = cpu_seconds(service.process)
        send(bodies, service.grpc_port if protocol == "grpc" else service.otlp_port, protocol)
        wait_for_rows(folder, WARM_UP + turns)
        found = figures(service.process, began, turns)
        shed = service.metric("groundwatch_verdicts_total", state="unscored")
        assert (service.stop(), shed) == (0, 0), service.log()
        return found | {"disk_bytes_a_turn": folder_bytes(folder) // (WARM_UP + turns)}


def mlflow(program, warm_up, bodies, turns):
    port, headers = free_port(), {"x-mlflow-experiment-id": "0"}

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with tempfile.TemporaryDirectory() as folder:
        argv = [program, "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
        argv += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with running(argv, cwd=folder, env=os.environ | MLFLOW_OFFLINE, **quiet) as server:
            members = wait_for(lambda: is_up() and family(server), timeout=600)
            try:
                send(warm_up, port, headers=headers)
                began = cpu_seconds(server)
                send(bodies, port, headers=headers)
                found = figures(server, began, turns)
            finally:
                for member in members[1:]:  # its launcher does not pass a signal on
                    member.terminate()
                psutil.wait_procs(members[1:], 30)
        assert count(f"{folder}/mlflow.db", "SELECT count(*) FROM spans") == sum(map(spans_in, warm_up + bodies))
        return found | {"disk_bytes_a_turn": folder_bytes(folder) // (WARM_UP + turns)}


def spans_in(body):
    resources = ExportTraceServiceRequest.FromString(body).resource_spans
    return sum(len(scope.spans) for resource in resources for scope in resource.scope_spans)


def dialect(folder, warm_up, turns, program):
    """A library's captured requests, 50 copies at a time. MLflow is spared the log records."""
    each = 50 * len(json.loads((folder / "expected.json").read_bytes())["turns"])
    rounds = [repeated(folder, range(50 * at, 50 * at + 50)) for at in range(-(-turns // each))]
    bodies = [Logs(body) if signal == "logs" else body for sent in rounds for signal, body in sent]
    show(f"{folder.name}, off", groundwatch(warm_up, bodies, each * len(rounds), "off"))
    if program:
        spans = [body for body in bodies if not isinstance(body, Logs)]
        show(f"{folder.name}, MLflow", mlflow(program, warm_up, spans, each * len(rounds)))


def overload(reference, seconds=60, rate=128):
    """Offer `accurate` many times what it can score. A sample of RAGTruth's answers must give the rate of all."""
    bodies = requests(reference, seconds * rate, text="ragtruth", spans=4 * rate)
    options = {"secret": SECRET, "shed_after": 15}
    with tempfile.TemporaryDirectory() as folder, Service("--data", folder, **options) as service:
        lags = []
        for number, body in enumerate(bodies):
            send([body], service.otlp_port)
            time.sleep(1)
            lags.append(number + 1 - count(Path(folder, "store.db"), "SELECT count(*) FROM turns") / rate)
        wait_for_rows(folder, seconds * rate)
        states = {
            name: service.metric("groundwatch_verdicts_total", signal="groundedness", state=name) or 0
            for name in ("yes", "no", "unscored")
        }
    judged = states["yes"] + states["no"]
    return {
        "worst_recording_delay_s": round(max(lags)),
        "judged": judged,
        "shed": states["unscored"],
        "grounded": round(states["yes"] / judged, 3),
        "grounded_when_all_are_scored": grounded_share(reference / "data" / "groundedness" / "ragtruth_qa.jsonl.gz"),
    }


def grounded_share(path):
    verdicts = [json.loads(line)["grounded"] for line in run_command("score", path).stdout.splitlines()]
    return round(verdicts.count(True) / (len(verdicts) - verdicts.count(None)), 3)


def idle(mode, seconds=30):
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory() as folder,
        Service("--data", folder, groundedness=mode, secret=SECRET) as service,
    ):
        ready = time.monotonic() - began
        time.sleep(5)
        before = cpu_seconds(service.process)
        time.sleep(seconds)
        share = (cpu_seconds(service.process) - before) / seconds
        return {
            "ready_s": round(ready, 1),
            "idle_share_of_a_core": round(share, 4),
            "peak_mb": peak_megabytes(service.process),
        }


def show(name, found):
    print(f"{name:44}", json.dumps(found), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--mlflow")
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    cases = ["main", "interfaces", "text", "dialects", "overload", "idle"]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()
    warm_up = requests(options.reference, WARM_UP, seed=options.seed + 1)

    def compare(name, turns, modes, protocols=("protobuf",), **shape):
        bodies = requests(options.reference, turns, seed=options.seed, **shape)
        for protocol in protocols:
            for mode in modes:
                show(f"{name}, {protocol}, {mode}", groundwatch(warm_up, bodies, turns, mode, protocol))
        if options.mlflow:
            fewer = turns // 5  # it is slow, and its speed does not depend on the count
            bodies = requests(options.reference, fewer, seed=options.seed, **shape)
            show(f"{name}, protobuf, MLflow", mlflow(options.mlflow, warm_up, bodies, fewer))

    if "main" in options.cases:
        compare("512 spans a request", options.turns, ["off", "fast"])
    if "interfaces" in options.cases:
        compare("512 spans a request", options.turns // 2, ["off"], PROTOCOLS[1:])
        compare("1 span a request", options.turns // 10, ["off"], PROTOCOLS, spans=1)
    if "text" in options.cases:
        for text in TEXTS[1:]:
            compare(f"{text} text", options.turns // 4, ["off", "fast"], text=text)
    if "dialects" in options.cases:
        for folder in captures(options.reference):
            dialect(folder, warm_up, options.turns // 4, options.mlflow)
    if "overload" in options.cases:
        show("accurate, overloaded", overload(options.reference))
    if "idle" in options.cases:
        show("accurate, idle", idle("accurate"))


if __name__ == "__main__":
    main()
