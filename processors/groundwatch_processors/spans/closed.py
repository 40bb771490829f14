"""What is remembered of a trace's closed turns, so that what comes late makes no second one."""

from msgspec import Struct

from groundwatch_core.health import LATE_FRAGMENTS
from groundwatch_core.records import Turn
from groundwatch_processors.spans.grouping import Group
from groundwatch_processors.spans.observation import Observation

_TURNS_REMEMBERED = 64
_SPANS_REMEMBERED = 1024


class _ClosedTurn(Struct, gc=False):
    anchor: bytes
    span_ids: bytes  # joined, which takes a fifth of a set's memory
    start: float
    end: float
    question: int | None  # its hash
    unfinished: bool


class Closed(Struct, gc=False):
    turns: list[_ClosedTurn] = []
    above: dict[bytes, bytes | None] = {}  # spans over closed turns: the one turn's anchor, or None if several
    sdk_service: str | None = None  # set once the SDK has marked a turn in this trace

    def remember(self, group: Group, turn: Turn) -> None:
        anchor = group.anchor.span_id
        span_ids = b"".join([span.span_id for span in group.spans[:_SPANS_REMEMBERED]])
        question = hash(turn.question) if turn.question else None
        self.turns.append(
            _ClosedTurn(anchor, span_ids, turn.time, turn.time + (turn.duration or 0), question, group.unfinished)
        )
        del self.turns[:-_TURNS_REMEMBERED]
        for branch in group.branches:
            for parent_id in filter(None, (branch.head.parent_id, branch.top.parent_id)):
                self._note_above(parent_id, anchor)

    def _note_above(self, span_id: bytes, anchor: bytes | None) -> None:
        self.above[span_id] = anchor if self.above.get(span_id, anchor) == anchor else None
        if len(self.above) > _SPANS_REMEMBERED:
            del self.above[next(iter(self.above))]

    def take_late(self, spans: dict[bytes, Observation]) -> list[tuple[Observation, bytes]]:
        """Take the duplicates and late parts of closed turns out of `spans`, each with its turn's anchor."""
        owners = {
            turn.span_ids[at : at + 8]: turn.anchor for turn in self.turns for at in range(0, len(turn.span_ids), 8)
        }
        taken = [(spans.pop(span_id), owners[span_id]) for span_id in spans.keys() & owners.keys()]
        late = self._late_wrappers(spans)
        children: dict[bytes, list[Observation]] = {}
        for span in spans.values():
            if span.kind != "turn":
                children.setdefault(span.parent_id, []).append(span)
        late += [(span, owners[parent]) for parent in children.keys() & owners.keys() for span in children[parent]]
        while late:
            span, anchor = late.pop()
            if spans.pop(span.span_id, None) is not None:
                taken.append((span, anchor))
                late += [(child, anchor) for child in children.get(span.span_id, ())]
                if span.kind != "plain":
                    LATE_FRAGMENTS.labels(stage="assemble").inc()
                    self._extend(anchor, span.span_id)
        return taken

    def _late_wrappers(self, spans: dict[bytes, Observation]) -> list[tuple[Observation, bytes]]:
        """A GenAI span over one closed turn is its late anchor. Over several, it is only their container."""
        late = []
        for span_id in spans.keys() & self.above.keys():
            span, anchor, climbed = spans.get(span_id), self.above.get(span_id), set()
            while span is not None and span.span_id not in climbed:
                climbed.add(span.span_id)
                if span.kind == "turn" and (self.sdk_service or anchor is None):
                    break
                if anchor is None:
                    span.kind = "plain"
                elif span.kind != "plain":
                    late.append((span, anchor))
                if span.parent_id:
                    self._note_above(span.parent_id, anchor)
                span = spans.get(span.parent_id)
        return late

    def _extend(self, anchor: bytes, span_id: bytes) -> None:
        for turn in self.turns:
            if turn.anchor == anchor and len(turn.span_ids) < 8 * _SPANS_REMEMBERED:
                turn.span_ids += span_id

    def continued_by(self, group: Group) -> bool:
        """Whether bare calls carry on a turn that closed before they came."""
        if group.anchor.kind in ("turn", "agent") or not (question := group.exchange.question):
            return False
        return any(
            turn.question == hash(question) and (turn.unfinished or (group.start < turn.end and turn.start < group.end))
            for turn in self.turns
        )
