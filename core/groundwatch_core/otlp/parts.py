"""Taking a request apart into its spans or log records, and making a record of some of them."""

from collections.abc import Iterable, Iterator
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from groundwatch_core.otlp import Request, encode_record

_LEVELS = {
    ExportTraceServiceRequest: ("resource_spans", "scope_spans", "spans"),
    ExportLogsServiceRequest: ("resource_logs", "scope_logs", "log_records"),
}

Part = tuple[Any, Any, Any]  # a span or log record, after the resource and the scope that it came under


def parts_of(request: Request) -> Iterator[Part]:
    resources, scopes, items = _LEVELS[type(request)]
    for resource in getattr(request, resources):
        for scope in getattr(resource, scopes):
            for item in getattr(scope, items):
                yield resource, scope, item


def record_of(request: Request, parts: Iterable[Part]) -> bytes:
    """A record that holds only these parts of the request."""
    resources, scopes, items = _LEVELS[type(request)]
    chosen = type(request)()
    last_resource = last_scope = None
    for resource, scope, item in parts:
        if resource is not last_resource:
            new_resource = getattr(chosen, resources).add(resource=resource.resource, schema_url=resource.schema_url)
        if scope is not last_scope:
            new_scope = getattr(new_resource, scopes).add(scope=scope.scope, schema_url=scope.schema_url)
            add = getattr(new_scope, items).add
        add().CopyFrom(item)
        last_resource, last_scope = resource, scope
    return encode_record(chosen)
