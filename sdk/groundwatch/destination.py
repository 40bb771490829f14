"""Where the spans go. They hold conversations, so never by default to where the application sends its own traces."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter
from opentelemetry.trace import NoOpTracerProvider, TracerProvider
from opentelemetry.util.re import parse_env_headers

from groundwatch import host
from groundwatch.state import variable

_TRACES_PATH = "/v1/traces"
_THIS_MACHINE = frozenset({"localhost", "127.0.0.1", "::1", "0.0.0.0"})
_HTTP_PORT, _GRPC_PORT = 4318, 4317


class UnnamedEndpoint(ValueError):
    pass


class Destination:
    def __init__(self, endpoint: str, token: str | None) -> None:
        standard = _otlp_variable("ENDPOINT")
        self._is_named = bool(endpoint)
        self._headers = dict(parse_env_headers(_otlp_variable("HEADERS"), liberal=True))
        protocol = _otlp_variable("PROTOCOL").lower()
        if endpoint and standard and _host_and_port(endpoint) != _host_and_port(standard):
            # These describe another back end. Its headers hold its key, and the exporter adds any that we leave out.
            protocol, self._headers = "", dict.fromkeys(self._headers, "")
        if protocol not in ("", "grpc", "http/protobuf", "http/json"):
            raise ValueError(f"OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf, not {protocol!r}")
        self._is_grpc = protocol == "grpc"
        self._url = (endpoint or standard or f"http://127.0.0.1:{_GRPC_PORT}") if self._is_grpc else _http_url(endpoint)
        if token := (token or variable("GROUNDWATCH_TOKEN")).strip():
            if not (token.isascii() and token.isprintable()):
                raise ValueError("the token must be printable ASCII")
            self._headers["authorization"] = f"Bearer {token}"

    def open(self) -> SpanExporter:
        if self._is_grpc:
            from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter

            return GrpcExporter(self._url, headers=self._headers)
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        return OTLPSpanExporter(self._url, headers=self._headers)

    def check(self, provider: TracerProvider | None) -> None:
        """Refuse an address that nobody named as Groundwatch's, if the application may export to it too."""
        if not self._is_named and any(_may_export_to(each, self._url) for each in {provider, host.global_provider()}):
            raise UnnamedEndpoint(
                f"the application's own traces may go to {_host_and_port(self._url)[0]} too, so conversations are not "
                "sent there unasked: name Groundwatch's collector with `endpoint=` or GROUNDWATCH_ENDPOINT"
            )


def find_destination(endpoint: str | None, token: str | None) -> Destination | None:
    """None if the environment turns exporting off."""
    endpoint = endpoint or variable("GROUNDWATCH_ENDPOINT")
    if variable("OTEL_SDK_DISABLED").lower() == "true":
        return None
    return None if not endpoint and variable("OTEL_TRACES_EXPORTER").lower() == "none" else Destination(endpoint, token)


def _otlp_variable(name: str) -> str:
    return variable(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or variable(f"OTEL_EXPORTER_OTLP_{name}")


def _http_url(endpoint: str) -> str:
    url = "" if endpoint else variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    if not url:
        base = endpoint or variable("OTEL_EXPORTER_OTLP_ENDPOINT") or f"http://127.0.0.1:{_HTTP_PORT}"
        url = base.rstrip("/").removesuffix(_TRACES_PATH) + _TRACES_PATH
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("the endpoint must be an http:// or https:// URL, such as http://127.0.0.1:4318")
    return url


def _host_and_port(address: str) -> tuple[str | None, int | None]:
    parts = urlsplit(address if "//" in address else f"//{address}")  # gRPC needs no scheme
    return "localhost" if parts.hostname in _THIS_MACHINE else parts.hostname, parts.port


def _back_end(address: str) -> object:
    """A host is one back end. This machine may have several, but one agent listens on both of OTLP's ports."""
    name, port = _host_and_port(address)
    return port if name == "localhost" and port not in (_HTTP_PORT, _GRPC_PORT) else name


def _may_export_to(provider: TracerProvider | None, url: str) -> bool:
    if provider is None or isinstance(provider, NoOpTracerProvider):
        return False
    if not hasattr(provider, "add_span_processor"):
        return True  # a vendor's own kind, which does not show where it exports to
    # Exporters have no public address. One that does not show it may have any.
    addresses = (getattr(each, "_endpoint", url) for each in _parts_of(provider, set()) if _is_otlp_exporter(each))
    return _back_end(url) in map(_back_end, addresses)


def _is_otlp_exporter(part: object) -> bool:
    return any(kind.__name__ == "OTLPSpanExporter" for kind in type(part).__mro__)


def _parts_of(holder: object, seen: set[int]) -> Iterator[object]:
    """A provider's processors and exporters, through any that wrap others."""
    for value in [getattr(holder, "span_exporter", None), *getattr(holder, "__dict__", {}).values()]:
        for part in tuple(value) if isinstance(value, list | tuple) else (value,):
            if isinstance(part, SpanProcessor | SpanExporter | TracerProvider) and id(part) not in seen:
                seen.add(id(part))
                yield part
                yield from _parts_of(part, seen)
