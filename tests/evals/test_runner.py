import asyncio
import itertools
import json
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import groundwatch as gw
from groundwatch_core.errors import InputError
from groundwatch_evals.cases.case import Case
from groundwatch_evals.cases.sets import append_cases, read_set, reserved_uses
from groundwatch_evals.graders.base import Grader
from groundwatch_evals.graders.specs import Exact, Trajectory, rule_grader
from groundwatch_evals.reports import Reports
from groundwatch_evals.runs import Grade
from groundwatch_evals.targets import TargetSpec
from groundwatch_evals.workers import within
from tests.support import wait_for
from tests.support.evals import numbered_cases, run
from tests.support.mock_llm import MockLLM, Reply


def steps(question):
    with gw.retrieval(question) as retrieval:
        retrieval.documents = [{"id": "faq-1", "content": "It is ok."}]
    with gw.tool("look_up", {"order": 7}) as tool:
        tool.reject("not yours")
    with gw.model_call("gpt-4o") as call:
        call.record("ok")
        call.response_model, call.input_tokens, call.output_tokens = "gpt-4o-2024-08-06", 1000, 100
    return "ok"


def whole_turn(question):
    with gw.turn(question, prompt_version="v7") as turn:
        turn.answer = steps(question)


async def coroutine(question):
    await asyncio.sleep(0)
    return steps(question)


def streaming(question):
    yield from steps(question)


@pytest.mark.parametrize("target", [steps, whole_turn, coroutine, streaming])
def test_a_run_keeps_each_trials_own_trace(settings, target):
    result, trials = run(settings, numbered_cases(12), target)
    assert (result.summary.overall.pass_rate.value, result.models) == (1, ["gpt-4o-2024-08-06"])
    assert result.prompt_versions == ["v7"] * (target is whole_turn)
    assert result.summary.cost_usd == pytest.approx(12 * 0.0035)
    for number, trial in enumerate(trials):
        assert (trial.turn.question, trial.turn.traffic, trial.turn.sources) == (
            f"question {number}",
            "eval",
            ["It is ok."],
        )
        assert [(call.name, call.outcome) for call in trial.turn.tools] == [("look_up", "rejected")]


def test_a_target_may_return_what_it_did(settings):
    reply = {
        "answer": "ok",
        "sources": ["text"],
        "tools": [{"name": "refund", "result": {"error": "denied"}}],
        "model": "m",
    }
    turn = run(settings, numbered_cases(1), lambda _: reply)[1][0].turn
    assert (turn.sources, turn.response_model, turn.tools[0].name) == (["text"], "m", "refund")
    assert turn.tools[0].outcome in ("rejected", "failed")


def test_unseen_tool_calls_are_not_taken_for_none(settings):
    cases, graders = [Case(input="?", forbidden_tools=["refund"])], [rule_grader(Trajectory())]
    assert run(settings, cases, lambda _: "ok", graders)[0].cases[0].outcome == "unknown"
    assert run(settings, cases, lambda _: {"answer": "ok", "tools": []}, graders)[0].cases[0].outcome == "pass"


def test_consecutive_user_messages_are_real_turns(settings):
    asked = []

    def target(question, history, conversation_id):
        asked.append((question, [message["content"] for message in history], conversation_id))
        return {"answer": question.upper(), "tools": [{"name": question}]}

    roles = zip(("user", "assistant", "user", "user"), "abcd", strict=True)
    trial = run(settings, [Case(input=[{"role": role, "content": text} for role, text in roles])], target)[1][0]
    assert [each[:2] for each in asked] == [("c", ["a", "b"]), ("d", ["a", "b", "c", "C"])]
    assert asked[0][2] == asked[1][2]
    assert (trial.turn.answer, [call.name for call in trial.turn.tools]) == ("D", ["c", "d"])


def test_errors_stay_out_of_the_rate(settings):
    result, trials = run(settings, numbered_cases(4), lambda question: ["ok", "wrong", object()][int(question[-1])])
    assert [trial.state for trial in trials] == ["answered", "answered", "error", "error"]
    assert (result.summary.overall.pass_rate.count, result.summary.overall.pass_rate.value) == (2, 0.5)
    assert result.summary.unknown_states == {"target: error": 2}


def test_a_target_that_hangs_is_left_behind(settings):
    release = threading.Event()
    result, _ = run(settings, numbered_cases(3), lambda _: release.wait(600), timeout=0.05, concurrency=1)
    release.set()
    assert result.summary.unknown_states == {"target: timeout": 3}


def test_a_late_result_is_not_taken_for_the_next_calls():
    release = threading.Event()
    with pytest.raises(TimeoutError):
        within(0.01, lambda: release.wait(600))
    release.set()
    assert within(600, lambda: "next") == "next"


def test_an_interrupted_run_keeps_what_it_has_and_waits_for_no_target(settings, request):
    # A shell starts its background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    release = threading.Event()

    def target(question):
        if question == "question 2":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            release.wait(600)
        return "ok"

    result, trials = run(settings, numbered_cases(5), target, timeout=600, concurrency=1)
    release.set()
    assert (result.stopped, len(trials), result.summary.unknown_states) == ("it was interrupted", 2, {"not run": 3})


def test_a_run_reuses_its_threads_and_leaves_none(settings):
    used = set()
    run(settings, numbered_cases(20), lambda _: used.add(threading.current_thread()), concurrency=2)
    assert len(used) <= 2
    wait_for(lambda: not any(thread.is_alive() for thread in used))


def test_a_case_that_no_grader_reads_does_not_pass(settings):
    assert run(settings, [Case(input="?")], lambda _: "ok")[0].summary.unknown_states == {"no grader applies": 1}


def test_concurrency_is_used_and_kept(settings):
    together, running, most = threading.Barrier(4), [], []

    def target(_):
        running.append(1)
        most.append(len(running))
        together.wait(60)
        running.pop()
        return "ok"

    assert run(settings, numbered_cases(12), target, concurrency=4)[0].summary.overall.pass_rate.count == 12
    assert max(most) == 4


def test_repeated_trials(settings):
    answers = {"0": itertools.repeat("ok"), "1": itertools.cycle(["ok", "no"]), "2": itertools.repeat("no")}
    summary = run(settings, numbered_cases(3), lambda question: next(answers[question[-1]]), trials=4)[0].summary
    assert (summary.overall.pass_rate.value, summary.overall.pass_rate.count) == (0.5, 3)
    assert (summary.pass_all_trials.value, summary.unstable) == (pytest.approx(1 / 3), ["c001"])


def test_the_budget_holds_under_concurrency_and_the_run_resumes(settings):
    asked = []

    def target(question):
        asked.append(question)
        return {"answer": "wrong" if len(asked) == 1 else "ok", "cost_usd": 0.1}

    first = run(settings, numbered_cases(20), target, budget_usd=0.55)[0]
    assert (len(asked), first.summary.unknown_states) == (5, {"not run": 15})
    assert "budget" in first.stopped
    with Reports(settings).trials_path(first.id).open("ab") as journal:
        journal.write(b'{"case":"c019","numb')
    second = run(settings, numbered_cases(20), target, resume="latest")[0]
    assert (second.id, second.time, second.stopped) == (first.id, first.time, None)
    assert (len(asked), len(set(asked)), second.summary.overall.failed) == (20, 20, 1)
    with pytest.raises(InputError, match="changed: set, graders"):
        run(settings, numbered_cases(21), target, [rule_grader(Exact())], resume=first.id)


def test_resuming_grades_a_failure_again_without_asking_again(settings):
    asked, states = [], iter(["timeout", "pass"])
    graders = [rule_grader(Exact()), Grader("judge", "j1", lambda *_: Grade(next(states)))]
    first = run(settings, numbered_cases(1), lambda question: asked.append(question) or "wrong", graders)[0]
    assert (first.summary.overall.failed, first.summary.overall.pass_rate.count) == (1, 0)
    second = run(settings, numbered_cases(1), lambda question: asked.append(question) or "ok", graders, "latest")[0]
    assert (len(asked), second.cases[0].attempts[0].grades) == (1, {"exact": "fail", "judge": "pass"})


def test_text_that_cannot_be_pseudonymised_is_dropped_and_its_grade_kept(settings, monkeypatch):
    monkeypatch.setattr("groundwatch_processors.privacy.Pseudonymiser.redact_turn", None)
    result, trials = run(settings, numbered_cases(1), lambda _: "ok", pseudonymise=True)
    assert (result.cases[0].outcome, trials[0].turn) == ("pass", None)


def test_a_budget_is_not_spent_blind(settings):
    result, trials = run(settings, numbered_cases(20), lambda _: "ok", budget_usd=1)
    assert (len(trials), "cost is unknown" in result.stopped) == (1, True)


def test_the_reserved_part_runs_only_when_asked_and_each_use_is_recorded(settings, tmp_path):
    append_cases(
        path := tmp_path / "set.jsonl", [Case(id="open", input="a"), Case(id="held", input="b", reserved=True)]
    )
    assert [case.id for case in run(settings, read_set(path), str.upper)[0].cases] == ["open"]
    assert reserved_uses(path) == []
    runs = [run(settings, read_set(path), str.upper, reserved=True)[0] for _ in range(2)]
    assert [use["run"] for use in reserved_uses(path)] == [each.id for each in runs]
    assert runs[0].summary.slices["reserved"].cases == 1


def test_no_personal_data_reaches_a_runs_files(settings):
    address = "ana.ruiz@example.com"

    def target(question):
        if "1" in question:
            raise LookupError(address)
        with gw.turn(question, user_id=address, conversation_id=address, personal=["Zorblax"]):
            call = {"name": "find", "arguments": {"q": address}, "result": address}
            return {"answer": f"Zorblax, it is {address}", "sources": [address], "tools": [call]}

    cases = [Case(input=f"0 {address}", expected=address), Case(input="1")]
    assert run(settings, cases, target, pseudonymise=True)[0].summary.overall.pass_rate.value == 1
    kept = b"".join(path.read_bytes() for path in settings.data.rglob("*") if path.is_file())
    assert b"<EMAIL_" in kept
    assert b"ana.ruiz" not in kept and b"Zorblax" not in kept


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((self.headers, body))
            self.send_response(500 if body["text"].endswith("1") else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Set-Cookie", "chat=1")
            self.end_headers()
            self.wfile.write(json.dumps({"data": [{"reply": "ok"}], "sources": ["It is ok."]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_an_http_endpoint(settings, endpoint, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k1")
    url = f"http://127.0.0.1:{endpoint.server_port}/chat"
    spec = TargetSpec(url=f"{url}?key=k2", key_variable="SHOP_KEY", question_field="text", answer_field="data.0.reply")
    result, trials = run(settings, numbered_cases(3), spec, concurrency=1)
    assert [trial.outcome for trial in trials] == ["pass", "unknown", "pass"]
    assert (result.target, trials[0].turn.sources, "500" in trials[1].error) == (url, ["It is ok."], True)
    headers = endpoint.seen[-1][0]
    assert (headers["Authorization"], headers["X-Groundwatch-Traffic"], headers["Cookie"]) == (
        "Bearer k1",
        "eval",
        None,
    )
    assert "answer_field" in run(settings, numbered_cases(1), TargetSpec(url=url, question_field="text"))[1][0].error


def test_a_key_does_not_follow_the_target_to_another_server():
    spec = TargetSpec(url="https://shop.example", key_variable="SHOP_KEY")
    assert spec.overridden(url="https://other.example").key_variable is None
    assert spec.overridden(timeout=5).key_variable == "SHOP_KEY"


def test_a_model(settings, tmp_path):
    (prompt := tmp_path / "prompt.txt").write_text("Be brief.")
    reply = Reply("ok", truncated=True, tool_calls=[("refund", {"order": 7})], model="gpt-4o-2024-08-06")
    with MockLLM(reply, Reply(status=401)) as llm:
        spec = TargetSpec(model="gpt-4o", url=llm.openai_url, prompt_file=str(prompt))
        result, (answered, refused) = run(settings, numbered_cases(2), spec, concurrency=1)
    assert llm.requests[0].body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert (result.models, len(result.prompt_versions), refused.state) == (["gpt-4o-2024-08-06"], 1, "error")
    assert (answered.turn.tools[0].arguments, answered.cost_usd) == ({"order": 7}, pytest.approx(0.00045))
