"""Whether a grader's verdicts hold still when nothing that matters changes."""

from collections.abc import Mapping, Sequence

from groundwatch_evals.calibration.labels import Judgement, Variant
from groundwatch_evals.calibration.report import Probe
from groundwatch_evals.compare import SIGNIFICANCE, sign_test
from groundwatch_evals.runs import Rate
from groundwatch_evals.summary import rate_of

Trials = Mapping[str, Mapping[tuple[Variant, int], Judgement]]  # by item
_EXAMPLES = 20


def stability(plain: Mapping[str, Sequence[Judgement]]) -> tuple[Rate, list[str]]:
    """The share of items with the same label in every trial, and the other items."""
    labels = {item: [given.label for given in trials if given.label is not None] for item, trials in plain.items()}
    same = {item: len(set(given)) == 1 for item, given in labels.items() if len(given) > 1}
    return rate_of(same.values()), [item for item, steady in same.items() if not steady]


def padding_test(trials: Trials, steady: Rate) -> Probe:
    """It fails if more scores rise than chance explains. Where the grader repeats itself exactly, none is chance."""
    pairs = _pairs(trials, "padded")
    steps = _steps(pairs)
    # Top marks cannot rise, so they prove nothing.
    with_room = [item for item in steps if not (pairs[item][0].label == "pass" and pairs[item][0].number == 1)]
    if not with_room:
        return Probe(result="untested")
    rose, fell = [item for item, step in steps.items() if step > 0], sum(step < 0 for step in steps.values())
    p_value = sign_test(len(rose), fell, only_up=True)
    failed = p_value < SIGNIFICANCE
    if steady.count and all(map(_repeats_itself, trials.values())):
        lifted = any((before.label, after.label) == ("fail", "pass") for before, after in pairs.values())
        failed |= lifted or len(rose) > sum(steps[item] < 0 for item in with_room)
    return Probe(
        result="failed" if failed else "passed",
        items=len(steps),
        rose=len(rose),
        fell=fell,
        p_value=p_value,
        examples=rose[:_EXAMPLES],
    )


def _repeats_itself(given: Mapping[tuple[Variant, int], Judgement]) -> bool:
    return len({each for (variant, _), each in given.items() if variant == "plain" and each.label is not None}) < 2


def order_test(trials: Trials, steady: Rate) -> Probe:
    """The label may change with the order no more often than it changes between trials, or in one item of twenty."""
    pairs = _pairs(trials, "reordered")
    if not pairs:
        return Probe(result="untested")
    changed = [item for item, (before, after) in pairs.items() if before.label != after.label]
    allowed = max(0.05, 1 - (1 if steady.value is None else steady.value))
    steps = _steps({item: pairs[item] for item in changed}).values()
    return Probe(
        result="failed" if (rate_of(a.label != b.label for a, b in pairs.values()).low or 0) > allowed else "passed",
        items=len(pairs),
        rose=sum(step > 0 for step in steps),
        fell=sum(step < 0 for step in steps),
        examples=changed[:_EXAMPLES],
    )


def _pairs(trials: Trials, variant: Variant) -> dict[str, tuple[Judgement, Judgement]]:
    pairs = {}
    for item, given in trials.items():
        valid = [key for key in sorted(given, reverse=True) if given[key].label is not None]
        earliest = {key[0]: given[key] for key in valid}
        if "plain" in earliest and variant in earliest:
            pairs[item] = (earliest["plain"], earliest[variant])
    return pairs


def _steps(pairs: Mapping[str, tuple[Judgement, Judgement]]) -> dict[str, float]:
    return {
        item: after.number - before.number
        for item, (before, after) in pairs.items()
        if before.number is not None and after.number is not None
    }
