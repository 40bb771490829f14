"""Joining what the model asked for to the spans of the tools that ran."""

import json

import pytest

from tests.support.spans import agent, asks, chat, one_turn, request, returns, said, span, tool

ASKED = asks(("a", "renew", {"loan": "L1"}), ("b", "renew", {"loan": "L2"}))
RESULTS = {"L1": {"renewed": True}, "L2": {"renewed": False}}
EXPECTED = [("renew", {"loan": "L1"}, RESULTS["L1"], "ok"), ("renew", {"loan": "L2"}, RESULTS["L2"], "rejected")]


def loop(*history):
    answered = [returns("a", RESULTS["L1"]), returns("b", RESULTS["L2"])]
    prompt = [said("user", "Hola"), *(history or [ASKED, *answered])]
    return request(agent(1), chat(2, 1, reply=[ASKED], at=(0, 1)), chat(3, 1, prompt))


def runs(first, arguments, result=RESULTS.get, scope="tests"):
    """The two calls at once, the second starting first."""
    spans = [
        tool(first + place, 1, "renew", arguments(loan), result(loan), at=(2 + place / 10, 3))
        for place, loan in enumerate(["L2", "L1"])
    ]
    return request(*spans, scope=scope)


def calls(*requests):
    return [(call.name, call.arguments, call.result, call.outcome) for call in one_turn(*requests).tools]


ARGUMENTS = {
    "named": lambda loan: {"loan": loan},
    "unnamed": lambda loan: loan,
    "a callback's": lambda loan: {"input_str": str({"loan": loan}), "metadata": {}, "inputs": {"loan": loan}},
    "unknown": lambda loan: {"state": "..."},
    "missing": lambda loan: None,
}


@pytest.mark.parametrize("form", ARGUMENTS)
def test_parallel_runs_of_one_tool_keep_their_own_results(form):
    assert calls(loop(), runs(10, ARGUMENTS[form])) == EXPECTED


@pytest.mark.parametrize("form", ARGUMENTS)
def test_runs_that_two_libraries_trace_count_once(form):
    assert calls(loop(), runs(10, ARGUMENTS["unnamed"]), runs(20, ARGUMENTS[form], scope="other")) == EXPECTED


def test_results_with_no_id_or_name_answer_the_calls_in_order():
    assert calls(loop(*(said("tool", json.dumps(result)) for result in RESULTS.values()))) == EXPECTED


def test_a_result_in_a_printed_message():
    def printed(loan):
        return f"content={json.dumps(RESULTS[loan])!r} name='renew' tool_call_id='x'"

    assert calls(loop(), runs(10, ARGUMENTS["named"], printed)) == EXPECTED


@pytest.mark.parametrize(("reply", "error"), [([ASKED], "the database is down"), ("Buenas", None)])
def test_a_request_that_fails_while_the_model_waits_for_a_tool_is_a_failed_turn(reply, error):
    assert one_turn(span(1, error="the database is down"), chat(2, 1, reply=reply)).error == error


def test_calls_that_the_history_repeats_under_other_ids_count_once():
    renamed = asks(("item-a", "renew", {"loan": "L1"}), ("item-b", "renew", {"loan": "L2"}))
    assert calls(loop(renamed, returns("a", RESULTS["L1"]), returns("b", RESULTS["L2"]))) == EXPECTED
