"""What a run of an eval set leaves behind."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from groundwatch_core.records import Turn
from groundwatch_evals.cases.case import Origin, Severity

Outcome = Literal["pass", "fail", "unknown"]
# Only the first three say anything about the answer. Each of the others leaves its trial unknown.
GradeState = Literal["pass", "fail", "not_applicable", "invalid", "refusal", "timeout", "error", "unknown"]
DECIDED = frozenset(("pass", "fail", "not_applicable"))
TrialState = Literal["answered", "error", "timeout", "not_run"]


class Finding(Struct, omit_defaults=True):
    """One criterion, and the words of the answer that decided it."""

    criterion: str
    met: bool
    quote: str = ""


class Grade(Struct, omit_defaults=True):
    state: GradeState
    score: float | None = None
    reason: str | None = None
    findings: list[Finding] = []
    measures: dict[str, float] = {}  # averaged over the run, such as retrieval recall
    labels: tuple[str, str] | None = None  # a classification's expected and given label
    served_model: str | None = None
    cost_usd: float | None = 0.0  # None for a judge whose price is unknown


class Trial(Struct, kw_only=True, omit_defaults=True):
    """One attempt at one case, with its trace."""

    origin: Origin | None = None  # first, so that `erase` finds it in a line that was cut short
    case: str
    number: int
    state: TrialState
    error: str | None = None
    expected: str | None = None
    turn: Turn | None = None
    answered: bool | None = None  # False for "I don't know"
    language: str | None = None
    grades: dict[str, Grade] = {}
    cost_usd: float | None = None  # of the target and the graders

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.state, [grade.state for grade in self.grades.values()])


class Attempt(Struct, omit_defaults=True):
    """A trial without its text."""

    state: TrialState
    grades: dict[str, GradeState] = {}
    answered: bool | None = None

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.state, self.grades.values())

    @property
    def complete(self) -> bool:
        return self.outcome != "unknown" and DECIDED.issuperset(self.grades.values())


class CaseResult(Struct, omit_defaults=True):
    id: str
    version: str
    severity: Severity
    slices: list[str]
    attempts: list[Attempt]

    @property
    def outcome(self) -> Outcome:
        """A case passes only if every trial does."""
        outcomes = {attempt.outcome for attempt in self.attempts}
        return "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "unknown"

    @property
    def pass_share(self) -> float | None:
        """Of the trials that every grader decided. Counting a half-graded trial only when it fails would bias it."""
        known = [attempt.outcome for attempt in self.attempts if attempt.complete]
        return known.count("pass") / len(known) if known else None

    @property
    def unstable(self) -> bool:
        return 0 < (self.pass_share or 0) < 1


class Rate(Struct):
    """A share of `count` cases, with its 95% interval."""

    count: int
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return "unknown" if self.value is None else f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


class Tally(Struct):
    cases: int
    failed: int
    unknown: int
    pass_rate: Rate


class ClassScores(Struct):
    precision: float | None
    recall: float | None
    cases: int


class Summary(Struct, kw_only=True):
    overall: Tally
    pass_all_trials: Rate  # pass^k, where k is the run's number of trials
    unstable: list[str]
    answer_coverage: Rate
    accuracy_among_answered: Rate
    slices: dict[str, Tally]
    graders: dict[str, Tally]
    unknown_states: dict[str, int]
    measures: dict[str, float]
    classes: dict[str, ClassScores]
    cost_usd: float | None


class GraderVersion(Struct, omit_defaults=True):
    fingerprint: str
    needs_calibration: bool = False
    served_models: list[str] = []
    scope: str = ""


class Run(Struct, kw_only=True, tag="run", tag_field="report"):
    """A run's report. It holds no text of any conversation; the trials beside it do."""

    id: str
    kind: Literal["eval", "redteam"] = "eval"
    name: str
    time: float  # when it began: resuming does not make old answers fresh
    set_version: str
    target: str
    models: list[str] = []
    prompt_versions: list[str] = []
    graders: dict[str, GraderVersion]
    trials: int = 1
    reserved: bool = False
    stopped: str | None = None  # why some trials were not run
    summary: Summary
    details: dict[str, Any] = {}
    cases: list[CaseResult]

    @property
    def shortfall(self) -> str | None:
        """Why it is no finished measurement, if it is not."""
        if self.stopped:
            return f"{self.stopped}. Go on with --resume {self.id}"
        graded = self.summary.overall.pass_rate.count
        return None if graded else f"no case got a verdict: {', '.join(self.summary.unknown_states)}"


def outcome_of(state: TrialState, grades: Collection[GradeState]) -> Outcome:
    if state != "answered":
        return "unknown"
    return "fail" if "fail" in grades else "pass" if "pass" in grades and DECIDED.issuperset(grades) else "unknown"


def trials_by_case(trials: Sequence[Trial]) -> Mapping[str, list[Trial]]:
    by_case = defaultdict(list)
    for trial in trials:
        by_case[trial.case].append(trial)
    return by_case
