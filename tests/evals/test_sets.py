import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwatch_core.errors import InputError
from groundwatch_evals.cases.case import Case, ExpectedCall
from groundwatch_evals.cases.check import check_set
from groundwatch_evals.cases.sets import CaseSet, append_cases, changing, read_set, today
from groundwatch_evals.cases.similarity import Seen
from tests.support import run_command
from tests.support.evals import numbered_cases, write_rows

ROWS = [
    {"id": "7", "input": "¿Envían a Perú?", "expected": "no", "tags": ["envío", "pe"], "reviewed": "2026-03-25"},
    {"id": "8", "input": "Price?", "expected": "12.50", "kind": "edge", "severity": "critical", "reserved": True},
]
CSV = """Shop questions, March

ID;Question;Expected answer;Tags;Reviewed;Kind;Severity;Reserved
8;Price?;12.50;;;Edge;CRITICAL;Sí
;;;;;;;
7;¿Envían a Perú?;no;envío, pe;25/03/2026;;;FALSO
"""
YAML = """
- {id: 7, input: "¿Envían a Perú?", expected: no, tags: [envío, pe], reviewed: 2026-03-25}
- id: 8
  input: Price?
  expected: 12.50
  kind: edge
  severity: critical
  reserved: yes
"""


@pytest.mark.parametrize(("name", "text"), [("set.csv", CSV), ("set.yaml", YAML)])
def test_every_format_gives_the_same_cases_and_version(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    clean, other = read_set(write_rows(tmp_path / "set.jsonl", ROWS)), read_set(tmp_path / name)
    assert sorted(other.cases, key=lambda case: case.id) == clean.cases
    assert other.version == clean.version
    assert run_command("cases", "convert", tmp_path / name).stdout.count('"expected":"12.50"') == 1


def test_a_changed_expectation_changes_the_version_and_a_review_does_not(tmp_path):
    path = write_rows(tmp_path / "set.jsonl", ROWS)
    before = read_set(path).version
    assert run_command("cases", "review", path, "8").exit_code == 0
    assert (read_set(path).version, read_set(path).cases[1].reviewed) == (before, today())
    assert read_set(write_rows(path, [ROWS[0] | {"expected": "sí"}, ROWS[1]])).version != before


def test_cells_hold_conversations_paths_and_other_columns(tmp_path):
    (tmp_path / "set.csv").write_text(
        "input,paths,criteria,notes\n"
        '"[{""role"":""user"",""content"":""hi""}]","[[{""name"":""a"",""arguments"":{""n"":1}}]]",,\n'
        '"[1, 2] or {3}?","look_up, refund","Polite, short?\nCorrect?",from March\n'
    )
    first, second = read_set(tmp_path / "set.csv").cases
    assert (first.question, first.paths) == ("hi", [[ExpectedCall("a", {"n": 1})]])
    assert (second.input, second.paths) == ("[1, 2] or {3}?", [["look_up", "refund"]])
    assert (second.criteria, second.context) == (["Polite, short?", "Correct?"], {"notes": "from March"})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"input": "a", "expeted": "b"}, "meant to be 'expected'"),
        ({"question": "a", "answer": "b"}, "meant to be 'expected'"),
        ({"prompt": "Be brief.", "question": "a"}, "could both be the input"),
        ({"expected": "b"}, "`input`"),
        ({"input": [{"role": "assistant", "content": "a"}]}, "end with"),
        ({"input": "a", "kind": "odd"}, "kind"),
        ({"input": "a", "pattern": "("}, "regular expression"),
        ({"input": "a", "reviewed": "03/04/2026"}, "two ways"),
        ({"input": "a", "reserved": "perhaps"}, "neither true nor false"),
        ({"input": "a", "id": "7"}, "used twice"),
    ],
)
def test_a_bad_case_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        read_set(write_rows(tmp_path / "set.jsonl", [ROWS[0], row]))


@pytest.mark.parametrize("text", ["- &a {input: x}\n- *a", "[" * 5000, "input: x"])
def test_yaml_that_could_grow_or_is_no_list_is_refused(tmp_path, text):
    (tmp_path / "set.yaml").write_text(text)
    with pytest.raises(InputError):
        read_set(tmp_path / "set.yaml")


texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(str.strip)


@given(st.lists(st.builds(Case, input=texts, expected=st.none() | texts), max_size=4, unique_by=lambda case: case.id))
def test_written_cases_read_back_the_same(tmp_path_factory, cases):
    path = tmp_path_factory.mktemp("sets") / "set.jsonl"
    append_cases(path, cases)
    assert read_set(path).cases == cases


def test_appending_mends_a_missing_last_newline(tmp_path):
    (path := tmp_path / "set.jsonl").write_text(json.dumps(ROWS[0]))
    append_cases(path, [Case(input="new")])
    assert len(read_set(path).cases) == 2


def test_writers_take_turns_need_no_home_and_leave_no_lock(tmp_path, monkeypatch):
    (home := tmp_path / "not a folder").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    path = tmp_path / "sets" / "set.jsonl"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda case: append_cases(path, [case]), numbered_cases(12)))
        assert (len(read_set(path).cases), list(path.parent.iterdir())) == (12, [path])
        monkeypatch.setattr("groundwatch_evals.cases.sets.LOCK_SECONDS", 0)
        with changing(path), pytest.raises(InputError, match=r"delete .*\.set\.jsonl\.lock"):
            pool.submit(append_cases, path, []).result()


def test_reserving_tops_up_to_a_share(tmp_path):
    append_cases(path := tmp_path / "set.jsonl", numbered_cases(20))
    for share, reserved in ((0.2, 4), (0.5, 10), (0.1, 10)):
        run_command("cases", "reserve", path, "--share", share)
        assert sum(case.reserved for case in read_set(path).cases) == reserved


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("¿Cuánto cuesta el envío?", "cuanto cuesta el envio", True),
        ("Soy <PERSON_aaaaaa>, cancela el pedido A-1001", "soy <PERSON_bbbbbb> cancela el pedido A-2077!", True),
        ("Where is my refund?", "Hi, where is my refund, please", True),
        ("¿Abren los lunes?", "¿Abren los martes?", False),
        ("¿Cuánto cuesta el envío?", "¿Cuánto tarda el envío?", False),
        (
            "I want to cancel my order and get a refund today",
            "I do not want to cancel my order and get a refund today",
            False,
        ),
        ("How much is shipping?", "Quanto custa o frete?", False),
    ],
)
def test_near_duplicates(first, second, same):
    assert Seen([first]).add(second) != same


def test_check_finds_stale_cases_and_cases_in_the_prompt():
    cases = [
        Case(id="fresh", input="Can I return boots that I have worn once?", reviewed=date(2026, 10, 4)),
        Case(id="old", input="¿Cuánto cuesta el envío a Canarias?", reviewed=date(2026, 10, 3), kind="edge"),
        Case(id="undated", input="Refund?"),
    ]
    prompt = "You give a refund when asked.\nExample: CUANTO cuesta el envio a canarias -> 9 €"
    health = check_set(CaseSet("set", cases), date(2027, 1, 1), {"prompt.txt": prompt}, [])
    assert health.unreviewed == ["old", "undated"]
    assert health.in_prompt == {"prompt.txt": ["old"]}
    assert (health.mix["kind:real"], health.mix["kind:edge"], health.mix["language:es"]) == (2, 1, 1)
    assert health.uncovered_topics is None


def test_strict_check_fails_on_a_finding(tmp_path):
    path = write_rows(tmp_path / "set.jsonl", ROWS)
    words = ("cases", "check", path, "--data", tmp_path / "none")
    assert (run_command(*words).exit_code, run_command(*words, "--strict").exit_code) == (0, 1)
    run_command("cases", "review", path, "--all")
    assert run_command(*words, "--strict").exit_code == 0
