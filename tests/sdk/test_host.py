"""Beside an application's own TracerProvider."""

import contextvars

import pytest
from opentelemetry import baggage, context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ALWAYS_ON, ParentBased
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import groundwatch as gw
from groundwatch import attributes as names
from groundwatch import host
from tests.support.sdk import values

PRIVATE = "rosa@example.com"


@pytest.fixture
def join(receiver):
    def start(sampler=ALWAYS_ON, **options):
        provider = TracerProvider(sampler, Resource({"service.name": "web"}), shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(theirs := InMemorySpanExporter()))
        gw.init(endpoint=receiver.url, tracer_provider=provider, **options)
        return provider.get_tracer("app"), theirs

    yield start
    host.join(None)


def talk():
    with gw.turn(PRIVATE, conversation_id=PRIVATE, user_id=PRIVATE, history=[PRIVATE], personal=[PRIVATE]) as turn:
        with gw.retrieval(PRIVATE) as retrieval:
            retrieval.documents = [PRIVATE]
        with pytest.raises(KeyError), gw.tool("find", {"mail": PRIVATE}):
            raise KeyError(PRIVATE)
        with gw.model_call("m", PRIVATE) as call:
            turn.answer = call.record(PRIVATE)
        gw.feedback(0, comment=PRIVATE)


def sent(receiver):
    assert gw.flush()
    return {span.name: span for span in receiver.spans}


def test_other_exporters_get_the_same_spans_without_text(join, receiver):
    _, theirs = join()
    talk()
    ours, twins = sent(receiver), theirs.get_finished_spans()
    assert len(twins) == 4
    for twin in twins:
        assert ours[twin.name].span_id == twin.context.span_id.to_bytes(8)
        assert PRIVATE.encode() in ours[twin.name].SerializeToString()
        assert PRIVATE not in twin.to_json()
        assert twin.attributes[names.COPY] is True
    assert len(receiver.spans) == 5
    assert values(receiver.resources[0].resource)["service.name"] == "web"


def test_other_exporters_get_text_when_asked(join):
    _, theirs = join(share_content=True)
    talk()
    assert all(PRIVATE in twin.to_json() for twin in theirs.get_finished_spans())


def test_the_applications_trace_stays_whole(join, receiver):
    tracer, theirs = join()
    with tracer.start_as_current_span("POST"), gw.turn("q"), tracer.start_as_current_span("work"), gw.tool("t"):
        tracer.start_span("SELECT").end()
    chain = theirs.get_finished_spans()
    assert [span.parent for span in chain] == [span.context for span in chain[1:]] + [None]
    ours = sent(receiver)
    assert ours["execute_tool t"].parent_span_id == ours["work"].span_id
    assert ours["work"].parent_span_id == ours["invoke_agent web"].span_id


@pytest.mark.parametrize("sampler", [ALWAYS_OFF, ParentBased(ALWAYS_ON)], ids=["off", "unsampled parent"])
def test_turns_are_recorded_whatever_the_sampler_says(join, receiver, sampler):
    tracer, theirs = join(sampler)
    remote = TraceContextTextMapPropagator().extract({"traceparent": f"00-{'1' * 32}-{'2' * 16}-00"})
    with tracer.start_as_current_span("POST", remote), gw.turn("q"), tracer.start_as_current_span("work"), gw.tool("t"):
        TraceContextTextMapPropagator().inject(outgoing := {})
    ours = sent(receiver)
    assert ours["execute_tool t"].parent_span_id == ours["invoke_agent web"].span_id
    assert {span.trace_id.hex() for span in ours.values()} == {"1" * 32}
    assert not theirs.get_finished_spans()
    assert outgoing["traceparent"].endswith("-00")


def test_outside_a_turn_only_genai_spans_and_their_ancestors_are_forwarded(join, receiver):
    tracer, _ = join()
    tracer.start_span("GET /healthz").end()
    with tracer.start_as_current_span("POST"), tracer.start_as_current_span("work"):
        tracer.start_span("SELECT").end()
        tracer.start_span("chat", attributes={names.OPERATION: "chat"}).end()
    assert list(sent(receiver)) == ["chat", "work", "POST"]


def test_a_capture_tags_other_libraries_spans_for_every_exporter(join, receiver):
    tracer, theirs = join()
    with gw.capture("redteam") as spans, gw.turn("q"):
        tracer.start_span("chat").end()
    assert [span.attributes[names.TRAFFIC] for span in (*spans, *theirs.get_finished_spans())] == ["redteam"] * 4
    assert [values(span)[names.TRAFFIC] for span in sent(receiver).values()] == ["redteam"] * 2


def test_a_worker_started_by_an_old_turn_gives_a_new_one_its_own_trace_baggage_and_tag(join):
    def work():
        context.attach(baggage.set_baggage("tenant", "a"))
        with gw.capture("eval") as spans, tracer.start_as_current_span("job", context.Context()) as job, gw.turn("q"):
            assert baggage.get_baggage("tenant") == "a"
        assert (spans[0].parent, spans[0].attributes[names.TRAFFIC]) == (job.context, "eval")
        with gw.capture() as spans, gw.turn("q"):
            pass
        assert spans[0].parent is None

    tracer, _ = join()
    with gw.turn("old"):
        worker = contextvars.copy_context()
    worker.run(work)


def test_joining_twice_forwards_once(join, receiver):
    tracer, _ = join()
    gw.init(endpoint=receiver.url, tracer_provider=gw.tracer_provider())
    tracer.start_span("chat", attributes={names.OPERATION: "chat"}).end()
    assert gw.tracer_provider().force_flush()
    assert len(receiver.spans) == 1


def test_content_can_be_turned_off(join, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "NO_CONTENT")
    join()
    talk()
    holders = {
        name for span in sent(receiver).values() for name, value in values(span).items() if PRIVATE in str(value)
    }
    assert holders == {names.CONVERSATION_ID, names.USER_ID}
    assert not [span for span in receiver.spans if PRIVATE in span.status.message]


def test_a_lone_surrogate_does_not_spoil_the_applications_batch(join):
    _, theirs = join()
    with gw.tool("t\ud800"):
        pass
    assert encode_spans(theirs.get_finished_spans()).resource_spans[0].scope_spans[0].spans[0].name == "execute_tool t?"
