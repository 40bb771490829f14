"""Configuration, and what happens when the collector is slow, down or back."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

import groundwatch as gw
from groundwatch import attributes as names
from groundwatch import configuration
from groundwatch.sender import Limits
from tests.support import wait_for
from tests.support.sdk import values


def talk(steps=0, document="d"):
    with gw.turn("q"):
        for _ in range(steps):
            with gw.retrieval("q") as retrieval:
                retrieval.documents = [document]


def test_a_burst_of_5000_spans_against_a_stalled_collector_loses_none(receiver):
    receiver.open.clear()
    gw.init("shop", endpoint=receiver.url)
    for _ in range(1250):
        talk(3)
    assert not gw.flush(0.05)
    receiver.open.set()
    assert gw.flush(120)
    assert len({span.span_id for span in receiver.spans}) == 5000


def test_drops_are_counted_reported_once_and_mark_their_turn(receiver, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "8")
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    gw.init("shop", endpoint=receiver.url)
    talk(20)
    assert not gw.flush()
    talk(1)
    assert gw.flush()
    first, second = (values(span) for span in receiver.spans if names.TURN in values(span))
    assert (gw.dropped_spans(), first[names.DROPPED_SPANS], first[names.CUT]) == (12, 12, True)
    assert not {names.DROPPED_SPANS, names.CUT} & second.keys()
    assert caplog.text.count("Dropped spans") == 1


def test_the_queue_is_bounded_in_bytes(receiver, monkeypatch):
    monkeypatch.setattr(configuration, "queue_limits", lambda: Limits(queue_bytes=3500, delay=600))
    gw.init("shop", endpoint=receiver.url)
    talk(5, "x" * 1000)
    assert gw.dropped_spans() == 2


def test_large_spans_are_split_over_requests(receiver):
    gw.init("shop", endpoint=receiver.url)
    talk(24, "x" * 3_000_000)
    assert gw.flush(120)
    assert len(receiver.spans) == 25
    assert max(map(len, receiver.bodies)) < 8 * 2**20


def test_spans_outlive_an_outage_longer_than_the_exporters_patience(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")
    receiver.status = 503
    gw.init("shop", endpoint=receiver.url)
    talk(1)
    assert not gw.flush(0.01)
    wait_for(lambda: receiver.refused)
    receiver.status = 200
    assert gw.flush(120)
    assert len({span.span_id for span in receiver.spans}) == 2


def test_a_batch_that_is_never_taken_is_given_up_and_counted(receiver, monkeypatch):
    monkeypatch.setattr(configuration, "queue_limits", lambda: Limits(retry_for=0))
    receiver.status = 400
    gw.init("shop", endpoint=receiver.url)
    talk(1)
    assert not gw.flush()
    receiver.status = 200
    talk()
    assert gw.flush()
    assert [values(span)[names.DROPPED_SPANS] for span in receiver.spans] == [2]


def test_spans_leave_without_a_flush(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
    gw.init("shop", endpoint=receiver.url)
    talk()
    assert len(wait_for(lambda: receiver.spans)) == 1


def test_init_again_after_shutdown(receiver):
    for service in ("first", "second"):
        gw.init(service, endpoint=f"{receiver.url}/v1/traces")
        talk()
        assert gw.shutdown()
        talk()
    assert [values(group.resource)["service.name"] for group in receiver.resources] == ["first", "second"]
    assert (len(receiver.spans), set(receiver.paths)) == (2, {"/v1/traces"})


def test_opentelemetrys_variables(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{receiver.url}/otlp/")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "from-env")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "region=eu")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    monkeypatch.setenv("GROUNDWATCH_TOKEN", "t0ken\n")
    gw.init()
    talk()
    assert gw.flush()
    headers, resource = receiver.headers[0], values(receiver.resources[0].resource)
    assert receiver.paths == ["/otlp/v1/traces"]
    assert [headers[name] for name in ("x-team", "content-encoding", "authorization")] == [
        "shop",
        "gzip",
        "Bearer t0ken",
    ]
    assert (resource["service.name"], resource["region"]) == ("from-env", "eu")


@pytest.mark.parametrize(("name", "value"), [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none")])
def test_the_environment_can_turn_it_off(receiver, monkeypatch, name, value):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    monkeypatch.setenv(name, value)
    gw.init("shop")
    talk()
    assert gw.flush()
    assert not receiver.spans


def test_grpc(monkeypatch):
    class Service(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            seen.append((request.resource_spans[0].scope_spans[0].spans[0].name, dict(context.invocation_metadata())))
            return trace_service_pb2.ExportTraceServiceResponse()

    seen, server = [], grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    try:
        gw.init("shop", endpoint=f"http://127.0.0.1:{port}", token="t0ken")
        talk()
        assert gw.flush()
    finally:
        gw.shutdown()
        server.stop(None)
    assert [(name, metadata["authorization"]) for name, metadata in seen] == [("invoke_agent shop", "Bearer t0ken")]


@pytest.mark.parametrize(
    ("options", "variables", "complaint"),
    [
        ({"endpoint": "localhost:4318"}, {}, "http:// or https:// URL"),
        ({"token": "a\nb"}, {}, "printable ASCII"),
        ({}, {"OTEL_BSP_MAX_QUEUE_SIZE": "many"}, "OTEL_BSP_MAX_QUEUE_SIZE"),
        ({}, {"OTEL_EXPORTER_OTLP_PROTOCOL": "udp"}, "OTEL_EXPORTER_OTLP_PROTOCOL"),
    ],
)
def test_bad_configuration_raises(monkeypatch, options, variables, complaint):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=complaint):
        gw.init("shop", **options)
