"""Charts. Each is a request of its own, so that a page never waits for the drawing."""

import threading
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Literal

import pandas as pd
from fastapi import HTTPException, Query, Response

from groundwatch_alerts.history import find_alerts
from groundwatch_alerts.watches import rate_of
from groundwatch_app.console.routing import Routes, Word
from groundwatch_app.console.trends import Trend
from groundwatch_app.console.visit import Viewer
from groundwatch_signals.catalogue import MEASURES

if TYPE_CHECKING:
    from groundwatch_signals.charts import Mark

routes = Routes()
Size = Literal["small", "medium", "wide"]
Seconds = Annotated[int, Query(ge=0, le=10**10)]
_INCHES = {"small": (4.2, 1.55), "medium": (6.4, 2.1), "wide": (12.6, 2.7)}
_POINTS = {"small": 32, "medium": 64, "wide": 72}
_MARKS, _MARK_CHARS = 6, 24
_drawing = threading.Lock()  # matplotlib is not safe in several threads


@cache
def prepare_drawing() -> None:
    """Load matplotlib while a person signs in. A service that nobody looks at never does."""
    threading.Thread(target=import_module, args=("groundwatch_signals.charts",), daemon=True).start()


@routes.router.get("/charts/{signal}.svg", include_in_schema=False)
def chart(
    visit: Viewer,
    signal: str,
    service: Word,
    start: Seconds,
    end: Seconds,
    size: Size = "small",
    baseline: Annotated[float | None, Query(ge=0, le=1)] = None,
) -> Response:
    from groundwatch_signals.charts import Mark

    if signal not in MEASURES:
        raise HTTPException(404, "There is no such signal.")
    trend = Trend(visit.store, service, start, end)
    series, step = trend.series(signal, _POINTS[size])
    named = size != "small"
    marks = [Mark(each.time, each.value[:_MARK_CHARS] * named) for each in trend.version_changes()[-_MARKS:]]
    for alert in find_alerts(visit.store, service=service, since=start)[:_MARKS]:
        if rate_of(alert.signal) == signal and start <= alert.time < end and alert.ending != "withdrawn":
            marks.append(Mark(alert.time, alert.severity * named, alarm=True))
    with _drawing:
        picture = _draw(series, step, marks, baseline, _INCHES[size], money=signal == "cost")
    # A picture is styled from within. Opened by itself, it still can run nothing.
    headers = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}
    # It holds no conversation text, and each view of a page asks for it under a new address.
    return Response(picture, 200, headers | {"Cache-Control": "private, max-age=600"}, "image/svg+xml")


def _draw(
    series: pd.DataFrame,
    step: int,
    marks: "list[Mark]",
    baseline: float | None,
    inches: tuple[float, float],
    *,
    money: bool,
) -> str:
    from matplotlib.dates import AutoDateLocator
    from matplotlib.figure import Figure

    from groundwatch_signals.charts import INK, LINE, as_svg, draw_rate

    figure = Figure(figsize=inches)
    figure.subplots_adjust(left=0.62 / inches[0], right=1 - 0.26 / inches[0], bottom=0.28 / inches[1], top=0.96)
    if series.empty:
        figure.text(0.5, 0.5, "No data in this period", color=INK, horizontalalignment="center")
    else:
        axes, points = figure.subplots(), series.assign(time=series["time"] + step / 2)
        # A point between two gaps has neither line nor band, so it gets a dot and a bar.
        alone = points[points["rate"].notna() & points["rate"].shift(1).isna() & points["rate"].shift(-1).isna()]
        days = alone["time"] / 86400
        axes.vlines(days, alone["low"], alone["high"], color=LINE, alpha=0.25, linewidth=4)
        axes.plot(days, alone["rate"], "o", color=LINE, markersize=3)
        if baseline is not None:
            axes.axhline(baseline, color=INK, linewidth=1, linestyle="--")
        axes.set_xlim(series["time"].iloc[0] / 86400, (series["time"].iloc[-1] + step) / 86400)
        draw_rate(axes, points, marks, money=money)
        if not money:
            axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
        axes.xaxis.set_major_locator(AutoDateLocator(minticks=2, maxticks=round(inches[0]) + 2))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(_tick)
    return as_svg(figure)


def _tick(days: float, _: float) -> str:
    at = datetime.fromtimestamp(round(days * 86400), UTC)
    return f"{at:%H:%M}" if at.hour or at.minute else f"{at.day} {at:%b}"
