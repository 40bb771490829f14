import pytest
from msgspec.structs import replace

from groundwatch_core.records import Message
from groundwatch_signals.recall import Recall
from groundwatch_signals.scoring import Scorer
from tests.support.turns import make_turn


def test_a_shed_turn_is_unscored_and_keeps_its_other_signals(settings):
    turns = [make_turn(0), make_turn(1, question="Quiero hablar con una persona, por favor")]
    kept, shed = Scorer(settings).score(turns, shed=lambda turn: turn is turns[1])
    assert (kept.grounding.grounded, shed.grounding.state, shed.conduct.escalation) == (True, "unscored", True)


def test_a_turn_that_breaks_a_scorer_costs_only_its_own_verdict(settings, caplog):
    turns = [make_turn(0), make_turn(1, question=["ana@example.com"]), make_turn(2)]
    verdicts = Scorer(settings).score(turns)
    assert [verdict.conduct.dont_know for verdict in verdicts] == [False, None, False]
    assert "ana@" not in caplog.text


def test_the_previous_turn_is_recalled_only_when_it_truly_came_before():
    recall = Recall()
    first, second, third = (make_turn(n, conversation_id="chat", question=f"q{n}", answer=f"a{n}") for n in range(3))
    histories = [recall.with_history(turn).history for turn in (first, second, first, make_turn(9), third)]
    said = [[Message("user", f"q{n}"), Message("assistant", f"a{n}")] for n in range(2)]
    assert histories == [[], said[0], [], [], said[1]]


@pytest.mark.parametrize(
    ("others", "seconds", "remembered"),
    [(4999, 86400, True), (5000, 601, False), (19_999, 599, True), (20_000, 1, False)],
)
def test_an_idle_conversation_is_forgotten_only_on_a_busy_service(others, seconds, remembered):
    recall, first = Recall(), make_turn()
    recall.with_history(first)
    for number in range(others):
        recall.with_history(replace(first, conversation_id=f"other-{number}", time=first.time + seconds))
    assert bool(recall.with_history(replace(first, time=first.time + seconds)).history) == remembered
