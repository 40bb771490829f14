"""From `init`'s arguments and the environment to a resource and limits."""

from functools import cached_property

from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.trace import TracerProvider

from groundwatch.host import resource_of
from groundwatch.sender import Limits
from groundwatch.state import CONTENT_LIMIT, variable


def _number(name: str, default: int, least: int = 1) -> int:
    text = variable(name)
    if text and not (text.isdecimal() and int(text) >= least):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {text!r}")
    return int(text) if text else default


def wants_content() -> bool:
    return variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT").lower() not in ("false", "no_content")


def content_limit() -> int:
    general = _number("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", CONTENT_LIMIT, least=0)
    return min(_number("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", general, least=0), CONTENT_LIMIT)


def queue_limits() -> Limits:
    default = Limits()
    return Limits(
        queue_spans=_number("OTEL_BSP_MAX_QUEUE_SIZE", default.queue_spans),
        batch_spans=_number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", default.batch_spans),
        delay=_number("OTEL_BSP_SCHEDULE_DELAY", int(default.delay * 1000), least=0) / 1000,
    )


class _Resource(Resource):
    """The exporter hashes the resource for each span, and the stock hash writes it out as JSON every time."""

    @cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash


def make_resource(service: str | None, provider: TracerProvider | None) -> Resource:
    resource = resource_of(provider) or Resource.create()
    named = {SERVICE_NAME: service} if service else {}
    return _Resource({**resource.attributes, **named}, resource.schema_url)
