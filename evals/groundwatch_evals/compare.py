"""Two runs, case by case."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct

from groundwatch_evals.runs import Run
from groundwatch_evals.summary import by_slice

SIGNIFICANCE = 0.05
Change = Literal["better", "worse", "noise"]


class Difference(Struct):
    pairs: int
    improved: int
    regressed: int
    mean: float  # of the pass rate, after less before
    p_value: float

    @property
    def change(self) -> Change:
        if self.p_value >= SIGNIFICANCE:
            return "noise"
        return "better" if self.improved > self.regressed else "worse"

    def __str__(self) -> str:
        finding = "the difference is noise" if self.change == "noise" else self.change
        counts = f"{self.improved} of {self.pairs} cases improved and {self.regressed} regressed"
        return f"{100 * self.mean:+.1f} points: {counts}; {finding} (p = {self.p_value:.2g})"


class Preference(Struct, kw_only=True):
    """A judge's blind choices between the two runs' answers."""

    judge: str
    difference: Difference  # `improved` counts the wins of the later run
    ties: int
    unknown: dict[str, int]
    first_shown_wins: int
    position_p_value: float


class Comparison(Struct, kw_only=True):
    before: str
    after: str
    change: Change
    overall: Difference
    slices: dict[str, Difference]
    regressed: list[str]
    improved: list[str]
    unpaired: int  # cases that are new, gone, edited, or unknown in either run
    changed_graders: list[str]
    preference: Preference | None = None


def sign_test(ups: int, downs: int, *, only_up: bool = False) -> float:
    """How likely so uneven a split is by chance. With one trial a case, this is McNemar's exact test."""
    if not ups + downs:
        return 1.0
    from scipy.special import bdtr  # the binomial distribution, without the second that scipy.stats takes to import

    tail = float(bdtr(downs if only_up else min(ups, downs), ups + downs, 0.5))
    return tail if only_up else min(1.0, 2 * tail)


def difference(steps: Sequence[float]) -> Difference:
    improved, regressed = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    return Difference(len(steps), improved, regressed, fmean(steps) if steps else 0.0, sign_test(improved, regressed))


def pass_shares(run: Run) -> dict[str, float]:
    """By the version of each case, so that an edited case is not paired with its old self."""
    return {case.version: share for case in run.cases if (share := case.pass_share) is not None}


def compare_runs(before: Run, after: Run) -> Comparison:
    old, new = pass_shares(before), pass_shares(after)
    paired = [case for case in after.cases if case.version in old and case.version in new]
    steps = {case.id: new[case.version] - old[case.version] for case in paired}
    slices = {name: difference([steps[case.id] for case in cases]) for name, cases in by_slice(paired).items()}
    _allow_for_many_tests(list(slices.values()))
    overall = difference(list(steps.values()))
    old_graders, new_graders = (
        {(name, each.fingerprint + each.scope) for name, each in run.graders.items()} for run in (before, after)
    )
    return Comparison(
        before=before.id,
        after=after.id,
        change=overall.change,
        overall=overall,
        slices=slices,
        regressed=[case for case, step in steps.items() if step < 0],
        improved=[case for case, step in steps.items() if step > 0],
        unpaired=len({case.id for case in (*before.cases, *after.cases)}) - len(paired),
        changed_graders=sorted({name for name, _ in old_graders ^ new_graders}),
    )


def _allow_for_many_tests(differences: Sequence[Difference]) -> None:
    """Holm's correction: of twenty slices, one would otherwise differ by chance."""
    adjusted = 0.0
    for rank, item in enumerate(sorted(differences, key=lambda item: item.p_value)):
        item.p_value = adjusted = max(adjusted, min(1.0, (len(differences) - rank) * item.p_value))
