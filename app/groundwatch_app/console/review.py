"""The review queue: blind labels, a second reviewer for critical items, and adjudication."""

import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from pydantic import Field

from groundwatch_app.console.conversations import place_of, stored_turn
from groundwatch_app.console.periods import Length, choose_period
from groundwatch_app.console.routing import Done, Given, Routes
from groundwatch_app.console.rubrics import Rubric, rubrics
from groundwatch_app.console.visit import Reviewer, Visit
from groundwatch_app.labelled import UNSURE, settle
from groundwatch_core.errors import InputError
from groundwatch_core.records import Evidence, Message, ToolCall
from groundwatch_core.store import schema
from groundwatch_core.store.labels import Label
from groundwatch_core.store.reviews import DISPUTED, Item, Reviews
from groundwatch_core.store.rollups import Rollups

routes = Routes()
_EARLIER_TURNS = 3


class Task(Struct):
    """All that a reviewer sees. It holds no verdict, no version and nobody's label."""

    turn: str
    criterion: str
    rubric: Rubric
    earlier: list[Message]
    question: str | None
    answer: str | None
    evidence: list[Evidence] | None
    tools: list[ToolCall]


class Queue(Struct):
    task: Task | None
    left: int  # for this reviewer
    disputes: int  # that this reviewer may settle
    standings: dict[str, int]  # of all items
    rubrics: dict[str, Rubric]
    services: list[str]
    votes: list[Label] = []  # only for adjudication


class OfItem(Given):
    turn: str = Field(pattern="^([0-9a-f]{2}){1,48}$")
    criterion: str = "grounded"


class Sent(OfItem):
    critical: bool = Field(False, description="It needs two reviewers.")


class Vote(Sent):
    label: Literal["yes", "no", "unsure"]
    reason: str = ""


class Ruling(OfItem):
    label: Literal["yes", "no"]
    reason: str = Field(min_length=1)


class Draw(Given):
    service: str = ""
    period: Length = "7d"
    criterion: str = "grounded"
    count: int = Field(20, ge=1, le=200)
    critical: bool = Field(False, description="Each needs two reviewers.")


@routes.view("/review", "review.html")
def next_review(visit: Reviewer) -> Queue:
    """The next item that you may label, without the scorer's verdict or anyone's label. Audited."""
    return _queue(visit, disputed=False)


@routes.view("/review/adjudication", "adjudication.html")
def next_dispute(visit: Reviewer) -> Queue:
    """The next disagreement that you may settle, with its labels. Audited."""
    return _queue(visit, disputed=True)


@routes.action("/review/draw")
def draw(visit: Reviewer, given: Draw) -> Done:
    """Queue stored turns drawn at random. Only these correct the rate of grounded answers."""
    _check_criterion(visit, given.criterion)
    period = choose_period(visit, given.service, given.period)
    drawn = Reviews(visit.store.database).draw(
        given.criterion, given.count, service=period.service or "", start=period.start, critical=given.critical
    )
    return Done(f"Drew {drawn} at random." if drawn else "That period has no more stored answers to draw.", "/review")


@routes.action("/review/items")
def send_to_review(visit: Reviewer, given: Sent) -> Done:
    """Queue one turn for other reviewers. You are not asked, since you could see the scorer's verdict."""
    _check_criterion(visit, given.criterion)
    turn = stored_turn(visit, given.turn)
    if turn.text_state != "kept":
        raise InputError("that turn has no stored text to review")
    item = Item(turn.id, given.criterion, given.critical or bool(turn.false_claim), False, visit.user.name)
    who = "two other reviewers" if item.critical else "another reviewer"
    added = Reviews(visit.store.database).add(item)
    return Done(f"Queued for {who}." if added else "That is in the review queue already.", place_of(turn))


@routes.action("/review/labels")
def add_label(visit: Reviewer, given: Vote) -> Done:
    """Label a queued item, once and for good. The reason is pseudonymised."""

    def judge(item: Item, labels: Sequence[Label]) -> str:
        if visit.user.name in (item.sender, *(label.rater for label in labels[:-1])):
            raise InputError("you have labelled that item already, or you sent it to review")
        if sum(label.label != UNSURE for label in labels[:-1]) >= 2:
            raise InputError("two reviewers have labelled that item meanwhile: go on to the next")
        return settle(labels)[0]

    label = UNSURE if given.label == "unsure" else given.label
    Reviews(visit.store.database).label(_label(visit, given, "label", label, given.critical), judge)
    return Done(f"Saved: {given.label}.", "/review")


@routes.action("/review/adjudication")
def adjudicate(visit: Reviewer, given: Ruling) -> Done:
    """Settle a disagreement, with a reason. Of those who took a side, only an admin may."""

    def judge(item: Item, labels: Sequence[Label]) -> str:
        if item.standing != DISPUTED:
            raise InputError("reviewers do not disagree on that item, or it has been settled meanwhile")
        if _barred(visit) in {label.rater for label in labels[:-1]}:
            raise InputError("you labelled that item, so a third reviewer or an admin must settle it")
        return settle(labels)[0]

    Reviews(visit.store.database).label(_label(visit, given, "adjudication", given.label, False), judge)
    return Done(f"Settled: {given.label}.", "/review/adjudication")


def _barred(visit: Visit) -> str | None:
    return None if visit.user.may("admin") else visit.user.name


def _check_criterion(visit: Visit, criterion: str) -> None:
    if criterion not in (known := rubrics(visit.settings)):
        raise InputError(f"there is no rubric {criterion!r:.60}: choose from {', '.join(known)}")


def _label(
    visit: Visit, given: Vote | Ruling, kind: Literal["label", "adjudication"], label: str, critical: bool
) -> Label:
    reason = visit.pseudonymiser.redact(given.reason).text if given.reason else None
    return Label(given.turn, given.criterion, visit.user.name, kind, label, reason, critical, False, time.time())


def _queue(visit: Visit, *, disputed: bool) -> Queue:
    store, reviews = visit.store, Reviews(visit.store.database)
    (unlabelled, left), (dispute, disputes) = reviews.next_for(visit.user.name), reviews.next_dispute(_barred(visit))
    services = sorted(Rollups(store.database).services())
    queue = Queue(None, left, disputes, reviews.standings(), rubrics(visit.settings), services)
    if item := dispute if disputed else unlabelled:
        queue.task = _task(visit, item, queue.rubrics.get(item.criterion) or Rubric(item.criterion, item.criterion))
        if disputed:
            queue.votes = store.labels.find(item=item.item, criterion=item.criterion)
    return queue


def _task(visit: Visit, item: Item, rubric: Rubric) -> Task:
    turn = stored_turn(visit, item.item)
    same = (schema.turns.c.conversation_id == turn.conversation_id) & (schema.turns.c.service == turn.service)
    before = list(visit.store.turns.find(same, end=turn.time, traffic=None, order="newest", limit=_EARLIER_TURNS))[::-1]
    visit.audit("review", conversation=turn.conversation_id, turns=[each.id for each in (*before, turn)])
    said = [(Message("user", each.question or ""), Message("assistant", each.answer or "")) for each in before]
    earlier = [message for pair in said for message in pair if message.text]
    return Task(turn.id, item.criterion, rubric, earlier, turn.question, turn.answer, turn.evidence, turn.tools)
