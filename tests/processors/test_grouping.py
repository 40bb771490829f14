"""Which spans of a trace make a turn, and where its question, answer and labels come from."""

import json

import pytest

from tests.support.spans import (
    agent,
    asks,
    assemble,
    chat,
    exchange,
    log,
    one_turn,
    request,
    retrieval,
    returns,
    said,
    sdk_turn,
    span,
    tool,
)

QUESTION = "¿Cuánto tarda el envío?"


def test_the_anchor_is_the_outermost_genai_span_under_an_http_parent():
    turn = one_turn(span(1, attributes={"session.id": "s1"}, at=(-5, 20)), agent(2, 1), agent(3, 2, "x"), chat(4, 3))
    assert (turn.span_id, turn.question, turn.conversation_id, turn.duration) == (f"{2:016x}", "Hola", "s1", 10)


def test_the_sdks_turns_beat_a_wrapper_around_them(risen):
    turns = assemble(agent(1), sdk_turn(2, 1, "a"), sdk_turn(3, 1, "b"), chat(4, 1))
    assert [turn.question for turn in turns] == ["a", "b"]
    assert risen("dropped_traces", reason="outside_turn") == 1


def test_agents_side_by_side_are_turns_even_with_one_question():
    assert len(assemble(span(1), agent(2, 1), chat(3, 2), agent(4, 1, at=(11, 20)), chat(5, 4, at=(12, 13)))) == 2


def test_a_bare_tool_loop_is_one_turn():
    asked = [said("user", QUESTION), asks(("c1", "track", {"order": 7}))]
    turn = one_turn(
        span(1),
        retrieval(2, 1, ["Tarda 3 días."]),
        chat(3, 1, QUESTION, asked[1:], at=(2, 3)),
        tool(4, 1, "track", result={"days": 3}, at=(3, 4)),
        chat(5, 1, [*asked, returns("c1", {"days": 3})], "3 días"),
    )
    assert (turn.answer, turn.sources, turn.input_tokens) == ("3 días", ["Tarda 3 días."], 200)
    assert [step.kind for step in turn.steps] == ["retrieval", "model", "tool", "model"]


def test_a_router_before_the_answer_and_a_check_after_it_are_in_the_turn():
    turn = one_turn(
        span(1),
        chat(2, 1, [said("system", "Classify."), said("user", QUESTION)], "shipping", at=(1, 2)),
        chat(3, 1, [said("system", "Help."), said("user", QUESTION)], "Tarda tres días.", model="gpt-4.1"),
        chat(4, 1, [said("system", "Check."), said("user", "Safe? Tarda tres días.")], '{"safe": true}', at=(7, 8)),
    )
    assert (turn.question, turn.answer, turn.response_model) == (QUESTION, "Tarda tres días.", "gpt-4.1")
    assert turn.input_tokens == 300


def test_a_flat_batch_gives_each_turn_its_own_retrieval_and_tool():
    spans = [span(1)]
    for n in range(1, 4):
        spans.append(retrieval(10 * n, 1, [f"doc {n}"], at=(n, n + 0.1)))
        spans.append(chat(10 * n + 1, 1, f"q{n}", f"a{n}", at=(n + 0.2, n + 0.5)))
        spans.append(tool(10 * n + 2, 1, f"save{n}", at=(n + 0.5, n + 0.6)))
    found = [(turn.question, turn.sources, [call.name for call in turn.tools]) for turn in assemble(*spans)]
    assert found == [(f"q{n}", [f"doc {n}"], [f"save{n}"]) for n in range(1, 4)]


def test_asking_the_same_again_on_a_socket_is_a_new_turn():
    again = [said("user", "Hola"), said("assistant", "Buenas"), said("user", "Hola")]
    assert [len(turn.history) for turn in assemble(span(1), chat(2, 1), chat(3, 1, again, at=(8, 9)))] == [0, 2]


def test_a_retry_is_one_turn_that_succeeded():
    turn = one_turn(span(1), chat(2, 1, reply=None, tokens=(None, None), error="503", at=(1, 2)), chat(3, 1))
    assert (turn.error, turn.answer, turn.cost_usd) == (None, "Buenas", pytest.approx(0.00035))


def test_asking_again_long_after_a_failure_is_a_new_turn():
    turns = assemble(span(1), chat(2, 1, reply=None, error="503"), chat(3, 1, at=(40, 41)))
    assert [turn.error for turn in turns] == ["503", None]


def test_a_turn_that_fails_has_no_answer():
    turn = one_turn(agent(1, answer=None, error="boom"), chat(2, 1, reply="Un momento."))
    assert (turn.error, turn.answer, turn.question) == ("boom", None, "Hola")


def test_the_applications_answer_beats_a_later_call():
    turn = one_turn(agent(1), chat(2, 1, model="gpt-4.1"), chat(3, 1, "Name this chat", "Saludo", at=(7, 8)))
    assert (turn.answer, turn.response_model) == ("Buenas", "gpt-4.1")


def test_logs_whose_spans_never_come_make_a_turn():
    details = exchange("chat", "Hola", "Buenas", (100, 10), "gpt-4o")
    for trace in (1, 0):
        turn = one_turn(log("gen_ai.client.inference.operation.details", 2, details, trace=trace))
        assert (turn.question, turn.answer, turn.input_tokens, turn.duration) == ("Hola", "Buenas", 100, None)


def test_messages_as_span_events():
    events = [("gen_ai.user.message", {"content": '[{"type": "text", "text": "Hola"}]'})]
    events.append(("gen_ai.choice", {"gen_ai.event.content": '{"message": {"content": "Buenas"}}'}))
    turn = one_turn(chat(1, 0, None, None, events=events))
    assert (turn.question, turn.answer) == ("Hola", "Buenas")


@pytest.mark.parametrize(
    "template",
    [
        "Context:\n{}\n\nQuestion: " + QUESTION,
        "Usa el contexto.\n{}\nPregunta: " + QUESTION + "\nRespuesta:",
        "Answer briefly.\nQuestion: " + QUESTION + "\nContext: {}\nAnswer:",
    ],
)
def test_a_question_inside_a_template(template):
    turn = one_turn(chat(1, 0, template.format("Tarda 3 días.")))
    assert (turn.question, turn.sources) == (QUESTION, None)
    assert "Tarda 3 días." in turn.evidence[0].text
    assert QUESTION not in turn.evidence[0].text


@pytest.mark.parametrize(
    "given",
    [{"args": ["es", "conv-12345", QUESTION], "kwargs": {}}, {"args": [{"message": QUESTION}]}, {"input": QUESTION}],
)
def test_the_question_among_a_functions_arguments(given):
    root = {"langfuse.observation.type": "span", "langfuse.observation.input": json.dumps(given)}
    root["langfuse.observation.output"] = "<generator object stream at 0x7f>"
    turn = one_turn(span(1, attributes=root), chat(2, 1, f"Tarda 3 días.\n\n{QUESTION}"))
    assert (turn.question, turn.answer) == (QUESTION, "Buenas")


def test_the_retrievals_query_finds_the_question_in_a_template_without_headings():
    search = span(2, 1, {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": QUESTION}, at=(1, 2))
    turn = one_turn(span(1), search, chat(3, 1, f"Usa estos datos. El envío tarda 3 días.\n\n{QUESTION}"))
    assert (turn.question, turn.evidence[0].text) == (QUESTION, "Usa estos datos. El envío tarda 3 días.")


def test_llamaindexs_helpers_are_not_calls():
    assert assemble(span(1, 0, {"openinference.span.kind": "LLM"}, name="Response.write_response_to_history")) == []


def test_indexes_are_sorted_as_numbers():
    attributes = {"openinference.span.kind": "LLM"}
    for n in sorted(range(13), key=str):
        attributes[f"llm.input_messages.{n}.message.role"] = "assistant" if n % 2 else "user"
        attributes[f"llm.input_messages.{n}.message.content"] = f"m{n}"
    turn = one_turn(span(1, attributes=attributes))
    assert [turn.question, *(message.text for message in turn.history)] == ["m12", *(f"m{n}" for n in range(12))]


def test_messages_lost_to_the_attribute_limit_do_not_give_an_old_question():
    attributes = {"openinference.span.kind": "LLM", "llm.input_messages.0.message.content": "an old question"}
    turn = one_turn(span(1, attributes=attributes, dropped_attributes_count=40))
    assert (turn.question, turn.cut) == (None, True)


def test_own_keys_come_first():
    spans = (
        agent(1, more={"gen_ai.conversation.id": "made-up", "metadata": '{"account": 7}'}),
        chat(2, 1, more={"t": 5}),
    )
    assert (one_turn(*spans).conversation_id, one_turn(*spans).user_id) == ("made-up", None)
    turn = one_turn(*spans, conversation_keys=["t"], user_keys=["account"])
    assert (turn.conversation_id, turn.user_id) == ("5", "7")


def test_the_service_is_the_anchors():
    assert one_turn(request(chat(2, 1), service="gateway"), agent(1)).service == "shop"


@pytest.mark.parametrize(
    ("options", "rate"),
    [({"trace_state": "a=b,ot=th:c"}, 0.25), ({"trace_state": "ot=th:0"}, None), ({"more": {"SampleRate": 10}}, 0.1)],
)
def test_upstream_sampling(options, rate):
    assert one_turn(agent(1, **options)).upstream_sample_rate == rate


def test_a_failing_helper_that_was_given_an_object_is_no_turn():
    helper = {"openinference.span.kind": "CHAIN", "input.value": '{"memory": "Memory(token_limit=3000, blocks=[])"}'}
    assert assemble(span(1, 0, helper, error="the stream broke")) == []


def test_a_react_agents_thought_is_not_its_answer():
    assert one_turn(chat(1, reply="Thought: I can answer now.\nAnswer: Abrimos a las 9.")).answer == "Abrimos a las 9."


@pytest.mark.parametrize(
    "response",
    [
        '{"object": "text_completion", "choices": [{"text": "Buenas", "index": 0, "finish_reason": "stop"}]}',
        '{"generations": [[{"text": "Buenas", "generation_info": null, "type": "Generation"}]]}',
        '{"output": {"message": {"role": "assistant", "content": [{"text": "Buenas"}]}}, "stopReason": "end_turn"}',
    ],
)
def test_the_answer_in_a_providers_raw_response(response):
    assert one_turn(chat(1, reply=None, more={"output.value": response})).answer == "Buenas"


def test_logged_messages_count_once_when_a_request_and_its_retry_are_stored_as_one():
    told = [("user", "Hola", 1), ("assistant", "Buenas", 2), ("user", "Sí", 3)]
    logs = request(*(log(f"gen_ai.{role}.message", 1, body={"content": text}, at=at) for role, text, at in told))
    logs.MergeFromString(logs.SerializeToString())
    assert [message.text for message in one_turn(chat(1, 0, None, "Vale"), logs).history] == ["Hola", "Buenas"]


def test_an_agent_that_fails_inside_a_workflow_fails_the_turn():
    assert one_turn(agent(1, 0, "Hola", None), agent(2, 1, None, None, error="overloaded")).error == "overloaded"
