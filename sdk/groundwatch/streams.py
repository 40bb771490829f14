"""A model's stream, passed through to the application while its call reads along."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from groundwatch.model_calls import ModelCall


def is_stream(result: Any) -> bool:
    """True for an iterator of chunks, and for a manager that gives one when it is entered."""
    kind = result.__class__  # not type(): an instrumentor's proxy has every special method
    if kind in (str, dict) or hasattr(kind, "model_dump"):
        return False
    return any(hasattr(kind, name) for name in ("__next__", "__aiter__", "__enter__", "__aenter__"))


def watch(stream: Any, call: ModelCall) -> Any:
    # Helpers such as `text_stream` and `get_final_message` go around a wrapper, but all draw on this one iterator.
    raw = getattr(stream, "_raw_stream", stream)
    if raw.__class__.__module__.partition(".")[0] in ("openai", "anthropic") and hasattr(raw, "_iterator"):
        raw._iterator = _wrap(raw._iterator, call, reads=True)
        return _wrap(stream, call, reads=False)
    return _wrap(stream, call, reads=True)


def _wrap(source: Any, call: ModelCall, *, reads: bool) -> _Stream:
    kind = source.__class__
    if hasattr(kind, "__aiter__") or hasattr(kind, "__aenter__"):
        return (DualStream if hasattr(kind, "__next__") else AsyncStream)(source, call, reads)
    return SyncStream(source, call, reads)


class _Stream:
    _chunks: Any = None

    def __init__(self, source: Any, call: ModelCall, reads: bool) -> None:
        self._source, self._call, self._reads = source, call, reads

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_source"), name)
        if name not in ("close", "aclose"):
            return found

        def close() -> Any:
            self._call._end_stream(None)
            return found()

        return close

    def __del__(self) -> None:
        if self._reads:
            self._call._end_stream(None)

    def _pass(self, chunk: Any) -> Any:
        if self._reads:
            self._call._take_chunk(chunk)
        return chunk

    def _entered(self, stream: Any) -> Any:
        if stream is self._source:
            return self
        self._reads = False
        return watch(stream, self._call)

    def _left_loop(self) -> None:
        if self._call._closed:  # within its block, the application may still come back for more
            self._call._end_stream(None)


class SyncStream(_Stream):
    def __next__(self) -> Any:
        try:
            if self._chunks is None:
                self._chunks = self._source if hasattr(self._source, "__next__") else iter(self._source)
            return self._pass(next(self._chunks))
        except BaseException as error:
            self._call._end_stream(error)
            raise

    def __iter__(self) -> Iterator[Any]:
        try:
            while True:
                yield next(self)
        except StopIteration:
            return
        finally:
            self._left_loop()

    def __enter__(self) -> Any:
        return self._entered(self._source.__enter__())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> Any:
        self._call._end_stream(error)
        return self._source.__exit__(kind, error, traceback)


class AsyncStream(_Stream):
    async def __anext__(self) -> Any:
        try:
            if self._chunks is None:
                self._chunks = self._source if hasattr(self._source, "__anext__") else aiter(self._source)
            return self._pass(await anext(self._chunks))
        except BaseException as error:
            self._call._end_stream(error)
            raise

    async def __aiter__(self) -> AsyncIterator[Any]:
        try:
            while True:
                yield await self.__anext__()
        except StopAsyncIteration:
            return
        finally:
            self._left_loop()

    async def __aenter__(self) -> Any:
        return self._entered(await self._source.__aenter__())

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> Any:
        self._call._end_stream(error)
        return await self._source.__aexit__(kind, error, traceback)


class DualStream(SyncStream, AsyncStream):
    """For a stream that can be read either way, as LiteLLM's can."""
