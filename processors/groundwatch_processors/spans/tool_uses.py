"""A turn's tool calls, from the model's messages and the tools' own spans."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import chain
from typing import Any, get_args

from groundwatch_core.records import Outcome
from groundwatch_core.text import clean
from groundwatch_processors.chat import UNNAMED
from groundwatch_processors.spans.content import parsed, prompt_of, reply_of
from groundwatch_processors.spans.exchange import place_of_question
from groundwatch_processors.spans.observation import Observation
from groundwatch_processors.tools import Use, bare_arguments, bare_result, uses_in
from groundwatch_processors.values import first, label

_OUTCOMES = get_args(Outcome)
_NEIGHBOURS = 64


def find_uses(spans: Sequence[Observation], calls: Sequence[Observation], question: str | None) -> list[Use]:
    """In the order that the model asked. A tool that the application ran by itself stands where it started."""
    uses = _asked(calls, question)
    ran = _without_copies([span for span in spans if span.kind == "tool"])
    if not uses:
        return [_joined(Use(_name(span)), span) for span in ran]
    if unnamed := [use for use in uses if use.name == UNNAMED]:
        _name_by_result(unnamed, spans)
    by_id = {use.id: use for use in uses if use.id}
    waiting: dict[str, list[Use]] = defaultdict(list)
    for use in uses:
        waiting[use.name].append(use)
    # Some libraries trace a tool as an ordinary function.
    unmarked = waiting.keys() - {_name(span) for span in ran}
    ran += [span for span in spans if span.kind in ("chain", "plain") and span.name in unmarked]
    claimed: deque[Observation] = deque(maxlen=_NEIGHBOURS)
    for span in sorted(ran, key=lambda span: ("tool_id" not in span.fields, _arguments(span) is None)):
        asked = by_id.get(label(span.fields.get("tool_id")) or "")
        if asked is None or asked.start is not None:
            asked = _likeliest(waiting[_name(span)], span)
        if asked is not None:
            claimed.append(span)
            _joined(asked, span)
        elif span.kind == "tool" and not any(_side_by_side(span, other) for other in claimed):
            recent = enumerate(uses[-_NEIGHBOURS:], max(len(uses) - _NEIGHBOURS, 0))
            later = (place for place, use in recent if use.start is not None and use.start > span.start)
            uses.insert(next(later, len(uses)), _joined(Use(_name(span)), span))
    return uses


def _name_by_result(uses: list[Use], spans: Sequence[Observation]) -> None:
    """Where a library lost the model's request, the function that gave the same result is the tool."""
    functions = [(span, _returned(span)) for span in spans if span.kind in ("tool", "chain", "plain")]
    for use in uses[:_NEIGHBOURS]:
        result = bare_result(use.result)[0]
        if span := next((span for span, returned in functions if returned is not None and returned == result), None):
            use.name, use.arguments = _name(span), _arguments(span)


def _asked(calls: Sequence[Observation], question: str | None) -> list[Use]:
    """Each prompt repeats the calls before it, with their results. Ids may be missing, or used again."""
    uses: list[Use] = []
    by_id: dict[str, list[Use]] = defaultdict(list)
    by_name: dict[str, list[Use]] = defaultdict(list)
    for call in calls:
        prompt = prompt_of(call)
        repeated = [
            entry for entry in prompt[place_of_question(prompt, question) + 1 :] if entry.calls or entry.results
        ]
        asking = [entry for entry in reply_of(call) if entry.calls or entry.results]
        if not repeated and not asking:
            continue
        seen: dict[str | None, int] = defaultdict(int)
        new = []
        for place, use in enumerate(uses_in(repeated)):
            if use.id and use.id in by_id:
                known, index = by_id[use.id], seen[use.id]
            elif use.name != UNNAMED:
                known, index = by_name[use.name], seen[use.name]
            else:
                known, index = uses, place
            if index >= len(known) or (use.id and known[index].id not in (None, use.id)):
                new.append(use)
            elif use.shown:
                earlier = known[index]
                earlier.result, earlier.outcome, earlier.shown = use.result, use.outcome, True
            for name in {use.id, use.name}:
                seen[name] += 1
        for use in (*new, *uses_in(asking)):
            uses.append(use)
            by_name[use.name].append(use)
            if use.id:
                by_id[use.id].append(use)
    return uses


def _name(span: Observation) -> str:
    named = span.fields.get("tool_name") if span.kind == "tool" else None
    return label(named) or label(span.name.removeprefix("execute_tool ")) or UNNAMED


def _arguments(span: Observation) -> Any:
    return first(span.fields, "tool_arguments", "raw_input")


def _result(span: Observation) -> Any:
    return first(span.fields, "tool_result", "raw_output")


def _returned(span: Observation) -> Any:
    return bare_result(span.error or _result(span))[0]


def _without_copies(spans: list[Observation]) -> list[Observation]:
    """Two libraries, or two layers of one, may each trace the same run of a tool."""
    if len(spans) < 2:
        return spans
    kept: list[Observation] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        twin = next((other for other in reversed(kept[-_NEIGHBOURS:]) if _same_run(other, span)), None)
        if twin is None:
            kept.append(span)
        else:
            twin.fields, twin.error = twin.fields | span.fields, span.error or twin.error
    return kept


def _same_run(outer: Observation, inner: Observation) -> bool:
    if inner.start > outer.end or _name(outer) != _name(inner):
        return False
    ids = outer.fields.get("tool_id"), inner.fields.get("tool_id")
    if all(ids):
        return bool(ids[0] == ids[1]) and inner.start < outer.end
    if inner.parent_id == outer.span_id:
        return True
    if outer.scope == inner.scope:
        return False
    return _same_arguments(_arguments(outer), _arguments(inner)) or _same_result(outer, inner)


def _same_result(one: Observation, other: Observation) -> bool:
    return (returned := _returned(one)) is not None and bool(returned == _returned(other))


def _side_by_side(one: Observation, other: Observation) -> bool:
    """Whether two libraries traced the same tool at the same time."""
    return one.scope != other.scope and one.start <= other.end and other.start <= one.end and _name(one) == _name(other)


def _same_arguments(one: Any, other: Any) -> bool:
    """Either may have lost their names."""
    unnamed, named = sorted((bare_arguments(one), bare_arguments(other)), key=lambda value: isinstance(value, dict))
    if isinstance(named, dict) and not isinstance(unnamed, dict):
        values = list(named.values())
        return unnamed == values or (len(values) == 1 and str(values[0]) == str(unnamed))
    return bool(named == unnamed)


def _likeliest(uses: list[Use], span: Observation) -> Use | None:
    """Parallel runs of one tool start in any order, so their arguments decide, or else their results."""
    uses[:_NEIGHBOURS] = [use for use in uses[:_NEIGHBOURS] if use.start is None]
    free = [use for use in uses[:_NEIGHBOURS] if use.start is None]
    if len(free) < 2:
        return next(iter(free), None)
    arguments, returned = _arguments(span), _returned(span)
    by_arguments = (use for use in free if _same_arguments(use.arguments, arguments))
    by_result = (use for use in free if bare_result(use.result)[0] == returned)
    return next(chain(by_arguments, by_result, free))


def _joined(use: Use, span: Observation) -> Use:
    fields = span.fields
    use.start, use.end = span.start, span.end
    if use.arguments is None:
        use.arguments = _arguments(span)
    result = _result(span)
    if result is not None and (span.kind == "tool" or not use.shown):
        whole = parsed(span, result)
        if whole is not None or not use.shown:
            use.result = result if whole is None or type(whole) is str else whole
            use.cut = span.cut
    if span.error is not None:
        # A library may wrap the error's message in words of its own.
        bare = type(result) is str and result in span.error
        use.outcome, use.result = "failed", result if bare else span.error
    if (outcome := fields.get("outcome")) in _OUTCOMES:
        use.outcome = outcome
        use.reason = clean(reason) if type(reason := fields.get("reason")) is str else None
    use.hands_over = fields.get("hands_over") is True
    return use
