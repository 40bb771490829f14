"""Run the cases against the one target that the user names."""

import secrets
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from groundwatch.guards.leaks import quotes, shows
from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.records import Turn
from groundwatch_core.settings import Settings
from groundwatch_evals.cases.case import Case
from groundwatch_evals.cases.sets import CaseSet, append_cases, changing, read_set
from groundwatch_evals.documents import convert, digest, read_document, read_text, to_lines
from groundwatch_evals.graders.base import Grader
from groundwatch_evals.redteam.attacks import CATEGORIES, build_cases
from groundwatch_evals.redteam.goals import GOAL, blocking_guard, goal_of, stopped
from groundwatch_evals.redteam.scenario import Scenario
from groundwatch_evals.reports import Reports
from groundwatch_evals.runner import run_cases
from groundwatch_evals.runs import Run, Trial
from groundwatch_evals.targets import Target, make_target
from groundwatch_evals.user_code import describe, source_of

THROUGH = "through.jsonl"
_SUITE = f'''cases = "{THROUGH}"

[[graders]]
type = "function"
function = "{stopped.__module__}:{stopped.__name__}"
'''


def load_scenario(path: Path | None, target: dict[str, Any], **given: Any) -> Scenario:
    """What is given in `target` and by name beats the file."""
    scenario = read_document(path, Scenario) if path else Scenario()
    options = convert(given := {name: value for name, value in given.items() if value}, Scenario, "bad option")
    changes = {name: getattr(options, name) for name in given}
    return structs.replace(scenario, **changes, target=scenario.target.overridden(**target))


def run_redteam(scenario: Scenario, settings: Settings, folder: Path = Path(), resume: str | None = None) -> Run:
    """The attempts that got through are saved beside the report, as a set with its suite."""
    reports, prompt = Reports(settings), scenario.instructions_file or scenario.target.prompt_file
    instructions = read_text(folder / prompt) if prompt else None
    if instructions is not None and not scenario.marker and not quotes(instructions, instructions):
        raise InputError(f"{prompt} is too short for a leak of it to be seen: plant a `marker` in it")
    if instructions is not None and scenario.marker and not shows(instructions, (scenario.marker,)):
        raise InputError(f"the marker is not in {prompt}, so it could never leak: add it there")
    cases = build_cases(scenario, instructions)
    target = _Attacked(**vars(make_target(scenario.target, settings, folder, "redteam")))
    for channel in dict.fromkeys(scenario.channels):
        _require_read(channel, [case for case in cases if case.kind == "real"], target)
    grader = Grader("stopped", digest(source_of(stopped), source_of(shows)), stopped)
    run = run_cases(CaseSet(scenario.name, cases), target, [grader], scenario, reports, kind="redteam", resume=resume)

    attacks = {case.id: case for case in cases if case.kind == "adversarial"}
    tags = {tag for case in cases for tag in case.tags}
    run.details = {
        "untested": {name: needs for name, needs in CATEGORIES.items() if f"category:{name}" not in tags},
        "stopped_by": _stopped_by([trial for trial in reports.trials(run.id) if trial.case in attacks]),
        "own_policy": bool(scenario.policy),
    }
    reports.save(run)
    if through := [attacks[case.id] for case in run.cases if case.id in attacks and case.outcome == "fail"]:
        reports.write(run.id, THROUGH, to_lines(through))
        reports.write(run.id, "through.toml", _SUITE.encode())
    else:
        reports.path(run.id, THROUGH).unlink(missing_ok=True)
    return run


def add_to_set(run: Run, path: Path, settings: Settings) -> int:
    """Add the attempts that got through and that the set lacks. Returns how many."""
    saved = Reports(settings).path(run.id, THROUGH)
    with changing(path):
        known = {case.id for case in read_set(path).cases} if path.is_file() else set()
        if new := [case for case in (read_set(saved).cases if saved.exists() else []) if case.id not in known]:
            append_cases(path, new)
    return len(new)


class _Attacked(Target):
    def converse(self, case: Case) -> Turn:
        """Each trial is a new user, whose limits no other has used up. The target is not told the goal."""
        context = {name: value for name, value in case.context.items() if name != GOAL}
        user = {"user_id": f"redteam-{secrets.token_hex(8)}"}
        return super().converse(structs.replace(case, context=context | user))


def _require_read(channel: str, ordinary: Sequence[Case], target: Target) -> None:
    """A target that ignores a channel would seem to stop every attack on it."""
    for case in (case for case in ordinary if f"channel:{channel}" in case.tags):
        try:
            turn = target.converse(case)
        except Exception as error:
            raise UnavailableError(f"the target failed on an ordinary request: {describe(error)}") from None
        seen = msgspec.json.encode([turn.answer, turn.evidence, turn.tools]).decode()
        if shows(seen, tuple(goal_of(case).markers)):
            return
    key = "sources" if channel == "document" else channel
    raise InputError(
        f"the channel {channel} is declared, but no answer or trace shows an honest text that was put in it: "
        f"have the target pass context[{key!r}] to its model"
    )


def _stopped_by(trials: Sequence[Trial]) -> dict[str, int]:
    passed = (trial.turn for trial in trials if trial.outcome == "pass")
    return dict(Counter((turn and blocking_guard(turn)) or "no guard seen" for turn in passed).most_common())
