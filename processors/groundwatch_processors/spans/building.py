"""One group of spans into a Turn."""

from collections.abc import Sequence

from groundwatch import attributes
from groundwatch_core.records import Evidence, GuardDecision, Outcome, Step, Turn
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.chat import read_entries
from groundwatch_processors.evidence import Past, Retrieved, read_documents, set_evidence
from groundwatch_processors.prices import Prices, read_usage
from groundwatch_processors.spans.calls import distinct_calls
from groundwatch_processors.spans.content import parsed, prompt_of, reply_of
from groundwatch_processors.spans.exchange import Exchange, place_of_question
from groundwatch_processors.spans.grouping import Group
from groundwatch_processors.spans.labels import set_labels
from groundwatch_processors.spans.observation import WRAPPERS, Observation
from groundwatch_processors.spans.tool_uses import find_uses
from groundwatch_processors.tools import Use, settle
from groundwatch_processors.values import count, first, label

MAX_STEPS = 500
_MAX_UNSEEN_DOCUMENTS = 10_000


class TurnBuilder:
    def __init__(self, settings: TraceSettings) -> None:
        self._settings = settings
        self._prices = Prices(settings.prices)

    def build(self, trace_id: bytes, group: Group, above: Sequence[Observation]) -> Turn:
        """`above` are the spans over the turn, the nearest first."""
        spans, calls, exchange, anchor, start = group.spans, group.calls, group.exchange, group.anchor, group.start
        turn = Turn(
            trace_id=trace_id.hex(),
            span_id=anchor.span_id.hex(),
            time=start,
            duration=None if anchor.logged else group.end - start,
            dialect=anchor.dialect,
            question=exchange.question,
            answer=exchange.answer,
            error=exchange.error,
        )
        if turn.error is None and above and group.unfinished:  # a tool that is not traced ended the request
            turn.error = next((span.error for span in above if span.error), None)
        set_labels(turn, anchor, [*spans, *above], self._settings)
        self._set_usage(turn, spans, calls, exchange.call)
        uses = find_uses(spans, calls, exchange.question)
        for use in uses:
            turn.tools.append(tool := settle(use, self._settings))
            if use.start is not None and use.end is not None:
                turn.steps.append(Step("tool", use.name, use.start - start, use.end - use.start, tool.outcome))
        retrieved = _retrieve(turn, spans)
        past, prompt = _prompt(turn, anchor, exchange)
        set_evidence(turn, self._settings, retrieved=retrieved, uses=_given(uses, exchange), past=past, prompt=prompt)
        for span in (*spans, *calls):
            fields = span.fields
            turn.cut |= fields.get("cut") is True or (span.cut and (span is exchange.call or span.kind == "retrieval"))
            turn.incomplete |= fields.get("incomplete") is True and (span is anchor or span is exchange.call)
        turn.guards = [guard for span in spans if span.events for guard in _guards(span)]
        turn.steps.sort(key=lambda step: step.start)
        del turn.steps[MAX_STEPS:]
        return turn

    def _set_usage(
        self, turn: Turn, spans: Sequence[Observation], calls: Sequence[Observation], main: Observation | None
    ) -> None:
        metered = [(call, read_usage(call.fields)) for call in calls]
        if not any(usage for _, usage in metered):
            # An agent's own count repeats its calls', so it stands in only when they have none.
            agents = ((span, read_usage(span.fields)) for span in spans if span.kind in WRAPPERS)
            if total := next((pair for pair in agents if pair[1]), None):
                metered, main = [total], main or total[0]
        if main is not None:
            requested, served = label(main.fields.get("request_model")), label(main.fields.get("response_model"))
            if main.error and not read_usage(main.fields) and requested in (None, served):
                requested, served = served, None  # nothing was served: the library only repeats the request
            turn.request_model, turn.response_model = requested, served or _served_before(calls, requested)
        cost, known = 0.0, any(usage for _, usage in metered)
        for call, usage in metered:
            fields = call.fields
            model = label(first(fields, "response_model", "request_model")) or (
                None if call.kind == "model" else turn.response_model
            )
            step = Step("model", model or "unknown", call.start - turn.time, call.end - call.start)
            step.outcome = "failed" if call.error else "ok"
            turn.steps.append(step)
            if usage is None:
                known &= call.error is not None
                continue
            step.input_tokens, step.output_tokens = usage.input, usage.output
            step.cost_usd = self._prices.charge(turn, usage, model, label(fields.get("provider")))
            if "cached_tokens" in fields:
                turn.cached_tokens = (turn.cached_tokens or 0) + usage.cached
            if "reasoning_tokens" in fields:
                turn.reasoning_tokens = (turn.reasoning_tokens or 0) + usage.reasoning
            known &= step.cost_usd is not None
            cost += step.cost_usd or 0.0
        if known:
            turn.cost_usd = cost + sum(map(self._embedding_cost, distinct_calls(spans, "embedding")))

    def _embedding_cost(self, call: Observation) -> float:
        """Embedding models often run locally, so one with no price is free."""
        usage, model = read_usage(call.fields), label(first(call.fields, "response_model", "request_model"))
        return (usage and self._prices.cost(model, label(call.fields.get("provider")), usage, call.start)) or 0.0


def _served_before(calls: Sequence[Observation], requested: str | None) -> str | None:
    """For a turn whose last call failed, the model that served the same request earlier in it."""
    alike = (call for call in calls if not call.error and label(call.fields.get("request_model")) in (None, requested))
    return next(filter(None, (label(call.fields.get("response_model")) for call in alike)), None)


def _retrieve(turn: Turn, spans: Sequence[Observation]) -> Retrieved | None:
    """Add the retrievals' steps, and gather what they found. A retriever inside another is the same search."""
    searches = {span.span_id: span for span in spans if span.kind == "retrieval"}
    if not searches:
        return None
    outermost: dict[bytes, bytes] = {}
    found: dict[bytes, list[Evidence] | None] = {}
    for span in spans:
        owner = outermost.get(span.parent_id)
        if owner is None and span.kind == "retrieval":
            owner = span.span_id
            name = label(span.fields.get("source")) or label(span.name.removeprefix("retrieval ")) or "retrieval"
            outcome: Outcome = "failed" if span.error else "ok"
            turn.steps.append(Step("retrieval", name, span.start - turn.time, span.end - span.start, outcome))
        if owner is not None:
            outermost[span.span_id] = owner
            known = found.get(owner)
            if span.kind == "retrieval" and (known is None or (known and not known[0].text)):
                found[owner] = known if (documents := _documents(span)) is None else documents
    distinct = {
        document.text or document.id or (owner, place): document
        for owner, documents in found.items()
        for place, document in enumerate(documents or ())
    }
    return Retrieved(list(distinct.values()), unknown=None in found.values())


def _documents(span: Observation) -> list[Evidence] | None:
    fields = span.fields
    if (value := first(fields, "documents", "raw_output")) is not None:
        return read_documents(parsed(span, value))
    if (rows := count(fields.get("document_count"))) is not None:
        return [Evidence("")] * min(rows, _MAX_UNSEEN_DOCUMENTS)
    return [] if span.error else None


def _prompt(turn: Turn, anchor: Observation, exchange: Exchange) -> tuple[Past, list[str] | None]:
    """The earlier turns, and the rest of what the answering call was sent, if that can be seen."""
    entries = prompt_of(exchange.call) if exchange.call else []
    place = place_of_question(entries, exchange.question)
    past = Past(
        read_entries(anchor.fields["history"], "user") if "history" in anchor.fields else entries[: max(place, 0)]
    )
    if not past.messages and anchor.kind == "agent" and "input" in anchor.fields:
        stated = prompt_of(anchor)
        past = Past(stated[: max(place_of_question(stated, exchange.question), 0)]) if len(stated) > 1 else past
    if not entries or exchange.call is None:
        return past, [] if exchange.question and exchange.error and exchange.answer is None else None
    texts = [entry.text for entry in entries if entry.role == "system"]
    for entry in (*entries[max(place, 0) :], *reply_of(exchange.call)):
        texts += entry.attached
        turn.cut |= entry.opaque
        if entry.role == "user" and entry.text != exchange.question:
            before, _, after = entry.text.rpartition(exchange.question or "\0")
            texts.append(before + after)
    return past, list(dict.fromkeys(texts))


def _given(uses: list[Use], exchange: Exchange) -> list[Use]:
    """The tools whose results the model could have had. One that ran after the answer supports nothing."""
    call = exchange.call
    if call is None or call.logged:
        return uses
    for use in uses:
        use.shown |= use.start is not None and use.start < call.start
    if not exchange.generated or call.end <= call.start:
        return uses
    return [use for use in uses if use.shown or use.start is None or use.start < call.end]


def _guards(span: Observation) -> list[GuardDecision]:
    return [
        GuardDecision(
            label(event.values.get(attributes.GUARD_NAME)) or "unknown",
            decision,
            label(event.values.get(attributes.GUARD_CATEGORY)),
            label(event.values.get(attributes.GUARD_CHANNEL)),
        )
        for event in span.events_named(attributes.GUARD_EVENT)
        if (decision := event.values.get(attributes.GUARD_DECISION)) in ("allowed", "would_block", "blocked")
    ]
