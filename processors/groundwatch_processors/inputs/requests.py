"""OTLP requests in a file: one as it was sent, or many as the Collector's file exporter writes them."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO, cast

import zstandard
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from groundwatch_core.errors import InputError
from groundwatch_core.files import OnError
from groundwatch_core.otlp import VALID_IDS, Request, decode, has_valid_ids
from groundwatch_core.otlp.parts import parts_of

MAX_REQUEST_BYTES = 64 * 2**20
_HEAD_BYTES = 4096
_SIGNAL = re.compile(rb'"resource_?(spans|logs|metrics)"\s*:', re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_TOO_LARGE = f"a request of over {MAX_REQUEST_BYTES // 2**20} MiB"

Bodies = Iterator[tuple[str, bytes]]  # each with its place in the file


def saved_requests(file: BinaryIO, name: str, on_error: OnError) -> Iterator[Request] | None:
    """The file's requests, or None if it is not OTLP."""
    head = cast(io.BufferedReader, file).peek(_HEAD_BYTES)[:_HEAD_BYTES]
    if head.startswith(zstandard.FRAME_HEADER):
        raise InputError(f"{name} is compressed with zstd: pipe it through `zstd -dc` and read `-`")
    if head and head[0] <= MAX_REQUEST_BYTES >> 24:
        bodies = _framed(file, name)
    elif (head.startswith(b"\n") and _CONTROL.search(head)) or name.lower().removesuffix(".gz").endswith(".pb"):
        bodies = _whole(file, name, b"")
    elif _SIGNAL.search(head):
        bodies = _json_lines(file, name)
    else:
        return None
    return _decoded(bodies, on_error)


def _whole(file: BinaryIO, name: str, start: bytes) -> Bodies:
    body = start + file.read(MAX_REQUEST_BYTES + 1)
    if len(body) > MAX_REQUEST_BYTES:
        raise InputError(f"{name} is {_TOO_LARGE}")
    yield name, body


def _framed(file: BinaryIO, name: str) -> Bodies:
    """With `format: proto` or with compression, four bytes of length come before each request."""
    number = 0
    while prefix := file.read(4):
        number += 1
        place, size = f"{name}, request {number}", int.from_bytes(prefix, "big")
        if size > MAX_REQUEST_BYTES:
            raise InputError(f"{place}: the file is damaged, or holds {_TOO_LARGE}")
        body = file.read(size)
        if len(prefix) < 4 or len(body) < size:
            raise InputError(f"{place}: the file ends in the middle of it")
        yield place, body


def _json_lines(file: BinaryIO, name: str) -> Bodies:
    number, begun = 0, False
    while line := file.readline(MAX_REQUEST_BYTES + 1):
        number += 1
        if len(line) > MAX_REQUEST_BYTES:
            raise InputError(f"{name}, line {number}: {_TOO_LARGE}")
        if not begun and line.rstrip().endswith((b"{", b"[")):
            yield from _whole(file, name, line)  # one request, indented
        elif line.strip():
            begun = True
            yield f"{name}, line {number}", line


def _decoded(bodies: Bodies, on_error: OnError) -> Iterator[Request]:
    for place, body in bodies:
        try:
            request = _request(_unpacked(body))
        except InputError as error:
            on_error(InputError(f"{place}: {error}"))
        else:
            if request is None:
                continue
            if lost := sum(not has_valid_ids(span) for span in _spans(request)):
                on_error(InputError(f"{place}: {lost:,} spans were left out: {VALID_IDS}"))
            yield request


def _spans(request: Request) -> Iterator[Span]:
    return (span for _, _, span in parts_of(request) if isinstance(span, Span))


def _unpacked(body: bytes) -> bytes:
    if not body.startswith(zstandard.FRAME_HEADER):
        return body
    try:
        body = zstandard.ZstdDecompressor().stream_reader(body).read(MAX_REQUEST_BYTES + 1)
    except zstandard.ZstdError:
        raise InputError("damaged zstd data") from None
    if len(body) > MAX_REQUEST_BYTES:
        raise InputError(_TOO_LARGE)
    return body


def _request(body: bytes) -> Request | None:
    """None for metrics, which the exporter may write to the same file."""
    if not body.startswith(b"\n") and body:
        if (signal := _SIGNAL.search(body)) is None:
            raise InputError("not an OTLP request, in protobuf or in JSON")
        kind = signal[1].lower()
        return None if kind == b"metrics" else decode("traces" if kind == b"spans" else "logs", body, is_json=True)
    # Protobuf does not name its type, and reads one signal as another without complaint. Only spans have these ids.
    try:
        traces = decode("traces", body, is_json=False)
    except InputError:
        return decode("logs", body, is_json=False)
    if any(len(span.trace_id) == 16 and len(span.span_id) == 8 for span in _spans(traces)):
        return traces
    return decode("logs", body, is_json=False)
