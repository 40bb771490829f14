"""A calibration from start to finish: gather the labels, run the grader if one is named, measure, save."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from groundwatch_core.errors import InputError
from groundwatch_core.records import Message, Turn
from groundwatch_core.settings import Settings
from groundwatch_evals.calibration.evidence import calibrate
from groundwatch_evals.calibration.labels import FAULTS, Item, collect, file_rows
from groundwatch_evals.calibration.report import Calibration
from groundwatch_evals.cases.case import Case
from groundwatch_evals.documents import some
from groundwatch_evals.reports import Reports

if TYPE_CHECKING:
    from groundwatch_core.store import Store
    from groundwatch_core.store.stored import StoredTurn
    from groundwatch_evals.calibration.grading import Material, Subject
    from groundwatch_evals.suite import Suite


def run_calibration(
    files: Sequence[Path],
    settings: Settings,
    *,
    store: "Store | None" = None,
    grader: str | None = None,
    suite: "Suite | None" = None,
    run: str | None = None,
    criterion: str | None = None,
    trials: int = 3,
    pass_at: float | None = None,
    grader_pass_at: float | None = None,
) -> Calibration:
    """With `store`, the console's labels count too."""
    from groundwatch_evals.graders.signals import SIGNALS

    if criterion is None and grader in SIGNALS:
        criterion = "grounded" if grader == "groundedness" else grader
    criterion = criterion and criterion.strip().lower()
    items, criterion = collect(chain(file_rows(files), _console_rows(store) if store else ()), criterion)
    reports, subject, served = Reports(settings), None, []
    if grader:
        from groundwatch_evals.calibration.grading import grade_items

        materials = _materials(items, settings, store, suite, reports, run)
        comparing = any(material.other for material in materials.values())
        subject = _subject(grader, settings, suite, comparing)
        served = grade_items(items, materials, subject, trials, suite.file.concurrency if suite else 1)
    name = grader or criterion or (files[0].name.split(".")[0] if files else "console")
    report = calibrate(items, name, pass_at=pass_at, grader_pass_at=grader_pass_at, yes_fails=criterion in FAULTS)
    if subject:
        evidence = report.graders[subject.name]
        evidence.fingerprint, evidence.served_models = subject.fingerprint, served
        if left_out := report.people.items - evidence.items:
            evidence.notes.append(f"{left_out} labelled items have no text, or nothing that this grader grades.")
    reports.save(report)
    return report


def _console_rows(store: "Store") -> Iterator[tuple[str, Mapping[str, Any]]]:
    for label in store.labels.find():
        row = {name: getattr(label, name) for name in ("item", "criterion", "rater", "kind", "label", "critical")}
        # A reason is emptied when its conversation's text expires; the adjudication stands.
        yield (
            f"the console's label of {label.item}",
            row | {"reason": "expired" if label.reason == "" else label.reason},
        )


def _subject(name: str, settings: Settings, suite: "Suite | None", comparing: bool) -> "Subject":
    from groundwatch_evals.calibration.grading import Subject
    from groundwatch_evals.graders.signals import SIGNALS, Signals

    if suite and comparing:
        judge = suite.judge(name)
        return Subject.comparing(name, judge.fingerprint, judge.prefer)
    if comparing:
        raise InputError("items with `other_answer` need a judge: give --suite")
    known = {grader.name: grader for grader in suite.graders} if suite else {}
    if name in known:
        return Subject.of(known[name])
    if name in SIGNALS:
        return Subject.of(Signals(settings, groundedness=name == "groundedness").grader(name))
    raise InputError(f"there is no grader {name!r}; there are {some([*known, *SIGNALS], 20)}. A judge needs --suite")


def _materials(
    items: Sequence[Item],
    settings: Settings,
    store: "Store | None",
    suite: "Suite | None",
    reports: Reports,
    run: str | None,
) -> dict[str, "Material"]:
    from groundwatch_evals.calibration.grading import Material, material_in

    found = {item.id: material_in(item.text, settings, f"item {item.id!r}") for item in items if item.text}
    if run:
        cases = {case.id: case for case in suite.case_set.cases} if suite else {}
        for trial in reports.trials(reports.load(run).id):
            if trial.number == 1 and trial.state == "answered" and trial.turn:
                case = cases.get(trial.case) or Case(input=trial.turn.question or "?", expected=trial.expected)
                found.setdefault(trial.case, Material(case, trial.turn))
    if store:
        store.expire_text()
        turns = dict(_stored_turns(store, [item.id for item in items if item.id not in found]))
        store.audit.record("calibrate", turns=list(turns))
        found |= {item: Material(Case(input=turn.question or "?"), turn) for item, turn in turns.items()}
    return found


def _stored_turns(store: "Store", ids: Sequence[str]) -> Iterator[tuple[str, Turn]]:
    from groundwatch_evals.cases.harvest import with_earlier

    kept = [stored for stored in map(store.turns.get, ids) if stored and stored.text_state == "kept"]
    return ((stored.id, _as_turn(stored, earlier)) for stored, earlier in with_earlier(store, kept))


def _as_turn(stored: "StoredTurn", earlier: Sequence["StoredTurn"]) -> Turn:
    history = [
        m for each in earlier for m in (Message("user", each.question or ""), Message("assistant", each.answer or ""))
    ]
    return Turn(
        trace_id=stored.trace_id,
        span_id=stored.id[32:],
        time=stored.time,
        question=stored.question,
        answer=stored.answer,
        history=[message for message in history if message.text],
        evidence=stored.evidence,
        retrieved=stored.outline.retrieved,
        tools=stored.tools,
        cut=stored.outline.cut,
        incomplete=stored.outline.incomplete,
    )
