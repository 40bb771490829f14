"""No value that an application holds can raise into it or lose a span."""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

import groundwatch as gw
from groundwatch import attributes as names
from groundwatch.content import cut_json, to_json
from tests.support.sdk import values

texts = st.text(st.characters(), max_size=5) | st.sampled_from(["\ud800", "\0", "message", "text", "response.created"])
keys = st.sampled_from(["type", "role", "content", "choices", "usage", "text", "delta", "id", "score"]) | st.integers()
anything = st.recursive(
    st.none() | st.integers() | st.floats() | st.binary(max_size=3) | st.just(2**70) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@given(anything)
def test_any_value_anywhere(value):
    with gw.capture() as spans, gw.turn(value, conversation_id=value, history=value, personal=[value]) as turn:
        with gw.retrieval(value, source=value) as retrieval:
            retrieval.documents = value
        with gw.tool(value, value) as tool:
            tool.result = value
            tool.reject(value)
        with gw.model_call(value, value) as call:
            assert call.record(value) is value
            assert next(call.record(iter([value]))) is value
            call.input_tokens = value
        turn.answer = value
    encoded = encode_spans(spans).resource_spans[0].scope_spans[0].spans
    assert [len(span.attributes) for span in encoded] == [len(span.attributes) for span in spans]
    assert len(spans) == 4
    assert spans[-1].attributes[names.TURN]


def test_values_that_json_lacks():
    @dataclass
    class Order:
        total: Decimal
        day: date

    value = {1: Order(Decimal("9.90"), date(2027, 1, 2)), "tags": {"a"}, "file": b"\xff\xfe"}
    expected = {"1": {"total": "9.90", "day": "2027-01-02"}, "tags": ["a"], "file": "<2 bytes>"}
    assert json.loads(to_json(value)) == expected
    assert json.loads(to_json(["año \ud800", 2**70])) == ["año ?", 2**70]


@given(st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=200), max_size=3)), st.integers(0, 600))
def test_cut_json_fits_and_parses(value, limit):
    cut = cut_json(to_json(value), limit)
    if cut is None:
        assert limit < 600
    else:
        assert len(cut) <= limit
        for kept, whole in zip(json.loads(cut)[-1:], value[-1:], strict=True):
            assert all(whole[key].startswith(text) for key, text in kept.items())


@pytest.mark.parametrize("documents", [["short", "ñ" * 5_000_000], ["x" * 500] * 20_000], ids=["long", "many"])
def test_oversized_content_is_cut_and_flagged(spans, documents):
    with gw.retrieval("q") as retrieval:
        retrieval.documents = documents
    kept = spans[0].attributes[names.DOCUMENTS]
    assert 2**21 < len(kept.encode()) <= 2**22
    assert len(json.loads(kept)) == len(documents)
    assert spans[0].attributes[names.CUT] is True


def test_ids_model_and_tokens_survive_a_long_chat_and_tight_limits(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "4")
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "8000")
    gw.init("shop", endpoint=receiver.url)
    chat = [{"role": ("user", "assistant")[number % 2], "content": "palabra " * 50} for number in range(70)]
    with gw.turn("q", conversation_id="c1"), gw.model_call("m", chat) as call:
        call.input_tokens, call.output_tokens = 7000, 5
    assert gw.flush()
    sent = values(receiver.spans[0])
    kept = [names.CONVERSATION_ID, names.REQUEST_MODEL, names.INPUT_TOKENS, names.OUTPUT_TOKENS, names.CUT]
    assert [sent[name] for name in kept] == ["c1", "m", 7000, 5, True]
    assert len(sent[names.INPUT_MESSAGES]) <= 8000
    assert len(json.loads(sent[names.INPUT_MESSAGES])) == 70


def test_a_warning_quotes_no_content(spans, caplog):
    class Broken:
        def __iter__(self):
            raise ValueError("rosa@example.com")

    with gw.retrieval("q") as retrieval:
        retrieval.documents = Broken()
    assert len(spans) == 1
    assert "ValueError" in caplog.text
    assert "rosa" not in caplog.text
