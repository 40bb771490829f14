"""Requests for the pipeline benchmarks: the load generator's turns, or the same spans holding real text."""

import base64
import gzip
import http.client
import importlib.util
import json
from contextlib import closing

import grpc
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support import wait_for

TEXTS = ("generated", "ragtruth", "tau")
PROTOCOLS = ("protobuf", "json", "grpc")


class Logs(bytes):
    pass


def read_set(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def requests(reference, turns, *, text="generated", seed=0, spans=512):
    """Serialised protobuf requests of at most `spans` spans each."""
    spec = importlib.util.spec_from_file_location("otlp_load", reference / "tools" / "otlp_load.py")
    tool = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tool)
    if text != "generated":
        tool.turn_attributes = _with_text(tool.turn_attributes, _exchanges(reference / "data", text))
    return tool.build_requests(turns, seed, spans)


def _exchanges(data, text):
    if text == "ragtruth":
        rows = read_set(data / "groundedness" / "ragtruth_qa.jsonl.gz")
        return [([("user", row["question"])], row["sources"], row["answer"]) for row in rows]
    exchanges = []
    for row in read_set(data / "signals" / "trajectories_tau.jsonl.gz"):
        said, results = [], []
        for message in (message for message in row["messages"] if message.get("content")):
            if message["role"] == "tool":
                results.append(message["content"])
                continue
            if message["role"] == "assistant" and said and said[-1][0] == "user":
                exchanges.append((list(said), results[-4:], message["content"]))
            if message["role"] != "system":
                said.append((message["role"], message["content"]))
    return exchanges


def _messages(*said):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in said])


def _with_text(generated, exchanges):
    def turn_attributes(seed, index):
        said, sources, answer = exchanges[index % len(exchanges)]
        # The sets are small. A reference makes each repeat new text, so that no cache flatters the result.
        sources = [f"{source} Ref {seed}-{index}." for source in sources]
        spans = generated(seed, index)
        agent, retrieval, chat, _ = (attributes for _, attributes in spans)
        agent["gen_ai.input.messages"] = _messages(said[-1])
        chat["gen_ai.input.messages"] = _messages(("system", "\n".join(sources)), *said)
        agent["gen_ai.output.messages"] = chat["gen_ai.output.messages"] = _messages(("assistant", answer))
        retrieval["gen_ai.retrieval.query.text"] = said[-1][1]
        retrieval["gen_ai.retrieval.documents"] = json.dumps([{"content": source} for source in sources])
        return spans

    return turn_attributes


def as_json(body):
    request = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64decode(span[key]).hex()
    return json.dumps(request).encode()


def send(bodies, port, protocol="protobuf", headers=None):
    """Send to a loopback port, one at a time, waiting out a 503. A body of logs is a `Logs`."""
    if protocol == "grpc":
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
            for body in bodies:
                export(body, timeout=300)
        return
    headers = {
        "Content-Type": "application/json" if protocol == "json" else "application/x-protobuf",
        **(headers or {}),
    }
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:

        def is_taken(body):
            connection.request("POST", "/v1/logs" if isinstance(body, Logs) else "/v1/traces", body, headers)
            reply = connection.getresponse()
            assert reply.status in (200, 503), reply.read()
            return reply.read() is not None and reply.status == 200

        for body in bodies:
            wait_for(lambda body=body: is_taken(body), timeout=300)
