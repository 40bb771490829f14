"""A turn's model calls, each counted once however many libraries reported it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

from msgspec import structs

from groundwatch_processors.chat import last_reply
from groundwatch_processors.spans.content import has_content, reply_of
from groundwatch_processors.spans.observation import Kind, Observation, in_order

_USAGE = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens")
_CONTENT = (("input", "raw_input", "system"), ("output", "raw_output"))
_PROVIDER_SCOPES = ("com.anthropic", "com.openai")
_NEIGHBOURS = 64
_STREAM_LEAD = 0.25  # seconds; a framework may end its span when it makes a stream, just before the request starts
_CLOCK_SLACK = 0.002  # Node's spans start on a whole millisecond

Copies = list[Observation]  # reports of one call, the most trusted first


def distinct_calls(spans: Sequence[Observation], kind: Kind = "model") -> list[Observation]:
    """One observation for each call, by start time. `spans` lists parents before children."""
    reports = [span for span in spans if span.kind == kind]
    if len(reports) < 2:
        return reports
    enclosing = _enclosing(spans, kind)
    timed = [span for span in reports if not span.logged]
    wrappers = {outer.span_id for span in timed if (outer := enclosing[span.span_id])}
    calls = _side_by_side([span for span in timed if span.span_id not in wrappers])
    beneath: dict[bytes, dict[int, Copies]] = defaultdict(dict)
    for copies in calls:
        for span in copies:
            beneath[span.span_id][id(copies)] = copies
    for span in reversed(timed):
        if span.span_id in wrappers:
            _add_wrapper(span, list(beneath[span.span_id].values()))
        if outer := enclosing[span.span_id]:
            # Only the latest are passed up, or calls nested thousands deep would each hold all the others.
            latest = nlargest(_NEIGHBOURS, beneath[span.span_id].values(), key=_end)
            beneath[outer.span_id].update((id(copies), copies) for copies in latest)
    if len(timed) < len(reports):
        _add_logs([span for span in reports if span.logged], calls, beneath)
    return sorted(map(_merged, calls), key=lambda call: call.start)


def _enclosing(spans: Sequence[Observation], kind: Kind) -> dict[bytes, Observation | None]:
    """The call that each span runs inside. A tool starts afresh: a call that it makes is its own."""
    above: dict[bytes, Observation | None] = {}
    passed_down: dict[bytes, Observation | None] = {}
    for span in spans:
        outer = above[span.span_id] = passed_down.get(span.parent_id)
        passed_down[span.span_id] = span if span.kind == kind else None if span.kind == "tool" else outer
    return above


def _side_by_side(spans: list[Observation]) -> list[Copies]:
    calls: list[Copies] = []
    for span in sorted(spans, key=in_order):
        twins = [copies for copies in calls[-_NEIGHBOURS:] if all(_same_call(span, other) for other in copies)]
        if twins:
            copies = min(twins, key=lambda copies: abs(copies[0].end - span.end))
            copies.append(span)
            copies.sort(key=lambda span: (not span.scope.startswith(_PROVIDER_SCOPES), -span.start))
        else:
            calls.append([span])
    return calls


def _same_call(one: Observation, other: Observation) -> bool:
    overlap = min(one.end, other.end) - max(one.start, other.start)
    ids = one.fields.get("response_id"), other.fields.get("response_id")
    if all(ids):
        # Some proxies and mocks give every reply the same id.
        return ids[0] == ids[1] and (overlap > 0 or (one.scope != other.scope and overlap > -_STREAM_LEAD))
    if one.scope == other.scope or overlap <= -_STREAM_LEAD:
        return False
    replies = _gist(one), _gist(other)
    if all(replies):
        return replies[0] == replies[1]
    if (same := _same_usage(one, other)) is not None:
        return same
    together = overlap >= 0.5 * min(one.end - one.start, other.end - other.start)
    return together or (one.error is not None and one.error == other.error)


def _gist(span: Observation) -> list[str]:
    reply = reply_of(span)
    return [*filter(None, [(last_reply(reply) or "").strip()]), *(call.name for entry in reply for call in entry.calls)]


def _same_usage(one: Observation, other: Observation) -> bool | None:
    """Libraries differ on whether input includes cached tokens, so only the output is compared."""
    counts = one.fields.get("output_tokens"), other.fields.get("output_tokens")
    return counts[0] == counts[1] if all(counts) else None


def _add_wrapper(span: Observation, inner: list[Copies]) -> None:
    """A span around one call is a copy of it. Around several, as with retries, its usage is their sum."""
    reports = (report for copies in inner for report in copies[:_NEIGHBOURS])
    if len(inner) > 1 and any(report.fields.get(name) for report in reports for name in _USAGE):
        span = structs.replace(span, fields={name: value for name, value in span.fields.items() if name not in _USAGE})
    last = max(inner, key=_end)
    last.append(span if len(inner) == 1 else structs.replace(span, start=last[0].start))


def _add_logs(logs: list[Observation], calls: list[Copies], beneath: dict[bytes, dict[int, Copies]]) -> None:
    """A log record's span id may be its call's or that of any span above it."""
    by_end = sorted(calls, key=_end)
    for log in logs:
        place = bisect_left(by_end, log.end, key=_end)
        near = by_end[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
        own = beneath[log.parent_id]
        if matches := list(own.values()) if len(own) == 1 else [copies for copies in near if _tells_of(log, copies)]:
            min(matches, key=lambda copies: abs(_end(copies) - log.end)).append(log)
        else:
            calls.append([log])


def _end(copies: Copies) -> float:
    return copies[0].end


def _tells_of(log: Observation, copies: Copies) -> bool:
    ids = [span.fields["response_id"] for span in copies if "response_id" in span.fields]
    if ids and "response_id" in log.fields:
        return log.fields["response_id"] in ids
    return _same_usage(log, copies[0]) or copies[0].start <= log.end <= copies[0].end + _CLOCK_SLACK


def _merged(copies: Copies) -> Observation:
    best = copies[0]
    if len(copies) == 1:
        return best
    fields = dict(copies[-1].fields)
    for span in copies[-2::-1]:
        fields.update({name: value for name, value in span.fields.items() if value or name not in fields})
    served = (span.fields.get("response_model") for span in copies)
    if model := next((model for model in served if model and model != fields.get("request_model")), None):
        fields["response_model"] = model
    with_content = [span for span in copies if has_content(span)]
    for names in _CONTENT:
        source = next((span for span in with_content if names[0] in span.fields or names[1] in span.fields), None)
        if source is not None:
            for name in names:
                fields.pop(name, None)
                if name in source.fields:
                    fields[name] = source.fields[name]
    timed = [span for span in copies if not span.logged] or copies
    return structs.replace(
        best,
        fields=fields,
        start=min(span.start for span in timed),
        end=max(span.end for span in timed),
        events=next((span.events for span in with_content if span.events and span.logged), best.events),
        error=next((span.error for span in reversed(timed) if span.error), None),
        cut=any(span.cut for span in with_content[:1] or copies),
        prompt=None,
        reply=None,
    )


def awaits_tools(call: Observation) -> bool:
    """Whether the model stopped to wait for a tool."""
    if reply := reply_of(call):
        return bool(reply[-1].calls and not reply[-1].results)
    finish = str(call.fields.get("finish")).lower()
    return "tool" in finish or "function" in finish or "tool_id" in call.fields
