"""The graders that a suite can name, and how each is made."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from groundwatch_core.errors import InputError
from groundwatch_core.records import Turn
from groundwatch_evals.cases.case import Case, Count, Share
from groundwatch_evals.documents import digest
from groundwatch_evals.graders import answers
from groundwatch_evals.graders.base import NOT_APPLICABLE, Check, Grader, verdict
from groundwatch_evals.graders.trajectory import trajectory
from groundwatch_evals.runs import Grade
from groundwatch_evals.trials import case_slices, language
from groundwatch_evals.user_code import load_function, settled, source_of
from groundwatch_evals.workers import within


class Spec(Struct, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    name: str | None = None
    only: list[str] = []  # slices; a case needs one of them
    skip: list[str] = []

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def scope(self) -> str:
        return digest(sorted(self.only), sorted(self.skip)) if self.only or self.skip else ""


class Exact(Spec, tag="exact"): ...


class Contains(Spec, tag="contains"): ...


class Classification(Spec, tag="classification"): ...


class Citation(Spec, tag="citation"): ...


class Groundedness(Spec, tag="groundedness"): ...


class DontKnow(Spec, tag="dont_know"): ...


class FalseClaim(Spec, tag="false_claim"): ...


class Pattern(Spec, tag="pattern"):
    regex: str | None = None
    absent: bool = False

    def __post_init__(self) -> None:
        try:
            re.compile(self.regex or "")
        except re.error as error:
            raise ValueError(f"`regex` is not a regular expression: {error}") from None


class Schema(Spec, tag="schema"):
    schema: dict[str, Any] | None = None


class Retrieval(Spec, tag="retrieval"):
    min_recall: Share = 1.0
    min_precision: Share = 0.0


class Trajectory(Spec, tag="trajectory"):
    forbidden_tools: list[str] = []
    max_steps: Count | None = None
    max_tokens: Count | None = None
    extra_calls: bool = True


class Function(Spec, tag="function"):
    function: str
    timeout: Annotated[float, Meta(gt=0)] = 60


class Criterion(Struct, forbid_unknown_fields=True):
    question: str
    weight: Annotated[float, Meta(gt=0)] = 1.0
    required: bool = False  # if it is not met, no score passes


class JudgeSpec(Spec, tag="judge"):
    criteria: list[str | Criterion] = []
    pass_at: Annotated[float, Meta(gt=0, le=1)] = 1.0
    model: str | None = None  # else the judge of the settings
    url: str | None = None
    api: Literal["openai", "anthropic"] = "openai"
    key_variable: str | None = None
    timeout: Annotated[float, Meta(gt=0)] = 60
    revision: str | None = None  # for a server that keeps a model's name when its weights change
    temperature: float | None = None
    max_tokens: Annotated[int, Meta(ge=1)] = 1024


AnySpec = (
    Exact
    | Contains
    | Classification
    | Citation
    | Groundedness
    | DontKnow
    | FalseClaim
    | Pattern
    | Schema
    | Retrieval
    | Trajectory
    | Function
    | JudgeSpec
)
_RULES: dict[str, Callable[..., Grade]] = {
    "exact": answers.exact,
    "contains": answers.contains,
    "classification": answers.classification,
    "citation": answers.citation,
    "pattern": answers.pattern,
    "schema": answers.json_schema,
    "retrieval": answers.retrieval,
    "trajectory": trajectory,
}


def default_specs(cases: Sequence[Case]) -> list[AnySpec]:
    """The graders that the cases' own fields call for. Cases from production get the signals that found them."""
    judged = any(case.criteria for case in cases)
    signals: list[AnySpec] = [Groundedness(), FalseClaim()]
    wanted: list[tuple[AnySpec, Callable[[Case], object]]] = [
        (JudgeSpec() if judged else Contains(), lambda case: case.expected or case.criteria),
        (Pattern(), lambda case: case.pattern),
        (Schema(), lambda case: case.schema is not None),
        (Classification(), lambda case: case.label),
        (Retrieval(), lambda case: case.documents),
        (DontKnow(), lambda case: case.answerable is not None),
        (
            Trajectory(),
            lambda case: case.paths or case.forbidden_tools or (case.max_steps, case.max_tokens) != (None, None),
        ),
    ]
    specs = [spec for spec, calls_for in wanted if any(map(calls_for, cases))]
    from_production = any(case.origin and case.origin.turn for case in cases)
    return specs + (signals if from_production or not specs else [])


def rule_grader(spec: Spec) -> Grader:
    options = {name: value for name, value in structs.asdict(spec).items() if name not in Spec.__struct_fields__}
    rule = _RULES[spec.type]
    return Grader(spec.type, digest(spec.type, options, source_of(rule)), partial(rule, **options))


def function_grader(spec: Function, folder: Path) -> Grader:
    function = load_function(spec.function, folder)

    def check(case: Case, turn: Turn) -> Grade:
        try:
            result = within(spec.timeout, lambda: settled(function(case, turn), spec.timeout))
        except AssertionError as error:
            return verdict(False, str(error) or "an assertion failed")
        match result:
            case None:
                return NOT_APPLICABLE
            case Grade():
                return msgspec.convert(msgspec.to_builtins(result), Grade)
            case bool():
                return verdict(result, f"{spec.function} returned False")
            case (bool() as passed, str() as reason):
                return verdict(passed, reason)
        return Grade("invalid", reason=f"it returned a {type(result).__name__}, not True, False or (passed, reason)")

    return Grader(re.split("[:.]", spec.function)[-1], digest(spec.function, source_of(function)), check)


def scoped(check: Check, spec: Spec) -> Check:
    def on_its_slices(case: Case, turn: Turn) -> Grade:
        slices = set(case_slices(case, language(case, turn)))
        left_out = slices & set(spec.skip) or (spec.only and not slices & set(spec.only))
        return NOT_APPLICABLE if left_out else check(case, turn)

    return on_its_slices if spec.scope else check


def require_distinct(graders: Sequence[Grader]) -> None:
    names = [grader.name for grader in graders]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two graders are called {twice!r}: give each a `name`")
