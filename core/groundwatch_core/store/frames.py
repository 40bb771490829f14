"""Reading verdicts back as the frames that rates are made from."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, Integer, LargeBinary, literal_column, select, type_coerce

from groundwatch_core.store import schema
from groundwatch_core.store.admission import chunks
from groundwatch_core.store.database import Database
from groundwatch_core.store.stated import stated_values

if TYPE_CHECKING:
    import pandas as pd

_IDS = ("id", "conversation_id", "user_id")
_TEXTS = (*schema.LABELS, "language", "scorer", "conduct_scorer", "grounding_state")
_NUMBERS = ("observed", "claims_judged", "claims_supported", "grounded_score", "cost_usd", *schema.FLAGS)
_ROWS_A_FRAME = 5000
_MOST_ROWS_TOGETHER = 20_000
_DAY = 86_400


def read_frames(
    database: Database, start: float, end: float, service: str | None, earliest: float | None, by_person: bool
) -> Iterator["pd.DataFrame"]:
    verdicts = schema.verdicts.c
    unit = literal_column(schema.PERSON if by_person else "conversation_id", LargeBinary)
    # The columns' own types would convert each value in Python.
    columns = [
        *(type_coerce(verdicts[name], LargeBinary) for name in _IDS),
        *(verdicts[name] for name in _TEXTS),
        *(type_coerce(verdicts[name], Integer) if name in schema.FLAGS else verdicts[name] for name in _NUMBERS),
    ]
    conditions = within(start, end, service)
    if earliest is not None and earliest < start:
        present = select(unit).select_from(schema.verdicts).where(*conditions).correlate(None)
        conditions = [unit.in_(present), *within(earliest, end, service)]
    query = select(*columns, unit.label("unit")).where(*conditions).order_by(unit, verdicts.observed)
    with database.read() as connection:
        held: list[Any] = []
        for rows in connection.execute(query.execution_options(yield_per=_ROWS_A_FRAME)).partitions():
            # One id may stand for everybody, as "anonymous" does. It is cut, or it would fill the memory.
            full = len(held) >= _MOST_ROWS_TOGETHER
            split = next((at for at, row in enumerate(rows) if held and (full or row[-1] != held[-1][-1])), None)
            if split is None:
                held += rows
                continue
            yield _frame(connection, [*held, *rows[:split]])
            held = list(rows[split:])
        yield _frame(connection, held)


def within(start: float, end: float, service: str | None) -> list[ColumnElement[bool]]:
    verdicts = schema.verdicts.c
    conditions = [verdicts.observed >= start, verdicts.observed < end, verdicts.traffic == "live"]
    return conditions if service is None else [*conditions, verdicts.service == service]


def _frame(connection: Connection, rows: Sequence[Any]) -> "pd.DataFrame":
    import numpy as np
    import pandas as pd

    names = (*_IDS, *_TEXTS, *_NUMBERS, "unit")
    values = dict(zip(names, zip(*rows, strict=True), strict=True)) if rows else dict.fromkeys(names, ())
    frame = pd.DataFrame(
        {name: pd.array([value and value.hex() for value in values[name]], dtype="str") for name in _IDS}
        | {name: pd.array(values[name], dtype="str") for name in _TEXTS}
        | {name: np.array(values[name], dtype=float) for name in _NUMBERS}
    ).rename(columns={"observed": "time"})
    frame["rating"] = np.nan
    said = schema.statements.c
    # A day's slack, for a statement from a clock that runs behind the turn's.
    if rows and connection.scalar(select(said.time).where(said.time >= min(values["observed"]) - _DAY).limit(1)):
        for some in chunks(range(len(rows)), _ROWS_A_FRAME):
            part = frame.iloc[some]
            about = said.trace_id.in_(set(part["id"].str[:32])) | said.conversation_id.in_(set(part["conversation_id"]))
            for kind, by_turn in stated_values(connection, about).items():
                if by_turn:
                    frame[kind] = frame["id"].map(by_turn).astype(float).fillna(frame[kind])
    return frame
