"""Cases and labels that come from the store, and their erasure."""

import json
import time

import pytest

from groundwatch_core.errors import InputError
from groundwatch_core.records import Statement
from groundwatch_core.store.alerts import StoredAlert
from groundwatch_core.store.labels import Label
from groundwatch_evals.cases.erasure import erase_cases
from groundwatch_evals.cases.harvest import add_turn, behind_alert
from groundwatch_evals.cases.sets import read_set
from tests.support import run_command
from tests.support.evals import run, write_rows
from tests.support.turns import START, fill, make_turn, make_verdict

QUESTIONS = [
    "¿Abren los lunes?",
    "¿Venden kayaks?",
    "¿Cuánto cuesta el envío?",
    "cuanto cuesta el envio",
    "¿Hay tallas grandes?",
]


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"sample_rate": 1.0})


def cases(settings, *words):
    result = run_command("cases", *words, "--data", settings.data)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_the_failures_behind_an_alert_become_cases_once(store, settings, tmp_path):
    turns = [make_turn(number, question=question) for number, question in enumerate(QUESTIONS)]
    turns.append(make_turn(5, question="¿Reparan tiendas?", service="other"))
    fill(store, settings, turns, [make_verdict(number == 4) for number in range(6)])
    store.alerts.save(StoredAlert("a1", "shop", "groundedness", START + 100, None, {"since": START + 1}))
    path = tmp_path / "shop.jsonl"
    assert "Added 2 cases" in cases(settings, "add", path, "--alert", "latest", "--tag", "march", "--reserve", 0.5)
    added = read_set(path).cases
    assert QUESTIONS[1] in {case.input for case in added} < set(QUESTIONS[1:4])
    assert {(case.kind, case.origin.alert, case.origin.signal, *case.tags) for case in added} == {
        ("failure", "a1", "groundedness", "march")
    }
    assert sum(case.reserved for case in added) == 1
    assert "Added 0 cases" in cases(settings, "add", path, "--alert", "a1")
    assert "Added 3 cases" in cases(settings, "add", path, "--sample")
    audited = [turn for entry in store.audit.entries() for turn in entry.details["turns"]]
    assert sorted(audited) == sorted(case.origin.turn for case in read_set(path).cases)


def test_a_case_keeps_the_conversation_before_it_and_a_correction_points_back(store, settings, tmp_path):
    said = ["Hola, soy ana.ruiz@example.com", "¿Abren los lunes?", "Eso no es cierto"]
    turns = [make_turn(number, question=text, conversation_id="chat") for number, text in enumerate(said)]
    fill(store, settings, turns, [make_verdict(True, correction=number == 2) for number in range(3)])
    case = add_turn(store, turns[2].id, path := tmp_path / "shop.jsonl", actor="ana")
    assert [message["role"] for message in case.input] == ["user", "assistant", "user"]
    assert case.question == said[1]
    assert "<EMAIL_" in path.read_text() and "ana.ruiz" not in path.read_text()
    assert add_turn(store, turns[1].id, path) is None
    assert [entry.actor for entry in store.audit.entries()] == ["ana"]


@pytest.mark.parametrize("subject", [("--user", "u1"), ("--conversation", "chat-1")])
def test_erase_removes_cases_and_their_trials(store, settings, tmp_path, subject):
    fill(
        store, settings, [make_turn(n, question=question, user_id=f"u{n}") for n, question in enumerate(QUESTIONS[:3])]
    )
    cases(settings, "add", path := tmp_path / "sets" / "shop.jsonl", "--sample")
    run(settings, read_set(path), lambda question: f"You ask: {question}")

    def holding_it():
        files = [path, *(settings.data / "reports").rglob("*.*")]
        return [file.name for file in files if "kayaks" in file.read_text()]

    assert holding_it() == ["shop.jsonl", "trials.jsonl"]
    erased = run_command("erase", *subject, "--data", settings.data)
    assert erased.exit_code == 0, erased.stderr
    assert (holding_it(), len(read_set(path).cases)) == ([], 2)


def test_erase_cleans_a_damaged_set_after_the_stored_text_has_expired(store, settings, tmp_path):
    fill(store, settings, [make_turn(1, question="¿Venden kayaks?", user_id="u1")])
    cases(settings, "add", path := tmp_path / "shop.jsonl", "--sample")
    store.forgetting.expire(time.time() + 1)
    with path.open("a") as file:
        file.write("<<<<<<< a merge conflict\n")
    run_command("erase", "--user", "u1", "--data", settings.data)
    assert path.read_text() == "<<<<<<< a merge conflict\n"


def test_check_names_production_topics_with_no_case(store, settings, tmp_path):
    things = (
        "las botas",
        "la mochila",
        "el saco",
        "la tienda",
        "los guantes",
        "la chaqueta",
        "el casco",
        "la linterna",
    )
    covered = [
        f"{start} {thing}?" for thing in things for start in ("¿Puedo devolver", "¿Cómo devuelvo", "¿Cuándo llega")
    ]
    new = [
        f"{start} tarjeta de crédito {end}"
        for start in ("Rechazan mi", "No aceptan mi", "Falla el pago con mi")
        for end in ("hoy", "otra vez", "al pagar", "visa", "nueva")
    ]
    asked = covered * 3 + new * 2
    fill(store, settings, [make_turn(n, question=text, time=time.time() - 60) for n, text in enumerate(asked)])
    path = write_rows(tmp_path / "shop.jsonl", [{"input": text} for text in covered])
    topics = json.loads(cases(settings, "check", path, "--json"))["uncovered_topics"]
    assert topics and all("tarjeta" in example for topic in topics for example in topic["examples"])
    assert [entry.action for entry in store.audit.entries()] == ["cases check"]


def test_calibrate_reads_the_consoles_labels(store, settings):
    answers = ["El envío tarda 3 días laborables.", "El envío tarda 9 días laborables.", "El envío es rápido."]
    fill(store, settings, turns := [make_turn(number, answer=answer) for number, answer in enumerate(answers)])
    for turn, votes in zip(turns, (["yes", "yes"], ["no", "no"], ["yes", "no"]), strict=True):
        for rater, vote in zip("ab", votes, strict=True):
            store.labels.add(Label(turn.id, "grounded", rater, "label", vote, None, False, False, START))
    store.labels.add(Label(turns[0].id, "tone", "a", "label", "no", None, False, False, START))
    words = ("calibrate", "--console", "--grader", "groundedness", "--groundedness", "fast", "--json")
    report = json.loads(run_command(*words, "--data", settings.data).stdout)
    assert [each["item"] for each in report["people"]["to_adjudicate"]] == [turns[2].id]
    assert report["graders"]["groundedness"]["resolved"]["confusion"] == [[1, 0], [0, 1]]
    assert [entry.action for entry in store.audit.entries()] == ["calibrate"]


def test_what_was_stated_later_decides_which_turns_are_failures(store, settings, tmp_path):
    turns = [make_turn(number, question=question) for number, question in enumerate(QUESTIONS[:3])]
    fill(store, settings, turns, [make_verdict(True, escalation=number < 2) for number in range(3)])
    stated = [Statement(id=str(n), kind="escalation", value=n // 2, time=START, turn_id=turns[n].id) for n in (1, 2)]
    fill(store, settings, stated)
    cases(settings, "add", path := tmp_path / "shop.jsonl", "--signal", "escalation")
    assert {case.input for case in read_set(path).cases} == {QUESTIONS[0], QUESTIONS[2]}


def test_fewer_dont_knows_are_not_blamed_on_those_that_remain(store):
    for direction, signal in (("up", "dont_know"), ("down", None)):
        store.alerts.save(StoredAlert("a1", "shop", "dont_know", START, None, {"direction": direction}))
        assert behind_alert(store, "a1").signal == signal


def test_a_blank_question_makes_no_case(store, settings, tmp_path):
    turns = [make_turn(0, question=" \n", conversation_id="chat"), make_turn(1, conversation_id="chat")]
    fill(store, settings, turns, [make_verdict(True, correction=True)] * 2)
    for number, choice in enumerate((["--sample"], ["--signal", "correction"])):
        assert "Added 1 cases" in cases(settings, "add", tmp_path / f"{number}.jsonl", *choice)
    with pytest.raises(InputError, match="no text"):
        add_turn(store, turns[0].id, tmp_path / "one.jsonl")


def test_new_sets_and_reports_are_private_and_a_set_keeps_its_mode(store, settings, tmp_path):
    fill(store, settings, [make_turn(n, question=question, user_id=f"u{n}") for n, question in enumerate(QUESTIONS)])
    cases(settings, "add", path := tmp_path / "shop.jsonl", "--sample")
    run_command("eval", path, "--target", "builtins:repr", "--data", settings.data, "--groundedness", "fast")
    made = [path, settings.data / "reports", *(settings.data / "reports").rglob("*")]
    assert len(made) > 3 and not [each.name for each in made if each.stat().st_mode & 0o077]
    path.chmod(0o640)
    assert "1 eval cases" in run_command("erase", "--user", "u0", "--data", settings.data).stdout
    assert path.stat().st_mode & 0o777 == 0o640


def test_two_services_with_the_same_ids_are_kept_apart(store, settings, tmp_path):
    same = {"conversation_id": "1", "user_id": "1"}
    turns = [make_turn(n, question=QUESTIONS[n], service=name, **same) for n, name in enumerate(("shop", "bank"))]
    fill(store, settings, turns)
    cases(settings, "add", path := tmp_path / "all.jsonl", "--sample")
    added = read_set(path)
    assert {case.origin.service: case.input for case in added.cases} == {"shop": QUESTIONS[0], "bank": QUESTIONS[1]}
    run(settings, added, str.upper)
    erased = erase_cases(store, settings, users=[added.cases[0].origin.user], conversations=[], service="bank")
    assert (erased, [case.origin.service for case in read_set(path).cases]) == ((1, 1, []), ["shop"])
