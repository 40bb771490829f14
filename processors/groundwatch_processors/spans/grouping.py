"""Which of a trace's spans make up each turn."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from operator import attrgetter

from msgspec import Struct

from groundwatch_processors.spans.calls import awaits_tools, distinct_calls
from groundwatch_processors.spans.content import prompt_of
from groundwatch_processors.spans.exchange import Exchange, find_exchange, place_of_question
from groundwatch_processors.spans.observation import Observation, in_order

_SAME_MOMENT = 1.0  # seconds; no user answers faster
_RETRY = 10.0  # seconds after a failure within which another call is a retry
_NEIGHBOURS = 32
_MIN_QUOTE_CHARS = 12
_INSTRUCTION_CHARS = 60
_head_start: Callable[["Branch"], float] = attrgetter("head.start")
_head_end: Callable[["Branch"], float] = attrgetter("head.end")


class Branch(Struct, gc=False):
    """An outermost GenAI span, or the SDK's turn span, with all that is beneath it."""

    head: Observation
    top: Observation  # the highest span above it that has arrived, or itself
    spans: list[Observation]  # parents before children
    has_model: bool = False


class Group(Struct, gc=False):
    """The branches of one turn."""

    branches: list[Branch]  # those that speak, by start time
    aside: list[Branch] = []  # tools and retrievals beside them
    _calls: list[Observation] | None = None
    _exchange: Exchange | None = None

    @property
    def spans(self) -> list[Observation]:
        if len(self.branches) == 1 and not self.aside:
            return self.branches[0].spans
        return [span for branch in (*self.branches, *self.aside) for span in branch.spans]

    @property
    def anchor(self) -> Observation:
        """Of several branches the last, which any replay that makes this turn again must hold."""
        for branch in reversed(self.branches):
            if not branch.head.logged:
                return branch.head
        return self.branches[-1].head

    @property
    def start(self) -> float:
        return min(map(_head_start, self.branches + self.aside))

    @property
    def end(self) -> float:
        return max(map(_head_end, self.branches + self.aside))

    @property
    def calls(self) -> list[Observation]:
        if self._calls is None:
            self._calls = distinct_calls(self.spans)
        return self._calls

    @property
    def exchange(self) -> Exchange:
        if self._exchange is None:
            self._exchange = find_exchange([branch.head for branch in self.branches], self.spans, self.calls)
        return self._exchange

    @property
    def unfinished(self) -> bool:
        """Whether its last model call waits for a tool."""
        return bool(self.calls) and awaits_tools(self.calls[-1])

    @property
    def is_turn(self) -> bool:
        """Indexing jobs and lone tools are traced too, and are not turns."""
        head = self.branches[0].head
        if head.kind in ("turn", "agent") or any(branch.has_model for branch in self.branches):
            return True
        return head.kind == "chain" and bool(self.exchange.question and (self.exchange.answer or head.error))


def split(spans: Mapping[bytes, Observation]) -> tuple[list[Branch], list[tuple[Observation, Observation]]]:
    """A trace's branches, and each span outside them with its top."""
    children: dict[bytes, list[Observation]] = defaultdict(list)
    tops = []
    latest_first = sorted(spans.values(), key=in_order, reverse=True)
    for span in latest_first:
        if span.parent_id in spans:
            children[span.parent_id].append(span)
        else:
            tops.append(span)
    branches: list[Branch] = []
    outside = []
    seen: set[bytes] = set()
    # The second pass finds only spans whose parents form a loop.
    for top in tops[::-1] + latest_first[::-1]:
        if len(seen) == len(spans):
            break
        stack: list[tuple[Observation, Branch | None]] = [] if top.span_id in seen else [(top, None)]
        while stack:
            span, branch = stack.pop()
            seen.add(span.span_id)
            if span.kind == "turn" or (branch is None and span.kind not in ("plain", "statement")):
                branches.append(branch := Branch(span, top, []))
            if branch is None:
                outside.append((span, top))
            else:
                branch.spans.append(span)
                branch.has_model |= span.kind == "model"
            for child in children.pop(span.span_id, ()):
                if child.span_id not in seen:
                    stack.append((child, branch))
    return branches, outside


def group(branches: list[Branch]) -> list[Group]:
    """A branch is a turn, except that bare calls, tools and retrievals under an ordinary span may share one."""
    if len(branches) == 1:
        return [Group(branches)]
    branches = sorted(branches, key=lambda branch: in_order(branch.head))
    any_model = any(branch.has_model for branch in branches)
    # Each turn's branches, with its latest piece: comparing with that alone keeps a long tool loop linear.
    runs: list[tuple[list[Branch], Group]] = []
    silent = []
    for branch in branches:
        new = Group([branch])
        if not new.is_turn or (any_model and not branch.has_model and branch.head.kind == "chain"):
            silent.append(branch)
            continue
        for place in range(len(runs) - 1, max(len(runs) - _NEIGHBOURS, 0) - 1, -1):
            members, latest = runs[place]
            if _may_join(members, latest, new) and ((copy := _is_copy(latest, new)) or _continues(latest, new)):
                members.append(branch)
                runs[place] = members, Group([*latest.branches[-3:], branch]) if copy else new
                break
        else:
            runs.append(([branch], new))
    groups = [latest if len(members) == 1 else Group(members) for members, latest in runs]
    return groups + _set_beside(silent, [found for found in groups if found.anchor.kind != "turn"])


def _may_join(members: list[Branch], old: Group, new: Group) -> bool:
    last, head = members[-1].head, new.branches[0].head
    if "turn" in (last.kind, head.kind) or (head.kind == "agent" and any(one.head.kind == "agent" for one in members)):
        return False
    ids = last.fields.get("conversation_id"), head.fields.get("conversation_id")
    return not (all(ids) and ids[0] != ids[1]) and bool(old.calls and new.calls)


def _is_copy(old: Group, new: Group) -> bool:
    """Whether two branches report one call."""
    one, other = old.calls[-1], new.calls[0]
    if one.scope == other.scope and one.logged == other.logged:
        return False
    return len(distinct_calls([*old.spans, *new.spans])) < len(old.calls) + len(new.calls)


def _continues(old: Group, new: Group) -> bool:
    before, after = old.exchange, new.exchange
    interrupted = old.unfinished or (before.error is not None and new.start <= old.end + _RETRY)
    if before.question is None or after.question is None:
        return interrupted and new.start >= old.end - _SAME_MOMENT
    prompt = prompt_of(new.calls[0])
    earlier = prompt[: max(place_of_question(prompt, after.question), 0)]
    if before.answer and any(entry.role == "assistant" and entry.text == before.answer for entry in earlier):
        return False
    if before.question == after.question and interrupted:
        return True
    # A router, a rewriter or a checker has its own instructions, and quotes the question or the answer.
    instructions = _instructions(old.calls[-1]), _instructions(new.calls[0])
    if instructions[0] == instructions[1] and (instructions[0] or before.question == after.question):
        return False
    pairs = ((before.question, after.question), (after.question, before.question), (before.answer, after.question))
    return any(part == whole or (part and len(part) >= _MIN_QUOTE_CHARS and part in whole) for part, whole in pairs)


def _instructions(call: Observation) -> str:
    return next((entry.text[:_INSTRUCTION_CHARS] for entry in prompt_of(call) if entry.role == "system"), "")


def _set_beside(silent: Iterable[Branch], groups: Collection[Group]) -> list[Group]:
    """Give each tool or retrieval to its turn. Those that fit none come back as groups of their own."""
    by_parent: dict[bytes | None, list[Group]] = defaultdict(list)
    for found in groups:
        for parent_id in (None, *{branch.head.parent_id for branch in found.branches}):
            by_parent[parent_id].append(found)
    ends = {id(found): found.end for found in groups}
    strays = []
    for branch in silent:
        head = branch.head
        near = by_parent[head.parent_id] or by_parent[None]
        place = bisect_right(near, head.start, key=lambda found: found.branches[0].head.start)
        previous, following = near[place - 1] if place else None, near[place] if place < len(near) else None
        owner = following
        if previous is not None:
            gap = head.start - ends[id(previous)]
            if following is None:
                settled = gap <= _SAME_MOMENT or not branch.top.parent_id
            else:
                settled = head.kind == "tool" and gap < following.branches[0].head.start - head.end
            if gap < 0 or settled or previous.unfinished:
                owner = previous
        if owner is None:
            strays.append(Group([branch]))
        else:
            owner.aside.append(branch)
    return strays
