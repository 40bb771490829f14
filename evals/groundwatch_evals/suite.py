"""A suite: a set, a target and graders. Its paths are relative to the suite's file."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import field, structs

from groundwatch_core.errors import InputError
from groundwatch_core.settings import Settings
from groundwatch_evals.cases.sets import CaseSet, read_set
from groundwatch_evals.documents import convert, read_document, some
from groundwatch_evals.graders import specs
from groundwatch_evals.graders.base import Grader
from groundwatch_evals.graders.signals import SIGNALS, Signals
from groundwatch_evals.reports import Reports
from groundwatch_evals.runner import Plan, run_cases
from groundwatch_evals.runs import Run
from groundwatch_evals.targets import TargetSpec, make_target
from groundwatch_evals.trials import case_slices, language

if TYPE_CHECKING:
    from groundwatch_evals.graders.judge import Judge

# The graders that read each of a case's expectations.
_READERS = {
    "expected": {"exact", "contains", "judge"},
    "criteria": {"judge"},
    "pattern": {"pattern"},
    "schema": {"schema"},
    "label": {"classification"},
    "documents": {"retrieval", "citation"},
    "paths": {"trajectory"},
    "forbidden_tools": {"trajectory"},
    "max_steps": {"trajectory"},
    "max_tokens": {"trajectory"},
}


class SuiteFile(Plan, kw_only=True, forbid_unknown_fields=True):
    cases: str
    name: str | None = None
    target: TargetSpec = field(default_factory=TargetSpec)
    graders: list[specs.AnySpec] = field(default_factory=list)


@dataclass
class Suite:
    file: SuiteFile
    folder: Path
    settings: Settings

    @cached_property
    def case_set(self) -> CaseSet:
        found = read_set(self.folder / self.file.cases)
        return replace(found, name=self.file.name or found.name)

    @cached_property
    def reports(self) -> Reports:
        return Reports(self.settings)

    @cached_property
    def _specs(self) -> list[specs.AnySpec]:
        return self.file.graders or specs.default_specs(self.case_set.cases)

    @cached_property
    def _signals(self) -> Signals | None:
        types = {spec.type for spec in self._specs}
        return Signals(self.settings, groundedness="groundedness" in types) if types & set(SIGNALS) else None

    @cached_property
    def graders(self) -> list[Grader]:
        graders = []
        for spec in self._specs:
            made = self._grader(spec)
            check = specs.scoped(made.check, spec)
            graders.append(replace(made, name=spec.name or made.name, check=check, scope=spec.scope))
        specs.require_distinct(graders)
        return graders

    def judge(self, name: str | None = None) -> "Judge":
        found = [
            spec for spec in self._specs if isinstance(spec, specs.JudgeSpec) and name in (None, spec.name or "judge")
        ]
        if not found:
            raise InputError(f'the suite has no grader of type "judge"{f" called {name!r}" if name else ""}')
        judge = self._judge(found[0])
        judge.grader().load()
        return judge

    def run(self, resume: str | None = None) -> Run:
        self._refuse_unread_expectations()
        self._refuse_idle_graders()
        target = make_target(self.file.target, self.settings, self.folder)
        answered = self._signals.answered if self._signals else None
        return run_cases(self.case_set, target, self.graders, self.file, self.reports, answered=answered, resume=resume)

    def _grader(self, spec: specs.AnySpec) -> Grader:
        if isinstance(spec, specs.JudgeSpec):
            return self._judge(spec).grader()
        if isinstance(spec, specs.Function):
            return specs.function_grader(spec, self.folder)
        if self._signals and spec.type in SIGNALS:
            return self._signals.grader(spec.type)
        return specs.rule_grader(spec)

    def _judge(self, spec: specs.JudgeSpec) -> "Judge":
        from groundwatch_evals.graders.judge import Judge

        return Judge(spec, self.settings, self.reports.pseudonymiser.redact_value)

    def _refuse_unread_expectations(self) -> None:
        """Such a case would pass on its other graders, and seem to have been checked."""
        types = {spec.type for spec in self._specs}
        for name, readers in _READERS.items():
            cases = [case.id for case in self.case_set.cases if getattr(case, name) not in (None, [])]
            if cases and not types & {"function", *readers}:
                wanted = " or ".join(sorted(readers))
                raise InputError(f"no grader reads the `{name}` of {some(cases, 3)}: add one of type {wanted}")

    def _refuse_idle_graders(self) -> None:
        """A misspelt slice would switch a grader off, and the cases would pass on the others."""
        if scoped := [spec for spec in self._specs if spec.only]:
            slices = {name for case in self.case_set.cases for name in case_slices(case, language(case))}
            if idle := next((spec for spec in scoped if slices.isdisjoint(spec.only)), None):
                known = some(sorted(slices), 20)
                raise InputError(f"{idle.name or idle.type} grades only {some(idle.only)}, but the set has: {known}")


def load_suite(path: Path, settings: Settings, target: dict[str, Any] | None = None, **plan: Any) -> Suite:
    """`path` is a suite's TOML file, or a set alone. What is given in `target` and `plan` beats the file."""
    file = read_document(path, SuiteFile) if path.suffix.lower() == ".toml" else SuiteFile(cases=path.name)
    given = {name: value for name, value in plan.items() if value is not None}
    file = structs.replace(file, **{name: getattr(convert(given, Plan, "bad option"), name) for name in given})
    file.target = file.target.overridden(**target or {})
    return Suite(file, path.parent, settings)
