"""CPU time from OTLP bytes to finished turns, beside the time that other back ends take only to decode the spans.

    python -m benchmarks.dialects DATA_DIR [--peers PYTHON]

DATA_DIR holds tools/otlp_load.py and the captures in otlp/. PYTHON is an interpreter with arize-phoenix and
mlflow-skinny. Each peer runs the functions that its own OTLP endpoint calls on a span before it stores it.
"""

import argparse
import gzip
import os
import pickle
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

Bodies = list[tuple[str, bytes]]  # signal, protobuf
ROUNDS = 9
QUIET = {"PHOENIX_TELEMETRY_ENABLED": "false", "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}


def groundwatch() -> Callable[[Bodies], int]:
    from groundwatch_core.otlp import decode
    from groundwatch_core.records import Turn
    from groundwatch_core.settings.traces import TraceSettings
    from groundwatch_processors.assembly import Assembler

    settings = TraceSettings()

    def run(bodies: Bodies) -> int:
        assembler = Assembler(settings)
        for signal, body in bodies:
            assembler.add(decode("logs" if signal == "logs" else "traces", body, is_json=False), 1.0, 0)
        return sum(isinstance(item, Turn) for item in assembler.close(1000.0))

    return run


def peer(name: str) -> Callable[[Bodies], int]:
    if name == "phoenix":
        from phoenix.trace.otel import decode_otlp_span

        def read(span, _resource):
            return decode_otlp_span(span)
    else:
        from mlflow.entities import Span
        from mlflow.tracing.otel.translation import translate_span_when_storing

        def read(span, resource):
            made = Span.from_otel_proto(span, resource=resource, keep_json_string_attributes=True)
            return translate_span_when_storing(made)

    def run(bodies: Bodies) -> int:
        requests = (ExportTraceServiceRequest.FromString(body) for signal, body in bodies if signal == "traces")
        groups = (group for request in requests for group in request.resource_spans)
        return len([read(span, one.resource) for one in groups for scope in one.scope_spans for span in scope.spans])

    return run


def seconds(run: Callable[[Bodies], int], bodies: Bodies) -> float:
    start = time.process_time()
    run(bodies)
    return time.process_time() - start


def seconds_in(process: subprocess.Popen[bytes], bodies: Bodies) -> float:
    assert process.stdin and process.stdout
    pickle.dump(bodies, process.stdin)
    process.stdin.flush()
    return float(process.stdout.readline())


def captures(reference: Path) -> list[Path]:
    return sorted(path.parent for path in reference.glob("otlp/*/expected.json"))


def repeated(folder: Path, copies: range) -> Bodies:
    """A capture many times over, each time with new trace ids."""
    from groundwatch_core.otlp import decode

    bodies = []
    for path in sorted(folder.glob("[0-9]*")):
        signal = "logs" if ".logs" in path.name else "traces"
        body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        request = decode(signal, body, is_json=path.suffix == ".json")
        if isinstance(request, ExportTraceServiceRequest):
            items = [span for one in request.resource_spans for scope in one.scope_spans for span in scope.spans]
        else:
            items = [log for one in request.resource_logs for scope in one.scope_logs for log in scope.log_records]
        parts = []
        for copy in copies:
            for item in items:
                item.trace_id = item.trace_id[:12] + copy.to_bytes(4)
            parts.append(request.SerializeToString())
        bodies.append((signal, b"".join(parts)))
    return bodies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA_DIR")
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--as-peer", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        run = peer(options.as_peer)
        with suppress(EOFError):
            while True:
                print(seconds(run, pickle.load(sys.stdin.buffer)), flush=True)
        return
    if options.data is None:
        parser.error("give DATA_DIR")
    load = runpy.run_path(str(options.data / "tools/otlp_load.py"))["build_requests"](1000, seed=1)
    inputs = {"otlp_load.py": [("traces", body) for body in load]}
    inputs |= {folder.name: repeated(folder, range(50)) for folder in captures(options.data)}
    ours, peers = groundwatch(), ("phoenix", "mlflow") if options.peers else ()
    with ExitStack() as running:
        timers = [partial(seconds, ours)]
        for name in peers:
            command = [options.peers, __file__, "--as-peer", name]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | QUIET)
            timers.append(partial(seconds_in, running.enter_context(process)))
        print("µs of CPU a turn", "groundwatch", *peers, *(["best peer / ours"] if peers else []), sep=" | ")
        for name, bodies in inputs.items():
            turns = ours(bodies)
            # They take turns, so that a busy moment on the machine falls on all alike.
            rounds = [[timer(bodies) for timer in timers] for _ in range(ROUNDS)]
            best = [min(times) for times in zip(*rounds, strict=True)]
            ratio = [f"{min(best[1:]) / best[0]:.1f}"] if peers else []
            print(name, *(f"{one / turns * 1e6:.0f}" for one in best), *ratio, sep=" | ")


if __name__ == "__main__":
    main()
