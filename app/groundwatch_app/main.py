"""The `groundwatch` entry point, which a base install also has."""

import gc
import io
import os
import sys
from importlib.util import find_spec

from groundwatch_core.memory import share_one_heap


def main() -> None:
    if not all(find_spec(name) for name in ("click", "msgspec", "alembic", "onnxruntime")):
        print(
            "This install holds the SDK alone. The groundwatch command needs the `pipeline` extra: "
            'in a clone, run pip install ".[pipeline]"',
            file=sys.stderr,
        )
        raise SystemExit(2)
    _tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's own encoding may have no place for a customer's text
    from groundwatch_app.cli import cli

    cli(prog_name="groundwatch")


def _tune_process() -> None:
    # Our matrices are small, so more threads only spin. Arrow's own allocator keeps what it frees.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Batches are many short-lived objects with no cycles, which the default would scan again and again.
    gc.set_threshold(50_000)
    share_one_heap()
