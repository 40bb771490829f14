"""Tracing takes nothing from the application: not its values, its streams or its memory."""

import asyncio
import gc
import tracemalloc
import uuid
import weakref

import pandas as pd
import pydantic
import pytest

import groundwatch as gw
from groundwatch import attributes as names
from tests.support.sdk import only, parsed, said


def test_iterators_in_a_prompt_are_left_to_the_application(spans):
    message = {"role": "user", "content": "hola"}
    history, messages, blocks, calls = (iter([message]) for _ in range(4))
    with gw.turn("q", history=history) as turn:
        for prompt in (messages, [{"role": "user", "content": blocks}], [{"role": "assistant", "tool_calls": calls}]):
            with gw.model_call("m", prompt):
                pass
        turn.answer = "a"
    assert [list(each) for each in (history, messages, blocks, calls)] == [[message]] * 4
    assert said(only(spans, "invoke_agent")) == "a"
    assert all(span.attributes[names.CUT] for span in spans)


class EitherWay:
    """LiteLLM's streams are both kinds of iterator."""

    def __init__(self):
        self.pieces = ["Ho", "la"]

    def __iter__(self):
        return self

    __aiter__ = __iter__

    def __next__(self):
        if not self.pieces:
            raise StopIteration
        return self.pieces.pop(0)

    async def __anext__(self):
        if not self.pieces:
            raise StopAsyncIteration
        return self.pieces.pop(0)


class Response:
    """An HTTP client's response is a manager and an iterable, but no iterator."""

    def __enter__(self):
        return self

    def __iter__(self):
        return iter(["Ho", "la"])


async def read_async(stream):
    return [piece async for piece in stream]


@pytest.mark.parametrize(
    ("kind", "read"), [(EitherWay, list), (EitherWay, lambda stream: asyncio.run(read_async(stream))), (Response, list)]
)
def test_a_stream_can_be_read_in_each_way_that_it_offers(spans, kind, read):
    with gw.model_call("m") as call:
        assert read(call.record(kind())) == ["Ho", "la"]
    assert said(spans[0]) == "Hola"


def test_an_answer_that_cannot_be_read_does_not_break_its_stream(spans):
    class Lazy:
        @property
        def choices(self):
            raise RuntimeError

    with gw.turn("q") as turn, gw.model_call("m") as call:
        stream, turn.answer = call.record(iter(["a"])), Lazy()
    assert list(stream) == ["a"]
    assert said(only(spans, "invoke_agent"), names.INPUT_MESSAGES) == "q"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (uuid.UUID(int=1), (str(uuid.UUID(int=1)),)),
        ({"name": "Rosa", "phones": [600123123, None]}, ("Rosa", "600123123")),
        ((name for name in ["Rosa", "Quiroga"]), ("Rosa", "Quiroga")),
    ],
)
def test_personal_values_in_any_shape(spans, given, expected):
    with gw.turn("q", personal=given) as turn:
        turn.declare_personal(["Ana", "Rui"])
    assert spans[0].attributes[names.PERSONAL] == (*expected, "Ana", "Rui")


@pytest.mark.parametrize("question", [{"role": "user", "content": "hola"}, {"type": "text", "text": "hola"}])
def test_a_question_given_as_a_message_or_a_block(spans, question):
    with gw.turn(question):
        pass
    assert said(spans[0], names.INPUT_MESSAGES) == "hola"


def test_one_odd_value_does_not_cost_the_others(spans):
    class Shape(pydantic.BaseModel):
        pass

    with gw.tool("t", {"order": 7, "format": Shape}) as tool:
        tool.result = pd.DataFrame({"n": range(100)})
    assert parsed(spans[0], names.TOOL_ARGUMENTS)["order"] == 7
    assert parsed(spans[0], names.TOOL_RESULT) == [{"n": n} for n in range(100)]


def test_a_result_that_is_lost_marks_its_step_as_cut(spans):
    with gw.tool("t") as tool:
        tool.result = loop = {"price": 5}
        loop["self"] = loop
    assert spans[0].attributes[names.CUT] is True


@pytest.mark.parametrize("step", [gw.tool, gw.retrieval])
def test_a_long_generator_is_not_kept_in_memory(spans, step):
    class Piece(str):
        pass

    generator = step(lambda: (Piece("x" * 2**20) for _ in range(21)))()
    kept = [weakref.ref(next(generator)) for _ in range(20)]
    assert sum(piece() is not None for piece in kept) <= 5
    generator.close()
    assert spans[0].attributes[names.CUT] is True


def test_a_turn_started_from_the_last_ones_task_does_not_keep_it():
    async def chain(left):
        with gw.turn("q") as turn:
            turns.append(weakref.ref(turn))
            if left:
                tasks.append(asyncio.create_task(chain(left - 1)))
            else:
                gc.collect()
                alive.set_result(sum(each() is not None for each in turns))
        del tasks[:-1]

    async def main():
        nonlocal alive
        alive = asyncio.Future()
        await chain(20)
        return await alive

    turns, tasks, alive = [], [], None
    assert asyncio.run(main()) <= 3


def test_waiting_spans_take_about_the_memory_that_the_queue_counts(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    gw.init("shop", endpoint=receiver.url)
    gw.tracer_provider()
    tracemalloc.start()
    for _ in range(50):
        with gw.tool("t") as tool:
            tool.result = "x" * 100_000
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2 * 50 * 100_000
