import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.groundedness import figures, support_rows
from benchmarks.groundedness_data import as_turn
from groundwatch_core.models.entailment import Entailment
from groundwatch_core.records import Evidence, Turn
from groundwatch_core.settings import load_settings
from groundwatch_signals.groundedness import GroundednessScorer, scorer_fingerprint
from groundwatch_signals.groundedness.eligibility import LONGEST_ANSWER, LONGEST_EVIDENCE
from tests.support.chats import turns_from_messages

RETURNS = "Las devoluciones se aceptan durante 30 días desde la entrega si el producto no se ha usado."
SHIPPING = "Enviamos a toda la península. El envío es gratis en todos los pedidos."


@pytest.fixture(scope="module")
def fast():
    return GroundednessScorer(load_settings(groundedness="fast"))


@pytest.fixture(scope="module")
def accurate():
    return GroundednessScorer(load_settings(groundedness="accurate"))


@pytest.fixture(params=["fast", "accurate"])
def scorer(request):
    return request.getfixturevalue(request.param)


def turn(answer, *sources, **fields):
    evidence = [source if isinstance(source, Evidence) else Evidence(source) for source in sources]
    return Turn(trace_id="1" * 32, span_id="2" * 16, time=0, answer=answer, **({"evidence": evidence} | fields))


def judge(scorer, *arguments, **fields):
    return scorer.score([turn(*arguments, **fields)])[0]


def test_not_knowing_is_neither_grounded_nor_ungrounded(scorer):
    found = judge(scorer, "No encuentro esa información. ¿Le ayudo con algo más?", RETURNS)
    assert (found.state, found.grounded, found.share, found.score, found.claims) == ("no_claims", None, None, None, [])


@pytest.mark.parametrize("fields", [{"evidence": [], "retrieved": 0}, {"evidence": None, "retrieved": 0}, {}])
def test_not_being_contradicted_is_not_being_supported(scorer, fields):
    found = judge(scorer, "El envío es gratis", RETURNS, **fields)
    assert (found.state, found.grounded, found.share) == ("judged", False, 0)


def test_a_verdict_points_at_its_claim_and_its_passage_in_any_retrieval(scorer):
    answer = "¡Claro! El envío es gratis. Además regalamos una tarjeta de socio."
    found = judge(scorer, answer, SHIPPING, RETURNS)
    free, gift = found.claims
    assert (answer[free.start : free.end], free.supported, gift.supported) == ("El envío es gratis.", True, False)
    assert (free.source, SHIPPING[free.source_start : free.source_end]) == (0, SHIPPING.split(". ")[1])
    assert found.score < 0.5 < free.score
    assert found.scorer == scorer.fingerprint


def test_a_tool_that_repeats_the_answer_is_not_evidence(fast):
    answer = "El envío es gratis."
    call = {"id": "1", "type": "function", "function": {"name": "reply", "arguments": json.dumps({"text": answer})}}
    messages = [
        {"role": "user", "content": "¿Cuánto cuesta?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": answer},
        {"role": "assistant", "content": answer},
    ]
    assert fast.score(turns_from_messages(messages, sources=[RETURNS]))[0].grounded is False


def test_earlier_turns_are_evidence_but_a_users_question_is_not(scorer):
    claim = "El envío es gratis en todos los pedidos."
    assert judge(scorer, claim, Evidence(SHIPPING, "history", "assistant")).grounded
    assert (
        judge(scorer, claim, Evidence("¿El envío es gratis en todos los pedidos?", "history", "user")).grounded is False
    )


@pytest.mark.parametrize(
    ("day", "order", "grounded"), [("12", "A-7731", True), ("21", "A-7731", False), ("12", "A-7713", False)]
)
def test_a_tools_result_is_read_across_languages_and_exactly(scorer, day, order, grounded):
    result = json.dumps({"order": "A-7731", "status": "shipped", "estimated_delivery": "2026-11-12"})
    answer = f"O pedido {order} foi enviado e a entrega está prevista para {day} de novembro."
    assert judge(scorer, answer, Evidence(result, "tool", "find_order")).grounded is grounded


def test_a_flipped_negation_is_unsupported(scorer):
    assert judge(scorer, "El envío no es gratis en todos los pedidos.", SHIPPING).grounded is False


def test_the_model_catches_facts_that_changed_places(accurate):
    hours = "El museo abre de martes a viernes de 10:00 a 19:00 y los domingos de 11:00 a 15:00."
    assert judge(accurate, "Los domingos el museo abre de 11:00 a 15:00.", hours).grounded
    assert judge(accurate, "Los domingos el museo abre de 10:00 a 19:00.", hours).grounded is False


def test_an_unrelated_sentence_is_unsupported_and_moves_no_other_claim(scorer):
    answer = "Tienes 30 días desde la entrega para devolverlo."
    padded = judge(scorer, f"{answer} Los parques se llenan el fin de semana y las aves vuelven al río.", RETURNS)
    assert [padded.claims[0]] == judge(scorer, answer, RETURNS).claims
    assert not padded.claims[1].supported


def test_a_figure_from_the_question_does_not_replace_the_sources(scorer):
    assert judge(scorer, RETURNS.replace("30", "60"), RETURNS, question="¿Tengo 60 días?").grounded is False


def test_the_ends_of_long_answers_and_sources_are_read(scorer):
    filler = " ".join(f"La sala {number} del almacén guarda cajas vacías." for number in range(4500))
    assert len(filler) > 200_000
    found = judge(scorer, f"{RETURNS} " * 60 + "Los socios aparcan gratis en el centro.", f"{filler} {RETURNS}")
    assert [claim.supported for claim in found.claims] == [True] * 60 + [False]
    assert found.claims[0].source_start == len(filler) + 1


@pytest.mark.parametrize(
    ("state", "arguments", "fields"),
    [
        ("no_answer", (None, RETURNS), {}),
        ("no_answer", (" \n", RETURNS), {}),
        ("no_evidence", (SHIPPING,), {"evidence": None}),
        ("judged", (SHIPPING, Evidence(SHIPPING, "prompt")), {"documents_hidden": True}),
        ("cut", (SHIPPING, RETURNS), {"cut": True}),
        ("cut", (SHIPPING, SHIPPING), {"cut": True}),
        ("cut", ("El envío cuesta 1", SHIPPING), {"incomplete": True}),
        ("cut", ("x" * (LONGEST_ANSWER + 1), SHIPPING), {}),
        ("cut", (SHIPPING, "x" * (LONGEST_EVIDENCE + 1)), {}),
    ],
)
def test_what_cannot_be_judged_has_a_state_and_no_grade(fast, state, arguments, fields):
    found = judge(fast, *arguments, **fields)
    assert (found.state, found.grounded) == (state, True if state == "judged" else None)


def test_one_turns_failure_spares_the_others_and_logs_no_text(accurate, monkeypatch, caplog):
    def broken(self, premise, hypothesis):
        raise RuntimeError(hypothesis)

    monkeypatch.setattr(Entailment, "log_odds", broken)
    found = accurate.score([turn("Puedes devolver el producto usado.", RETURNS), turn(RETURNS, RETURNS)])
    assert [one.state for one in found] == ["error", "judged"]
    assert "RuntimeError" in caplog.text
    assert "devolver" not in caplog.text


def test_a_repeated_claim_does_not_run_the_model_again(accurate, monkeypatch):
    first = judge(accurate, "Tienes 30 días para devolverlo sin usar.", RETURNS)
    monkeypatch.setattr(Entailment, "log_odds", None)
    assert judge(accurate, "Tienes 30 días para devolverlo sin usar.", RETURNS) == first
    accurate.forget()
    assert judge(accurate, "Tienes 30 días para devolverlo sin usar.", RETURNS).state == "error"


def test_a_verdict_depends_on_neither_its_batch_nor_the_caches(scorer):
    turns = [as_turn(row) for row in support_rows()[::9]]
    together = scorer.score(turns)
    scorer.forget()
    assert [scorer.score([one])[0] for one in reversed(turns)] == together[::-1]


@pytest.mark.parametrize(("mode", "floor"), [("fast", 0.65), ("accurate", 0.88)])
def test_balanced_accuracy_on_support_answers(request, mode, floor):
    rows = support_rows()
    found = request.getfixturevalue(mode).score([as_turn(row) for row in rows])
    assert figures(list(zip(rows, found, strict=True)))[1] >= floor


def test_text_that_no_tokenizer_takes_is_scored(scorer):
    assert judge(scorer, "El envío \ud83d es gratis\0 [SEP].", f"\udc00 {SHIPPING}").state == "judged"


@given(st.text(max_size=80), st.lists(st.text(max_size=80), max_size=3), st.text(max_size=20))
def test_any_text_gets_a_sound_verdict(fast, answer, sources, question):
    found = judge(fast, answer, *sources, question=question)
    assert found.state in ("judged", "no_claims", "no_answer")
    assert all(0 <= claim.score <= 1 for claim in found.claims)


def test_each_mode_has_its_own_fingerprint(fast, accurate):
    off = GroundednessScorer(load_settings(groundedness="off"))
    assert judge(off, SHIPPING, SHIPPING).state == "off"
    assert len({off.fingerprint, fast.fingerprint, accurate.fingerprint}) == 3
    assert scorer_fingerprint(load_settings()) == accurate.fingerprint


def test_fast_mode_loads_no_model_runtime():
    program = (
        "import sys; from groundwatch_core.settings import load_settings;"
        "from groundwatch_signals.groundedness import GroundednessScorer;"
        "GroundednessScorer(load_settings(groundedness='fast'));"
        "print({'onnxruntime', 'huggingface_hub', 'tokenizers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
