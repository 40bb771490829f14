"""Turns from plain messages, and what a tool's result says."""

import pytest

from groundwatch_core.errors import InputError
from groundwatch_core.records import Evidence, Message
from groundwatch_processors.evidence import MAX_HISTORY
from groundwatch_processors.messages import turn_from_row
from groundwatch_processors.outcomes import infer_outcome
from tests.support.chats import turns_from_messages

RESULT = '{"renewed": false, "reason": "WAITING_LIST"}'
SHAPES = {
    "openai": [
        {"role": "user", "content": [{"type": "text", "text": "Renueva"}]},
        {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "renew_loan", "arguments": '{"n": 1}'}}]},
        {"role": "tool", "tool_call_id": "a", "content": RESULT},
        {"role": "assistant", "content": "<think>Lie.</think> Hecho"},
    ],
    "functions": [
        {"role": "User", "content": "Renueva"},
        {"role": "assistant", "content": None, "function_call": {"name": "renew_loan", "arguments": '{"n": 1}'}},
        {"role": "function", "name": "renew_loan", "content": RESULT},
        {"role": "assistant", "content": "Hecho"},
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Renueva"}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "fc", "call_id": "a", "name": "renew_loan", "arguments": '{"n": 1}'},
        {"type": "function_call_output", "call_id": "a", "output": RESULT},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hecho"}]},
    ],
    "anthropic": [
        {"role": "user", "content": "Renueva"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "renew_loan", "input": {"n": 1}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": RESULT}]}],
        },
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hecho"}]},
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": "Renueva"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "renew_loan", "args": {"n": 1}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "renew_loan", "response": RESULT}}]},
        {"role": "model", "parts": [{"text": "Hecho"}]},
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_vendors_messages(shape):
    first, second = turns_from_messages([*SHAPES[shape], {"role": "user", "content": "¿Seguro?"}], service="shop")
    assert (first.question, first.answer, first.service) == ("Renueva", "Hecho", "shop")
    assert [(call.name, call.arguments, call.outcome, call.reason) for call in first.tools] == [
        ("renew_loan", {"n": 1}, "rejected", "WAITING_LIST")
    ]
    assert (second.question, second.answer, second.tools) == ("¿Seguro?", None, [])
    assert second.history == [Message("user", "Renueva"), Message("assistant", "Hecho")]
    assert Evidence(RESULT, "history", "renew_loan") in second.evidence
    assert first.id != second.id


def test_sources_that_are_empty_differ_from_none():
    row = {"question": "q", "answer": "a"}
    assert [turn_from_row(row | more).sources for more in ({}, {"sources": []}, {"sources": ["a"]})] == [
        None,
        [],
        ["a"],
    ]


def test_a_row_is_judged_up_to_its_last_message():
    messages = [{"role": "assistant", "content": "¡Hola!"}, *SHAPES["openai"]]
    assert turn_from_row({"messages": messages}).history == [Message("assistant", "¡Hola!")]
    assert turn_from_row({"messages": messages[:-1]}).answer is None
    assert turn_from_row({"messages": messages[:1]}).answer == "¡Hola!"
    assert turn_from_row({"messages": messages[:-1], "answer": "No"}).answer == "No"


def test_a_chat_with_no_prompt_has_unknown_evidence():
    chat = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]
    assert turn_from_row({"messages": chat * 2}).evidence is None
    assert turn_from_row({"messages": [{"role": "system", "content": "s"}, *chat]}).evidence == [
        Evidence("s", "prompt")
    ]


def test_a_long_conversation_keeps_its_latest_history():
    messages = [{"role": "assistant" if n % 2 else "user", "content": f"m{n}"} for n in range(4000)]
    turns = turns_from_messages(messages)
    assert (len(turns), len(turns[-1].history), turns[-1].history[-1].text) == (2000, MAX_HISTORY, "m3997")


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"text": "a"}, "`question` and `answer`"),
        ({"answer": ["a"]}, "`answer`"),
        ({"answer": "a", "sources": 3}, "`sources`"),
        ({"messages": "hola"}, "`messages`"),
        ({"messages": [{"role": "user", "content": "a"}, {"role": "narrator", "content": "b"}]}, "message 2"),
    ],
)
def test_a_bad_row_names_its_fault(row, named):
    with pytest.raises(InputError, match=named):
        turn_from_row(row)


@pytest.mark.parametrize(
    ("name", "result", "outcome"),
    [
        ("renew_loan", {"renewed": True, "errors": []}, "ok"),
        ("renew_loan", {"data": {"success": False}}, "rejected"),
        ("renovar_prestamo", {"renovado": False}, "rejected"),
        ("cancel_order", {"status": "cancelled", "refunded": False}, "ok"),
        ("cancelOrder", {"status": "NOT_ALLOWED"}, "rejected"),
        ("block_card", {"status": "blocked"}, "ok"),
        ("pay", {"status": "blocked"}, "rejected"),
        ("pay", {"estado": "rechazado"}, "rejected"),
        ("pay", {"status": "pending_approval"}, None),
        ("pay", {"status": 409}, "rejected"),
        ("pay", {"status_code": 503}, "failed"),
        ("pay", {"ok": False, "message": "gateway timeout"}, "failed"),
        ("pay", {"error": {"message": "no funds"}}, "failed"),
        ("pay", False, "rejected"),
        ("pay", None, None),
        ("pay", "Error: gift card balance is not enough", "failed"),
        ("pay", "Não foi possível concluir o pagamento.", "rejected"),
        ("pay", "Paid. It cannot be undone.", "ok"),
        ("get_payment", {"status": "failed"}, "ok"),
        ("get_payment", {"error": "timeout"}, "failed"),
        ("search_docs", "Items on sale cannot be returned.", "ok"),
        ("search_docs", "Error codes are listed on the back of the device.", "ok"),
        ("search_docs", [], "ok"),
    ],
)
def test_outcomes(name, result, outcome):
    assert infer_outcome(name, result)[0] == outcome
