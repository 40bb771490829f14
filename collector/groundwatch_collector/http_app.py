"""OTLP/HTTP as a bare ASGI application. A framework would cost more than the rest of a small request."""

import asyncio
import gzip
import io
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from starlette.types import Receive, Scope, Send

from groundwatch_collector.admission import REQUESTS, Admitted, admit
from groundwatch_collector.writer import RETRY_AFTER_SECONDS, Records, Writer
from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.otlp import Signal
from groundwatch_core.serving import has_token, is_local_host_header
from groundwatch_core.settings import Settings

_SIGNALS: tuple[Signal | Literal["metrics"], ...] = ("traces", "logs", "metrics")
_PATHS = {f"{base}/v1/{signal}": signal for signal in _SIGNALS for base in ("", "/api/public/otel")}
_JSON, _PROTOBUF = b"application/json", b"application/x-protobuf"
_ENCODINGS = (b"identity", b"gzip", b"deflate")
_INLINE_BYTES = 64 * 1024  # smaller bodies cost less to decode than to hand to a thread
_BODY_SECONDS = 120
_CODES = {
    400: code_pb2.INVALID_ARGUMENT,
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    404: code_pb2.NOT_FOUND,
    405: code_pb2.UNIMPLEMENTED,
    413: code_pb2.RESOURCE_EXHAUSTED,
    415: code_pb2.INVALID_ARGUMENT,
    503: code_pb2.UNAVAILABLE,
}
_EXTRA_HEADERS = {
    401: [(b"www-authenticate", b"Bearer")],
    405: [(b"allow", b"POST")],
    503: [(b"retry-after", b"%d" % RETRY_AFTER_SECONDS)],
}


class _Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Memory:
    """Bytes that the requests in flight hold. Only the event loop touches it."""

    def __init__(self, limit: int) -> None:
        self._free = self._limit = limit
        self._held: dict[int, int] = {}

    def hold(self, request: Scope, size: int) -> None:
        """Set how much a request holds in all."""
        size = min(size, self._limit)  # so that any request fits when it is alone
        more = size - self._held.get(id(request), 0)
        if more > self._free:
            raise UnavailableError("the collector is holding too many requests")
        self._free -= more
        self._held[id(request)] = size

    def release(self, request: Scope) -> None:
        self._free += self._held.pop(id(request), 0)


class OtlpApp:
    def __init__(self, writer: Writer, settings: Settings) -> None:
        self._writer = writer
        self._settings = settings
        self._max_bytes = settings.max_request_mb * 2**20
        self._memory = _Memory(4 * self._max_bytes)
        self._decoders = ThreadPoolExecutor(2, thread_name_prefix="collector-decode")
        self._requests = {status: REQUESTS.labels("http", str(status)) for status in (200, *_CODES)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        try:
            status, reply = 200, await self._export(scope, headers, media_type, receive)
        except (_Refusal, InputError, UnavailableError) as error:
            status = error.status if isinstance(error, _Refusal) else 400 if isinstance(error, InputError) else 503
            reply = status_pb2.Status(code=_CODES[status], message=str(error))
        finally:
            self._memory.release(scope)
        self._requests[status].inc()
        # Whoever sends neither type is most likely a person with curl.
        reply_type = _PROTOBUF if media_type == _PROTOBUF else _JSON
        body = reply.SerializeToString() if reply_type == _PROTOBUF else MessageToJson(reply, indent=None).encode()
        reply_headers = [(b"content-type", reply_type), (b"content-length", b"%d" % len(body))]
        reply_headers += _EXTRA_HEADERS.get(status, ())
        await send({"type": "http.response.start", "status": status, "headers": reply_headers})
        await send({"type": "http.response.body", "body": body})

    async def _export(self, scope: Scope, headers: dict[bytes, bytes], media_type: bytes, receive: Receive) -> Message:
        self._check_sender(headers)
        signal = _PATHS.get(scope["path"].rstrip("/"))
        encoding = headers.get(b"content-encoding", b"").strip().lower() or b"identity"
        if signal is None:
            raise _Refusal(404, "this is Groundwatch's OTLP port: post to /v1/traces or /v1/logs")
        if scope["method"] != "POST":
            raise _Refusal(405, "OTLP requests are posted")
        if media_type not in (_JSON, _PROTOBUF):
            raise _Refusal(415, "Content-Type must be application/x-protobuf or application/json")
        if encoding not in _ENCODINGS:
            raise _Refusal(415, "Content-Encoding must be gzip, deflate or absent")
        self._check_size(int(headers.get(b"content-length", 0)))
        body = await self._read_body(scope, receive)
        if signal == "metrics":
            return ExportMetricsServiceResponse()
        is_json = media_type == _JSON
        if len(body) < _INLINE_BYTES and len(plain := _decompress(body, encoding, _INLINE_BYTES)) < _INLINE_BYTES:
            admitted = admit(signal, plain, is_json, self._writer.partitions)
        else:
            loop = asyncio.get_running_loop()
            admitted = await loop.run_in_executor(self._decoders, self._admit_large, signal, body, encoding, is_json)
        if admitted.records:
            self._memory.hold(scope, len(body) + sum(len(value) for _, value in admitted.records))
            await self._write(admitted.records)
        return admitted.response

    def _check_sender(self, headers: dict[bytes, bytes]) -> None:
        if self._settings.token:
            if not has_token(headers.get(b"authorization", b"").decode(errors="replace"), self._settings):
                raise _Refusal(401, "send the ingest token as a bearer token, or as the password of Basic auth")
        elif b"origin" in headers or not _is_local(headers.get(b"host", b"")):
            raise _Refusal(403, "without GROUNDWATCH_TOKEN, only programs that address localhost may send; no web page")

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise _Refusal(413, f"the request is over {self._settings.max_request_mb} MiB: send smaller batches")

    async def _read_body(self, scope: Scope, receive: Receive) -> bytes:
        body = io.BytesIO()
        with suppress(TimeoutError):
            async with asyncio.timeout(_BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body.write(message["body"])
                    self._check_size(body.tell())
                    self._memory.hold(scope, body.tell())
                    if not message["more_body"]:
                        return body.getvalue()
        raise UnavailableError("the body did not arrive in full")

    def _admit_large(self, signal: Signal, body: bytes, encoding: bytes, is_json: bool) -> Admitted:
        body = _decompress(body, encoding, self._max_bytes + 1)
        self._check_size(len(body))
        return admit(signal, body, is_json, self._writer.partitions)

    async def _write(self, records: Records) -> None:
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[UnavailableError | None] = loop.create_future()

        def settle(error: UnavailableError | None) -> None:
            if not outcome.cancelled():
                outcome.set_result(error)

        def done(error: UnavailableError | None) -> None:
            with suppress(RuntimeError):  # the loop has closed, because draining ran out of time
                loop.call_soon_threadsafe(settle, error)

        self._writer.submit(records, done)
        if error := await outcome:
            raise UnavailableError(str(error))


@lru_cache(maxsize=16)
def _is_local(host: bytes) -> bool:
    return is_local_host_header(host.decode(errors="replace"))


def _decompress(body: bytes, encoding: bytes, limit: int) -> bytes:
    """At most `limit` bytes of the plain body."""
    if encoding == b"identity":
        return body[:limit]
    try:
        if encoding == b"gzip":
            return gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit)
        inflater = zlib.decompressobj()
        plain = inflater.decompress(body, limit)
        if not inflater.eof and len(plain) < limit:
            raise EOFError
        return plain
    except (OSError, EOFError, zlib.error):
        raise InputError(f"the body is not whole, valid {encoding.decode()}, as Content-Encoding says") from None
