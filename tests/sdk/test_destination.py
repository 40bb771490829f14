"""Conversations never go, unasked, to the back end that the application traces to."""

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import groundwatch as gw
from groundwatch import host
from groundwatch.destination import Destination
from tests.support.sdk import Receiver

PRIVATE = "rosa@example.com"


@pytest.fixture
def vendor(monkeypatch):
    with Receiver() as started:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", started.url)
        yield started


@pytest.fixture
def provider():
    yield (made := TracerProvider(shutdown_on_exit=False))
    gw.shutdown()
    made.shutdown()
    host.join(None)


class Wrapper(SpanProcessor, SpanExporter):
    def __init__(self, inner):
        self.inner = inner

    def shutdown(self):
        self.inner.shutdown()


def talk():
    with gw.turn(PRIVATE):
        pass
    return gw.flush()


def has_text(receiver):
    return any(PRIVATE.encode() in body for body in receiver.bodies)


@pytest.mark.parametrize(
    "processor",
    [SimpleSpanProcessor, BatchSpanProcessor, lambda exporter: Wrapper(BatchSpanProcessor(Wrapper(exporter)))],
    ids=["simple", "batch", "wrapped"],
)
def test_the_variable_is_refused_where_the_application_exports_by_it(vendor, provider, processor):
    provider.add_span_processor(processor(OTLPSpanExporter()))
    with pytest.raises(ValueError, match="GROUNDWATCH_ENDPOINT"):
        gw.init("shop", tracer_provider=provider)


def test_a_grpc_exporter_is_told_apart_by_its_address(vendor, receiver, provider):
    provider.add_span_processor(SimpleSpanProcessor(GrpcExporter(receiver.url)))
    Destination("", None).check(provider)
    provider.add_span_processor(SimpleSpanProcessor(GrpcExporter()))
    with pytest.raises(ValueError, match="GROUNDWATCH_ENDPOINT"):
        Destination("", None).check(provider)


def test_an_exporter_added_after_init_stops_the_sending(vendor, provider, caplog):
    gw.init("shop", tracer_provider=provider)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    assert not talk()
    assert (len(vendor.spans), has_text(vendor), gw.dropped_spans()) == (1, False, 1)
    assert "GROUNDWATCH_ENDPOINT" in caplog.text


def test_the_variable_counts_where_the_application_exports_elsewhere(vendor, receiver, provider, monkeypatch):
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    provider.add_span_processor(SimpleSpanProcessor(InMemorySpanExporter()))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    gw.init("shop", tracer_provider=provider)
    assert talk()
    assert (has_text(receiver), len(vendor.spans), has_text(vendor)) == (True, 1, False)


def test_a_named_endpoint_gets_the_text_and_not_the_vendors_key(vendor, receiver, provider, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "X-Api-Key=theirs,Authorization=theirs")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("GROUNDWATCH_ENDPOINT", receiver.url)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    gw.init("shop", token="ours", tracer_provider=provider)
    assert talk()
    assert (has_text(receiver), has_text(vendor)) == (True, False)
    assert "theirs" not in receiver.headers[0].values()
    assert (receiver.headers[0]["authorization"], vendor.headers[0]["authorization"]) == ("Bearer ours", "theirs")


def test_naming_the_shared_address_allows_it_and_keeps_its_headers(vendor, provider, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop")
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    gw.init("shop", endpoint=vendor.url, tracer_provider=provider)
    assert talk()
    assert has_text(vendor)
    assert [headers["x-team"] for headers in vendor.headers] == ["shop"] * 2


@pytest.mark.parametrize("address", [None, "localhost:4317", "http://[::1]:4318/v1/traces"])
def test_the_default_address_is_refused_where_a_local_agent_has_it(provider, address):
    """Nothing is traced here, so nothing connects."""
    Destination("", None).check(provider)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(address)))
    with pytest.raises(ValueError, match="localhost"):
        Destination("", None).check(provider)


def test_a_provider_that_cannot_be_looked_into_needs_a_named_endpoint(vendor):
    class Theirs(trace.TracerProvider):
        def get_tracer(self, *_):
            return trace.NoOpTracer()

    Destination("", None).check(trace.NoOpTracerProvider())
    with pytest.raises(ValueError, match="GROUNDWATCH_ENDPOINT"):
        gw.init("shop", tracer_provider=Theirs())
