import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from prometheus_client import CollectorRegistry
from scipy.stats import binomtest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from groundwatch_core.errors import InputError
from groundwatch_evals.compare import compare_runs, sign_test
from groundwatch_evals.metrics import EvalCollector, publish, withdraw
from groundwatch_evals.reports import Reports
from groundwatch_evals.summary import rate_of
from tests.support import run_command
from tests.support.evals import results, run_of, write_module, write_rows

HOSTILE = "<script>alert(1)</script> [red]x[/nothing] \x1b[2J\x08 ]]>"


@pytest.fixture
def evaluate(tmp_path, settings):
    module = write_module(
        tmp_path, f"def answer(question): return print('noise') or {{'good': 'ok', 'bad': {HOSTILE!r}}}[question]"
    )
    rows = [{"id": name, "input": name, "expected": "ok"} for name in ("good", "raises", "bad")]
    cases = write_rows(tmp_path / "shop.jsonl", rows)
    return lambda *words: run_command("eval", cases, "--target", f"{module}:answer", "--data", settings.data, *words)


def test_every_format_puts_failures_first_and_keeps_text_as_text(evaluate, tmp_path, settings):
    shown = evaluate("--junit", tmp_path / "run.xml", "--html", tmp_path / "run.html", "--out", tmp_path / "run.json")
    assert shown.exit_code == 0
    assert shown.stdout.index("FAIL bad") < shown.stdout.index("UNKNOWN raises") < shown.stdout.index("By slice")
    assert "[red]x[/nothing]" in shown.stdout and "\x1b" not in shown.stdout
    cases = {
        case.get("name"): [child.tag for child in case]
        for case in ElementTree.parse(tmp_path / "run.xml").iter("testcase")
    }
    assert cases == {"good": [], "raises": ["error"], "bad": ["failure"]}
    page = (tmp_path / "run.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page
    [entry] = Reports(settings).list()
    assert entry.id == json.loads((tmp_path / "run.json").read_text())["id"]
    assert Reports(settings).html(entry.id) == page
    assert run_command("eval", "show", entry.id, "--data", settings.data).stdout == shown.stdout
    assert entry.id in run_command("eval", "list", "--data", settings.data).stdout
    assert [path.name for path in settings.data.iterdir()] == ["reports"]


def test_an_id_cannot_lead_out_of_the_folder(settings):
    with pytest.raises(InputError):
        Reports(settings).load("../secret")


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ('[[graders]]\ntype = "exactly"', "exactly"),
        ('[[graders]]\ntype = "pattern"', "no grader reads the `expected`"),
        ('[[graders]]\ntype = "exact"\n[[graders]]\ntype = "exact"', "two graders"),
        ('[[graders]]\ntype = "judge"', "needs a model"),
        ("trails = 3", "trails"),
        ("trials = 0", "trials"),
        ('[target]\npython = "json:nothing"', "cannot load"),
    ],
)
def test_a_bad_suite_is_refused(tmp_path, suite, message):
    write_rows(tmp_path / "set.jsonl", [{"input": "a", "expected": "b"}])
    target = "" if "[target]" in suite else '[target]\npython = "json:dumps"'
    (tmp_path / "suite.toml").write_text(f'cases = "set.jsonl"\n{suite}\n{target}')
    result = run_command("eval", tmp_path / "suite.toml", "--data", tmp_path / "data")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_accuracy_among_answered_stands_beside_coverage():
    cases = results("pass", "pass", "pass", "fail", answered=True) + results(*["fail"] * 4, answered=False, start=4)
    summary = run_of(cases + results("pass", answered=False, slices=["no-answer"], start=8)).summary
    assert (summary.answer_coverage.value, summary.accuracy_among_answered.value) == (0.5, 0.75)


def test_the_interval_is_wilsons_and_counts_cases_not_trials():
    rate, wanted = rate_of([1] * 17 + [0] * 3), binomtest(17, 20).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx((wanted.low, wanted.high), abs=1e-6)
    assert run_of(results(*[["pass"] * 9] * 17, *[["fail"] * 9] * 3)).summary.overall.pass_rate == rate


@pytest.mark.parametrize(("gained", "lost", "change"), [(3, 6, "noise"), (1, 12, "worse"), (12, 1, "better")])
def test_a_comparison_says_when_a_difference_is_noise(gained, lost, change):
    before = run_of(results(*["fail"] * gained, *["pass"] * (lost + 50), "pass"))
    after = run_of(results(*["pass"] * gained, *["fail"] * lost, *["pass"] * 50, "invalid"))
    comparison = compare_runs(before, after)
    assert (comparison.change, len(comparison.regressed), comparison.unpaired) == (change, lost, 1)
    assert comparison.overall.p_value == pytest.approx(mcnemar([[50, lost], [gained, 0]]).pvalue)


def gauges(store):
    registry = CollectorRegistry()
    registry.register(EvalCollector(store))
    return {s.name.removeprefix("groundwatch_eval_"): s.value for family in registry.collect() for s in family.samples}


def failing(count):
    return run_of(results(*["fail"] * count, *["pass"] * (100 - count)))


def test_a_slow_slide_is_a_regression_until_it_is_accepted(store):
    seen = []
    for day, failures in enumerate((0, 3, 6, 6)):
        publish(store, failing(failures), day, every=86400)
        seen.append(gauges(store)["regressed"])
    assert seen == [0, 0, 1, 1]
    publish(store, failing(6), 5, every=86400, accept=True)
    assert gauges(store) == {
        "pass_rate": 0.94,
        "unknown_share": 0,
        "regressed": 0,
        "last_run_timestamp_seconds": 5,
        "expected_interval_seconds": 86400,
    }
    withdraw(store, "set")
    assert gauges(store) == {}


def test_neither_a_run_by_hand_nor_a_broken_run_hides_a_stopped_schedule(store):
    publish(store, failing(0), 1, every=60)
    publish(store, failing(0), 2)
    publish(store, run_of(results(*["error"] * 100)), 3, every=60)
    assert (gauges(store)["last_run_timestamp_seconds"], gauges(store)["unknown_share"]) == (1, 1)


def test_the_command_publishes_to_a_store(evaluate, store):
    assert evaluate("--every", "6h").exit_code == 0
    assert (gauges(store)["pass_rate"], gauges(store)["expected_interval_seconds"]) == (0.5, 21600)


def test_the_pytest_plugin_imports_none_of_the_pipeline():
    ours = "name for name in sys.modules if name.startswith(('groundwatch', 'msgspec'))"
    code = f"import sys, groundwatch_evals.pytest_plugin; print(*({ours}))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert loaded == ["groundwatch_evals", "groundwatch_evals.pytest_plugin"]


def test_the_sign_test_and_holms_correction_agree_with_the_libraries():
    moves = {"a": (9, 0), "b": (1, 12), "c": (4, 4), "d": (7, 2), "e": (9, 0), "f": (0, 1)}
    before, after = [], []
    for name, (ups, downs) in moves.items():
        assert sign_test(ups, downs, only_up=True) == pytest.approx(binomtest(ups, ups + downs, 0.5, "greater").pvalue)
        before += results(*["fail"] * ups, *["pass"] * downs, slices=[name], start=len(before))
        after += results(*["pass"] * ups, *["fail"] * downs, slices=[name], start=len(after))
    wanted = multipletests([binomtest(ups, ups + downs).pvalue for ups, downs in moves.values()], method="holm")[1]
    assert [each.p_value for each in compare_runs(run_of(before), run_of(after)).slices.values()] == pytest.approx(
        wanted
    )


@pytest.mark.parametrize(("only", "code"), [("tag:refunds", 0), ("tag:Refunds", 2)])
def test_a_grader_whose_slice_no_case_is_in_is_refused(tmp_path, only, code):
    write_rows(tmp_path / "set.jsonl", [{"input": "ok", "expected": "ok", "tags": "refunds"}])
    graders = f'graders = [{{type = "contains"}}, {{type = "exact", only = ["{only}"]}}]'
    (suite := tmp_path / "suite.toml").write_text(f'cases = "set.jsonl"\npseudonymise = false\n{graders}')
    result = run_command("eval", suite, "--target", "string:capwords", "--data", tmp_path)
    assert (result.exit_code, "tag:refunds" in result.output) == (code, True), result.output
