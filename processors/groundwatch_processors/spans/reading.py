"""OTLP requests into observations."""

import hashlib
import re
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span, SpanFlags, Status

from groundwatch import attributes
from groundwatch_core.otlp import Request, has_valid_ids
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_core.text import clean
from groundwatch_processors.dialects import DIALECTS
from groundwatch_processors.dialects.genai import CONTENT_EVENTS, DETAILS_EVENT, MESSAGE_EVENTS
from groundwatch_processors.spans.attributes import AttributeReader, Mark, plain_value, plain_values
from groundwatch_processors.spans.health import DROPPED_TRACES, note_unreadable
from groundwatch_processors.spans.observation import Event, Kind, Observation
from groundwatch_processors.values import label, parse

MAX_ERROR_CHARS = 2000
UNTRACED = b"untraced"  # begins the trace id that is made up for a log record with none
_OVERHEAD_BYTES = 600  # what Python adds to a span that it holds
_LATEST_TIME = 2**32  # the year 2106
_NO_SPAN = b"\0" * 8
_EVENTS = frozenset(name for dialect in DIALECTS for name in dialect.events)
_KNOWS_REMOTE, _IS_REMOTE = SpanFlags.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK, SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_THRESHOLD = re.compile(r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})\b")

Found = Iterator[tuple[bytes, Observation]]


class RequestReader:
    def __init__(self, settings: TraceSettings) -> None:
        self._read = AttributeReader(settings).read

    def read(self, request: Request, arrival: float) -> Found:
        """Each span and GenAI log record, with its trace id."""
        if isinstance(request, ExportTraceServiceRequest):
            return self._spans(request, arrival)
        return self._logs(request, arrival)

    def _spans(self, request: ExportTraceServiceRequest, arrival: float) -> Found:
        for resource_spans in request.resource_spans:
            resource = self._read(resource_spans.resource.attributes)[0]
            for scope_spans in resource_spans.scope_spans:
                scope = scope_spans.scope.name
                for span in scope_spans.spans:
                    if not has_valid_ids(span):
                        DROPPED_TRACES.labels(reason="invalid_id").inc()
                        continue
                    try:
                        found = self._span(span, scope, resource, arrival)
                    except Exception as error:
                        note_unreadable(error)
                        continue
                    # The SDK hands the application's other exporters twins without text, which may reach us too.
                    if "copy" not in found.fields:
                        yield span.trace_id, found

    def _span(self, span: Span, scope: str, resource: dict[str, Any], arrival: float) -> Observation:
        fields, marks = self._read(span.attributes)
        start, end = span.start_time_unix_nano / 1e9, span.end_time_unix_nano / 1e9
        if not 0 < start <= end < _LATEST_TIME:
            start = end = next((time for time in (start, end) if 0 < time < _LATEST_TIME), arrival)
        if (parent_id := span.parent_span_id) == _NO_SPAN:
            parent_id = b""
        size = span.ByteSize() + _OVERHEAD_BYTES
        found = Observation(span.span_id, parent_id, span.name, start, end, scope, resource, fields, size)
        if (flags := span.flags) & _KNOWS_REMOTE:
            found.remote_parent = bool(flags & _IS_REMOTE)
        if span.events:
            self._add_events(found, span)
        if span.status.code == Status.STATUS_CODE_ERROR or "error_type" in fields:
            found.error = _error(found, span.status.message)
        if span.trace_state and (threshold := _THRESHOLD.search(span.trace_state)):
            fields["sample_rate"] = 1 - int(threshold[1].ljust(14, "0"), 16) / 2**56
        # Past its limit on attributes, an SDK drops some of the messages that are spelled out.
        if span.dropped_attributes_count and isinstance(fields.get("input"), list):
            del fields["input"]
            found.cut = "raw_input" not in fields
        _classify(found, marks)
        if found.kind == "statement":
            found.events = {0: Event(attributes.STATEMENT_SPAN, start, plain_values(span.attributes))}
        return found

    def _add_events(self, found: Observation, span: Span) -> None:
        events: dict[Hashable, Event] = {}
        for place, event in enumerate(span.events):
            if (name := event.name) in _EVENTS:
                events[place] = Event(name, _moment(event.time_unix_nano, found.end), plain_values(event.attributes))
            elif name in CONTENT_EVENTS:
                found.fields.update(self._read(event.attributes)[0] | found.fields)
        found.events = events

    def _logs(self, request: ExportLogsServiceRequest, arrival: float) -> Found:
        for resource_logs in request.resource_logs:
            resource = self._read(resource_logs.resource.attributes)[0]
            for scope_logs in resource_logs.scope_logs:
                scope = scope_logs.scope.name
                seen: dict[bytes, int] = {}  # not across scopes: a request and its retry may be stored as one
                for record in scope_logs.log_records:
                    try:
                        found = self._log(record, scope, resource, arrival, seen)
                    except Exception as error:
                        note_unreadable(error)
                        continue
                    if found is not None:
                        trace_id = record.trace_id
                        yield trace_id if len(trace_id) == 16 and any(trace_id) else UNTRACED + found.span_id, found

    def _log(
        self, record: LogRecord, scope: str, resource: dict[str, Any], arrival: float, seen: dict[bytes, int]
    ) -> Observation | None:
        name = record.event_name or _older_event_name(record)
        if len(parent_id := record.span_id) != 8 or parent_id == _NO_SPAN:
            parent_id = b""
        if name not in (DETAILS_EVENT, attributes.EVALUATION_EVENT) and not (name in MESSAGE_EVENTS and parent_id):
            return None
        content = record.SerializeToString()
        identity, size = _digest(content), len(content) + _OVERHEAD_BYTES
        time = _moment(record.time_unix_nano or record.observed_time_unix_nano, arrival)
        fields, marks = self._read(record.attributes)
        found = Observation(identity, parent_id, name, time, time, scope, resource, fields, size, logged=True)
        if name == DETAILS_EVENT:
            _classify(found, marks)
            found.kind = "embedding" if found.kind == "embedding" else "model"
        elif name in MESSAGE_EVENTS:
            # One call's messages are one observation. A coarse clock gives a repeated "yes" the same bytes twice.
            seen[identity] = seen.get(identity, 0) + 1
            found.span_id, found.kind, found.dialect = _digest(parent_id), "model", "genai"
            body = parse(plain_value(record.body))
            values = body if isinstance(body, dict) else {"content": body}
            found.events = {(identity, seen[identity]): Event(name, time, values)}
        else:
            found.events = {0: Event(name, time, plain_values(record.attributes))}
        return found


def _older_event_name(record: LogRecord) -> str:
    return next((attribute.value.string_value for attribute in record.attributes if attribute.key == "event.name"), "")


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=8).digest()


def _moment(nanoseconds: int, otherwise: float) -> float:
    return nanoseconds / 1e9 if 0 < nanoseconds / 1e9 < _LATEST_TIME else otherwise


def _error(span: Observation, status: str) -> str:
    raised = span.events_named("exception")
    values = raised[-1].values if raised else {}
    message = values.get("exception.message") or status
    if type(message) is not str or not message:
        return label(span.fields.get("error_type") or values.get("exception.type")) or "error"
    return clean(message[:MAX_ERROR_CHARS])


def _classify(span: Observation, marks: tuple[Mark, ...]) -> None:
    """Set a span's kind and dialect, and let each dialect that claims it mend it."""
    marked, dialect, menders = _claims(marks, span.scope)
    span.kind = marked or _unmarked_kind(span.fields)
    span.dialect = dialect
    for mend in menders:
        mend(span)


@lru_cache(maxsize=1024)
def _claims(marks: tuple[Mark, ...], scope: str) -> tuple[Kind | None, str, list[Callable[[Observation], None]]]:
    ranked = sorted(marks, key=lambda mark: (mark.kind == "chain", mark.rank))
    scoped = [dialect for dialect in DIALECTS if dialect.scope and scope.startswith(dialect.scope)]
    claimants = {dialect.name: dialect for dialect in (*(mark.dialect for mark in ranked), *scoped)}
    name = next((name for name in reversed(claimants) if name != "genai"), "genai")
    return ranked[0].kind if ranked else None, name, [dialect.mend for dialect in claimants.values() if dialect.mend]


def _unmarked_kind(fields: dict[str, Any]) -> Kind:
    if "request_model" in fields or "input_tokens" in fields:
        return "model"
    if "tool_name" in fields:
        return "tool"
    if "documents" in fields:
        return "retrieval"
    return "chain" if "input" in fields or "output" in fields else "plain"
