"""The files that `ingest` reads: saved OTLP requests, the Collector's file exporter, and conversation logs."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from groundwatch_core.errors import InputError
from groundwatch_core.files import OnError, input_name, open_input, rows_of
from groundwatch_core.keys import Keys
from groundwatch_core.records import Statement, Turn
from groundwatch_core.settings.traces import TraceSettings
from groundwatch_processors.inputs.columns import COLUMNS
from groundwatch_processors.inputs.logs import LogReader
from groundwatch_processors.inputs.requests import saved_requests
from groundwatch_processors.inputs.spill import Spill
from groundwatch_processors.inputs.traces import TraceReader


def read_inputs(
    paths: Iterable[str | Path],
    settings: TraceSettings,
    keys: Keys,
    on_error: OnError,
    *,
    service: str | None = None,
    on_read: Callable[[], object] = lambda: None,
) -> Iterator[Turn | Statement]:
    """Every turn and statement in the files. A trace or a conversation may be spread over several, in any order.

    Nothing comes out until all are read; `on_read` is called for each request or row meanwhile. A bad one goes to
    `on_error`. Files that cannot be read raise InputError, after the others are done.
    """
    with closing(Spill()) as spans, closing(Spill()) as messages:
        traces, logs = TraceReader(settings, spans), LogReader(settings, keys, messages, service)
        unreadable = []
        for path in paths:
            name = input_name(path)
            try:
                with open_input(path) as file:
                    if (requests := saved_requests(file, name, on_error)) is not None:
                        for request in requests:
                            traces.add(request)
                            on_read()
                    else:
                        logs.begin_file(time.time() if str(path) == "-" else os.path.getmtime(path))
                        for row in rows_of(file, name, COLUMNS, on_error):
                            try:
                                logs.add(row)
                            except InputError as error:
                                on_error(InputError(f"{name}, line {row.line}: {error}"))
                            on_read()
            except InputError as error:
                unreadable.append(str(error))
        yield from traces.items()
        yield from logs.turns()
    if unreadable:
        raise InputError("\n".join(unreadable))
