"""A request body into records: spans with invalid ids are left out, and each trace goes to one partition."""

from dataclasses import dataclass

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from prometheus_client import Counter

from groundwatch_core import otlp
from groundwatch_core.otlp.parts import Part, parts_of, record_of
from groundwatch_core.stream import partition_of

REQUESTS = Counter("groundwatch_collector_requests", "OTLP requests, by their answer.", ["protocol", "code"])
_REJECTED = Counter("groundwatch_collector_rejected_spans", "Spans refused for an invalid trace or span id.")


@dataclass(frozen=True, slots=True)
class Admitted:
    records: list[tuple[int, bytes]]
    response: Message


def admit(signal: otlp.Signal, body: bytes, is_json: bool, partitions: int) -> Admitted:
    """Raises InputError if the body can never be decoded."""
    request = otlp.decode(signal, body, is_json)
    checks_ids = isinstance(request, ExportTraceServiceRequest)
    routes: dict[int, list[Part]] = {}
    rejected = 0
    for part in parts_of(request):
        if checks_ids and not otlp.has_valid_ids(part[2]):
            rejected += 1
        else:
            routes.setdefault(partition_of(part[2].trace_id, partitions), []).append(part)
    if len(routes) == 1 and not rejected:
        records = [(next(iter(routes)), otlp.encode_record(request, None if is_json else body))]
    else:
        records = [(partition, record_of(request, parts)) for partition, parts in routes.items()]
    return Admitted(records, _trace_response(rejected) if checks_ids else ExportLogsServiceResponse())


def _trace_response(rejected: int) -> ExportTraceServiceResponse:
    response = ExportTraceServiceResponse()
    if rejected:
        _REJECTED.inc(rejected)
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = otlp.VALID_IDS
    return response
