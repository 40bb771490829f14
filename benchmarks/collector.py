"""The collector's CPU for a turn, by protocol and by the number of spans in a request.

    python -m benchmarks.collector OTLP_LOAD_PY

OTLP_LOAD_PY is the load generator that supplies the four-span turns. One sender waits for each answer, so that no
two requests share a write to disk.
"""

import argparse
import gzip
import runpy
import tempfile
from collections.abc import Callable
from typing import Any

import grpc

from benchmarks.loads import as_json
from benchmarks.scale import cpu_seconds
from tests.support import SECRET
from tests.support.service import Service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("otlp_load_py")
    build = runpy.run_path(parser.parse_args().otlp_load_py)["build_requests"]
    loads = {turns: build(turns, 0, spans) for turns, spans in ((5120, 512), (1000, 4), (300, 1))}
    with (
        tempfile.TemporaryDirectory() as data,
        Service("--role", "collector", data=data, secret=SECRET) as service,
        grpc.insecure_channel(f"127.0.0.1:{service.grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel,
    ):

        def post(kind: str, encoding: str = "identity") -> Callable[[bytes], Any]:
            url, headers = f"{service.otlp_url}/v1/traces", {"Content-Type": kind, "Content-Encoding": encoding}
            return lambda body: service.http.post(url, content=body, headers=headers).raise_for_status()

        ways: dict[str, tuple[Callable[[bytes], bytes], Callable[[bytes], Any]]] = {
            "HTTP, protobuf": (bytes, post("application/x-protobuf")),
            "HTTP, protobuf, gzip": (lambda body: gzip.compress(body, 1), post("application/x-protobuf", "gzip")),
            "HTTP, JSON": (as_json, post("application/json")),
            "gRPC": (bytes, channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")),
        }
        print("| µs of CPU a turn | 512 spans a request | 4 | 1 |\n|---|---|---|---|")
        for name, (encode, send) in ways.items():
            costs = []
            for turns, bodies in loads.items():
                encoded, before = list(map(encode, bodies)), cpu_seconds(service.process.pid)
                for body in encoded:
                    send(body)
                costs.append(f"{(cpu_seconds(service.process.pid) - before) / turns * 1e6:.0f}")
            print(f"| {name} | {' | '.join(costs)} |")


if __name__ == "__main__":
    main()
