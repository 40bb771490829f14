"""What only a process of its own can show: imports, the global provider, fork and exit."""

import os
import subprocess
import sys
from textwrap import dedent

from groundwatch import attributes as names
from tests.support.sdk import values

PRELUDE = """
import os, sys
import groundwatch as gw

def talk(name):
    with gw.turn("q", user_id=name):
        pass
"""


def run(receiver, program):
    argv = [sys.executable, "-c", PRELUDE + dedent(program)]
    variables = os.environ | {"GROUNDWATCH_ENDPOINT": receiver.url}
    result = subprocess.run(argv, env=variables, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result


def test_importing_loads_nothing_heavy_and_none_of_the_pipeline(receiver):
    heavy = ("groundwatch_", "opentelemetry.sdk", "requests", "grpc", "google.protobuf")
    assert run(receiver, f"print([name for name in sys.modules if name.startswith({heavy})])").stdout == "[]\n"


def test_parent_and_children_each_send_their_own_spans_at_exit(receiver):
    result = run(
        receiver,
        """
        import multiprocessing
        gw.init("shop")
        talk("before")
        if (pid := os.fork()) == 0:
            talk("forked")
            sys.exit()
        os.waitpid(pid, 0)
        worker = multiprocessing.get_context("fork").Process(target=talk, args=("worker",))
        worker.start()
        worker.join()
        talk("after")
        """,
    )
    assert sorted(values(span)[names.USER_ID] for span in receiver.spans) == ["after", "before", "forked", "worker"]
    assert len({span.trace_id for span in receiver.spans}) == 4
    assert not result.stderr


def test_a_stream_still_open_at_exit_is_sent_and_not_by_a_forked_child(receiver):
    run(
        receiver,
        """
        gw.init("shop")
        with gw.turn("q"), gw.model_call("m") as call:
            stream = call.record(iter(["Ho", "la"]))
        next(stream)
        if (pid := os.fork()) == 0:
            sys.exit()
        os.waitpid(pid, 0)
        """,
    )
    assert [values(span)[names.INCOMPLETE] for span in receiver.spans] == [True, True]


def test_a_collector_that_hangs_stops_neither_the_application_nor_its_exit(receiver):
    receiver.open.clear()
    result = run(receiver, 'gw.init("shop"); talk("ana"); talk("rui"); print("served")')
    assert result.stdout == "served\n"
    assert "2 spans were not delivered" in result.stderr


def test_the_application_can_still_set_its_provider_after_init(receiver):
    result = run(
        receiver,
        """
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export
        gw.init("shop")
        provider = TracerProvider()
        provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
        trace.set_tracer_provider(provider)
        talk("ana")
        assert trace.get_tracer_provider() is provider
        """,
    )
    assert "invoke_agent shop" in result.stdout
    assert (len(receiver.spans), result.stderr) == (1, "")


def test_without_a_provider_an_instrumentors_long_chat_arrives_whole(receiver):
    run(
        receiver,
        """
        from opentelemetry import trace
        tracer = trace.get_tracer("an instrumentor")
        gw.init("shop")
        with gw.turn("q"), tracer.start_as_current_span("chat", attributes={"llm.model_name": "m"}) as span:
            span.set_attributes({f"llm.input_messages.{n}.{k}": "x" for n in range(70) for k in ("role", "content")})
        """,
    )
    chat, turn = receiver.spans
    assert (len(chat.attributes), chat.parent_span_id) == (141, turn.span_id)


def test_a_vendor_set_up_after_init_by_the_standard_variable_gets_no_conversation(receiver):
    result = run(
        receiver,
        """
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider, export
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = os.environ.pop("GROUNDWATCH_ENDPOINT")
        gw.init("shop")
        trace.set_tracer_provider(provider := TracerProvider())
        provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
        talk("ana")
        """,
    )
    assert [set(values(span)) for span in receiver.spans] == [{names.OPERATION, names.AGENT_NAME, names.COPY}]
    assert "GROUNDWATCH_ENDPOINT" in result.stderr
