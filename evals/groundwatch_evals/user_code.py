"""Finding and calling a user's functions: targets and graders."""

import asyncio
import inspect
import pkgutil
import sys
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any

from groundwatch_core.errors import InputError
from groundwatch_core.text import clean

_LOOP_LOCK = threading.Lock()


def load_function(name: str, folder: Path) -> Callable[..., Any]:
    """`package.module:function`, looked for beside the suite and in the current folder too."""
    sys.path[:0] = [place for place in {str(folder.resolve()), str(Path.cwd())} if place not in sys.path]
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"cannot load {name!r} (write it as module:function): {describe(error)}") from None
    if not callable(function):
        raise InputError(f"{name!r} is not a function: write it as module:function")
    return function


def source_of(thing: Any) -> str:
    """All of the module that defines it, since a function's helpers change what it does."""
    try:
        return _source(inspect.getmodule(thing) or thing)
    except (OSError, TypeError):
        raise InputError(f"the source of {thing!r:.80} cannot be read, so it cannot be versioned") from None


@cache
def _source(module: Any) -> str:
    """Read once: an edit to the file does not change the code that is running."""
    return inspect.getsource(module)


def describe(error: BaseException) -> str:
    return clean(f"{type(error).__name__}: {error}"[:500].removesuffix(": "))


def settled(result: Any, seconds: float) -> Any:
    """The value of a function that may be async, or may stream its text."""
    if inspect.isasyncgen(result) or inspect.isawaitable(result):
        with _LOOP_LOCK:
            loop = _loop()
        return asyncio.run_coroutine_threadsafe(_awaited(result, seconds), loop).result()
    return "".join(map(str, result)) if inspect.isgenerator(result) else result


async def _awaited(result: Any, seconds: float) -> Any:
    async with asyncio.timeout(seconds):
        return await result if isinstance(result, Awaitable) else "".join([piece async for piece in result])


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for all calls, since an async client is bound to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
