"""Cases from the stored conversations."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import func

from groundwatch_core.errors import InputError
from groundwatch_core.store import Store, schema
from groundwatch_core.store.admission import chunks
from groundwatch_core.store.searching import SIGNALS, may_raise, raises
from groundwatch_core.store.stored import StoredTurn
from groundwatch_evals.cases.case import Case, Origin
from groundwatch_evals.cases.erasure import register_set
from groundwatch_evals.cases.sets import append_cases, changing, read_set, require_writable, today
from groundwatch_evals.cases.similarity import Seen

MAX_TURNS_READ = 20_000
_QUESTIONS_READ = 2000
_CONVERSATIONS_AT_ONCE = 200


class Selection(NamedTuple):
    """Without a signal, all turns."""

    signal: str | None = None
    service: str | None = None
    start: float | None = None
    end: float | None = None
    alert: str | None = None


class Added(NamedTuple):
    cases: list[Case]
    duplicates: int


def behind_alert(store: Store, alert_id: str) -> Selection:
    """`latest` is the alert that began last."""
    alert = next(iter(store.alerts.find()), None) if alert_id == "latest" else store.alerts.get(alert_id)
    if alert is None:
        known = ", ".join(each.id for each in store.alerts.find()[:5]) or "none"
        raise InputError(f"there is no alert {alert_id!r}; the latest are: {known}")
    signal = "groundedness" if alert.signal == "grounded" else alert.signal
    if (signal, alert.details.get("direction")) == ("dont_know", "down"):  # then the suspects are the answers
        signal = ""
    # The change began before it was detected.
    start = alert.details.get("since", alert.started)
    return Selection(signal if signal in SIGNALS else None, alert.service, start, alert.ended, alert.id)


def add_selection(
    store: Store, path: Path, selection: Selection, *, limit: int, tags: Sequence[str] = (), reserve: float = 0.0
) -> Added:
    """Turns are drawn at random, so that each kind of question comes up as often as it does in production."""
    signal = selection.signal
    found = store.turns.find(
        *([may_raise(signal, selection.start or 0)] if signal else []),
        start=selection.start,
        end=selection.end,
        service=selection.service,
        only_text=True,
        order=func.random(),
        limit=MAX_TURNS_READ,
    )
    turns = [turn for turn in found if _asks(turn) and (not signal or raises(turn, signal))]
    cases = (_case(turn, earlier, signal, selection.alert, tags) for turn, earlier in with_earlier(store, turns))
    return _add(store, path, cases, limit, reserve, actor=None)


def add_turn(
    store: Store, turn_id: str, path: Path, *, actor: str | None = None, tags: Sequence[str] = ()
) -> Case | None:
    """None if the set has a near-duplicate."""
    turn = store.turns.get(turn_id)
    if turn is None or not _asks(turn):
        raise InputError(f"the store has no text for the turn {turn_id!r:.60}")
    signal = next((name for name in ("false_claim", "groundedness", "correction") if raises(turn, name)), None)
    [(_, earlier)] = with_earlier(store, [turn])
    return next(iter(_add(store, path, [_case(turn, earlier, signal, None, tags)], 1, 0.0, actor).cases), None)


def production_questions(store: Store, service: str | None, start: float) -> list[str]:
    """A random sample of the stored questions."""
    store.audit.record("cases check", service=service, since=start)
    turns = store.turns.find(start=start, service=service, only_text=True, order=func.random(), limit=_QUESTIONS_READ)
    return [turn.question for turn in turns if turn.question]


def with_earlier(store: Store, turns: Collection[StoredTurn]) -> Iterator[tuple[StoredTurn, list[StoredTurn]]]:
    """Each turn, with those before it in its conversation. Two services may number their conversations alike."""
    for chunk in chunks(turns, _CONVERSATIONS_AT_ONCE):
        conversations = defaultdict(list)
        wanted = schema.turns.c.conversation_id.in_({turn.conversation_id for turn in chunk})
        for each in store.turns.find(wanted, traffic=None):
            conversations[each.service, each.conversation_id].append(each)
        for turn in chunk:
            yield turn, [each for each in conversations[turn.service, turn.conversation_id] if each.time < turn.time]


def _add(store: Store, path: Path, cases: Iterable[Case], limit: int, reserve: float, actor: str | None) -> Added:
    require_writable(path)
    with changing(path):
        present = read_set(path).cases if path.exists() else []
        ids, seen = {case.id for case in present}, Seen([case.user_text for case in present])
        new: list[Case] = []
        duplicates = 0
        for case in cases:
            if case.id in ids or not seen.add(case.user_text):
                duplicates += 1
                continue
            new.append(case)
            if len(new) == limit:
                break
        for case in random.sample(new, round(reserve * len(new))):
            case.reserved = True
        if new:
            # Both come first: text that the audit or `erase` does not know of must never leave the store.
            turns = [case.origin.turn for case in new if case.origin]
            store.audit.record("cases add", actor=actor, set=str(path.resolve()), turns=turns)
            register_set(store, path)
            append_cases(path, new)
    return Added(new, duplicates)


def _case(
    turn: StoredTurn, conversation: list[StoredTurn], signal: str | None, alert: str | None, tags: Sequence[str]
) -> Case:
    # The failure behind a correction is the answer before it.
    if signal == "correction" and conversation and _asks(conversation[-1]):
        turn = conversation.pop()
    earlier = list(_messages(conversation))
    return Case(
        input=[*earlier, {"role": "user", "content": turn.question}] if earlier else str(turn.question),
        kind="adversarial" if signal == "adversarial" else "failure" if signal else "real",
        severity="critical" if signal == "false_claim" else "major",
        tags=[*tags, *([f"segment:{turn.segment}"] if turn.segment else [])],
        language=turn.language,
        origin=Origin("production", turn.service, turn.id, turn.conversation_id, turn.user_id, signal, alert, today()),
    )


def _asks(turn: StoredTurn) -> bool:
    return bool(turn.question and turn.question.strip())


def _messages(turns: Iterable[StoredTurn]) -> Iterator[dict[str, Any]]:
    for turn in turns:
        if turn.question and turn.answer:
            yield {"role": "user", "content": turn.question}
            yield {"role": "assistant", "content": turn.answer}
