"""Settings of glibc's allocator. On another C library these do nothing."""

import ctypes
import sys

_M_ARENA_MAX = -8  # from malloc.h


def share_one_heap() -> None:
    """With an arena for each thread, one stage could not use the memory that another has freed."""
    _call("mallopt", _M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """By itself, glibc gives the system back only what is free at the top of the heap."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
