"""Run a set against a target."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Struct
from tqdm import tqdm

from groundwatch_core.errors import InputError
from groundwatch_core.records import Turn
from groundwatch_evals.cases.case import Case
from groundwatch_evals.cases.sets import CaseSet, record_reserved_use
from groundwatch_evals.documents import read_document, report_id, to_json, to_lines
from groundwatch_evals.graders.base import Grader
from groundwatch_evals.reports import Reports
from groundwatch_evals.runs import DECIDED, Attempt, CaseResult, GraderVersion, Run, Trial, trials_by_case
from groundwatch_evals.summary import summarise
from groundwatch_evals.targets import Target
from groundwatch_evals.trials import attempt, case_slices, graded, pseudonymised
from groundwatch_evals.workers import Workers

log = logging.getLogger(__name__)


class Plan(Struct, kw_only=True):
    trials: Annotated[int, Meta(ge=1, le=100)] = 1
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 8
    budget_usd: Annotated[float, Meta(gt=0)] | None = None
    reserved: bool = False  # run the reserved cases too
    pseudonymise: bool = True


class _Start(Struct):
    """What a resumed run must share with its beginning."""

    time: float
    conditions: dict[str, str]


def run_cases(
    case_set: CaseSet,
    target: Target,
    graders: Sequence[Grader],
    plan: Plan,
    reports: Reports,
    *,
    kind: Literal["eval", "redteam"] = "eval",
    answered: Callable[[Turn], bool | None] | None = None,
    resume: str | None = None,
) -> Run:
    """Each trial is saved as it ends. `resume` names a run, or `latest`, whose missing and unknown trials to redo."""
    cases = [case for case in case_set.cases if plan.reserved or not case.reserved]
    if not cases:
        raise InputError(f"{case_set.name} has no case to run" + (": all are reserved" if case_set.cases else ""))
    for grader in graders:
        grader.load()
    conditions = {
        "set": case_set.version,
        "target": target.fingerprint,
        "graders": " ".join(f"{grader.name}={grader.fingerprint}{grader.scope}" for grader in graders),
        "number of trials": str(plan.trials),
        "reserved part": str(plan.reserved),
    }
    run_id, start = _resumed(reports, kind, resume, conditions) if resume else _begun(reports, kind, conditions)
    if any(case.reserved for case in cases):
        record_reserved_use(case_set, run_id, target.name)
    earlier = reports.trials(run_id)
    # A failure is never asked again, since trying until it passes would prove nothing. It only gets its missing grades.
    kept = {(trial.case, trial.number): trial for trial in earlier if trial.outcome != "unknown"}
    done = {key for key, trial in kept.items() if not _undecided(trial, graders) or trial.turn is None}
    todo = [(case, n) for n in range(1, plan.trials + 1) for case in cases if (case.id, n) not in done]
    reports.save_trials(run_id, earlier)
    pseudonymiser = reports.pseudonymiser if plan.pseudonymise else None

    def work(case: Case, number: int) -> Trial:
        if failed := kept.get((case.id, number)):
            return graded(failed, case, _undecided(failed, graders))
        return attempt(case, number, target, graders, answered)

    def keep(trial: Trial) -> None:
        journal.write(to_lines([pseudonymised(trial, pseudonymiser) if pseudonymiser else trial]))

    log.info("%s: %s trials of %s", run_id, f"{len(todo):,}", target.name)
    with reports.trials_path(run_id).open("ab", buffering=0) as journal:
        stopped = _work_through(todo, work, plan, earlier, keep)
    trials = reports.trials(run_id)
    results = _results(cases, case_set.case_versions, trials, plan.trials)
    turns = [trial.turn for trial in trials if trial.turn]
    run = Run(
        id=run_id,
        kind=kind,
        name=case_set.name,
        time=start.time,
        set_version=case_set.version,
        target=target.name,
        models=_distinct(turn.response_model or turn.request_model for turn in turns),
        prompt_versions=_distinct(turn.prompt_version for turn in turns),
        graders={
            grader.name: GraderVersion(
                grader.fingerprint,
                grader.probe is not None,
                _distinct(trial.grades[grader.name].served_model for trial in trials if grader.name in trial.grades),
                grader.scope,
            )
            for grader in graders
        },
        trials=plan.trials,
        reserved=plan.reserved,
        stopped=stopped,
        summary=summarise(results, trials, [grader.name for grader in graders]),
        cases=results,
    )
    reports.save(run)
    return run


def _undecided(trial: Trial, graders: Sequence[Grader]) -> list[Grader]:
    return [each for each in graders if each.name in trial.grades and trial.grades[each.name].state not in DECIDED]


def _begun(reports: Reports, kind: str, conditions: dict[str, str]) -> tuple[str, _Start]:
    run_id, start = report_id(kind), _Start(time.time(), conditions)
    reports.write(run_id, "start.json", to_json(start))
    return run_id, start


def _resumed(
    reports: Reports, kind: Literal["eval", "redteam"], name: str, conditions: dict[str, str]
) -> tuple[str, _Start]:
    starts = {
        each: read_document(reports.path(each, "start.json"), _Start)
        for each in reports.ids(kind, "start.json")
        if name in (each, "latest")
    }
    if not starts:
        raise InputError(f"there is no run {name!r} to resume in {reports.folder}")
    run_id = max(starts, key=lambda each: (starts[each].conditions["set"] == conditions["set"], starts[each].time))
    if changed := [what for what, value in conditions.items() if starts[run_id].conditions.get(what) != value]:
        raise InputError(f"{run_id} cannot be resumed, since these have changed: {', '.join(changed)}")
    return run_id, starts[run_id]


class _Budget:
    def __init__(self, limit: float | None) -> None:
        self._limit, self._spent, self._unpriced, self._trials = limit, 0.0, False, 0

    def charge(self, trial: Trial) -> None:
        if trial.state == "answered":
            self._spent += trial.cost_usd or 0.0
            self._unpriced |= trial.cost_usd is None
            self._trials += 1

    def allows(self, running: int) -> bool:
        """Whether one more may start, if those that are running cost what the others did."""
        if self._limit is None:
            return True
        if self._unpriced or not self._trials:
            return not self._unpriced and not running
        return self._spent * (1 + (running + 1) / self._trials) <= self._limit * (1 + 1e-9)

    def reason(self) -> str:
        if self._unpriced:
            return "the budget cannot be kept, since a trial's cost is unknown: price its model, or return `cost_usd`"
        return f"${self._spent:.4g} of the ${self._limit:.4g} budget is spent, and another trial would exceed it"


def _work_through(
    todo: Sequence[tuple[Case, int]],
    work: Callable[[Case, int], Trial],
    plan: Plan,
    earlier: Sequence[Trial],
    keep: Callable[[Trial], object],
) -> str | None:
    """Returns why it stopped early, if it did."""
    budget, started, running = _Budget(plan.budget_usd), 0, 0
    for trial in earlier:
        budget.charge(trial)
    workers = Workers[Trial](plan.concurrency)
    try:
        with tqdm(total=len(todo), unit="trial", disable=None, leave=False) as progress:
            while True:
                while started < len(todo) and running < plan.concurrency and budget.allows(running):
                    workers.start(partial(work, *todo[started]))
                    started, running = started + 1, running + 1
                if not running:
                    return budget.reason() if started < len(todo) else None
                # All that have ended are kept before more start: threads that take turns with it slow pseudonymising.
                for trial in workers.results():
                    keep(trial)
                    budget.charge(trial)
                    running -= 1
                    progress.update()
    except KeyboardInterrupt:
        return "it was interrupted"


def _results(cases: Sequence[Case], versions: dict[str, str], trials: Sequence[Trial], each: int) -> list[CaseResult]:
    by_case, results = trials_by_case(trials), []
    for case in cases:
        made = by_case[case.id]
        attempts = [Attempt(t.state, {name: grade.state for name, grade in t.grades.items()}, t.answered) for t in made]
        slices = case_slices(case, made[0].language if made else case.language)
        missing = [Attempt("not_run")] * (each - len(made))
        results.append(CaseResult(case.id, versions[case.id], case.severity, slices, attempts + missing))
    return results


def _distinct(values: Iterable[str | None]) -> list[str]:
    return sorted(set(filter(None, values)))
