"""A rate over time, as a picture."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter
from numpy.typing import ArrayLike, NDArray

# Mid-tones, which read on both light and dark pages.
LINE, INK, ALARM = "#3987e5", "#7d8590", "#e5534b"


class Mark(NamedTuple):
    time: float
    text: str
    alarm: bool = False


def draw_rate(axes: Axes, series: pd.DataFrame, marks: Sequence[Mark] = (), *, money: bool = False) -> None:
    """Draw the columns `time` and `rate`, with `low`, `high` and `baseline` if they are there. NaN leaves a gap."""
    times = _dates(series["time"])
    if "low" in series:
        axes.fill_between(times, series["low"], series["high"], color=LINE, alpha=0.18, linewidth=0)
    axes.plot(times, series["rate"], color=LINE, linewidth=1.6, marker="o", markersize=3 if len(series) < 60 else 0)
    if "baseline" in series:
        axes.plot(times, series["baseline"], color=INK, linewidth=1.2, linestyle="--")
    for number, mark in enumerate(marks):
        colour, at = ALARM if mark.alarm else INK, float(_dates(mark.time))
        axes.axvline(at, color=colour, linewidth=1, linestyle="-" if mark.alarm else ":")
        on_left = len(times) > 0 and at > (times[0] + times[-1]) / 2
        axes.annotate(
            mark.text,
            (at, 0.03 + 0.08 * (number % 4)),
            xycoords=("data", "axes fraction"),
            xytext=(-4 if on_left else 4, 0),
            textcoords="offset points",
            horizontalalignment="right" if on_left else "left",
            color=colour,
            fontsize=8,
            parse_math=False,  # a version's name is the user's text
        )
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(StrMethodFormatter("${x:.3g}") if money else PercentFormatter(1))
    bottom, top = axes.get_ylim()
    axes.set_ylim(max(bottom, -0.02 * top), top if money else min(top, 1.005))
    axes.tick_params(colors=INK, labelsize=9, length=0)
    axes.grid(axis="y", color=INK, alpha=0.2, linewidth=0.6)
    axes.spines[:].set_visible(False)


def rate_svg(series: pd.DataFrame, *, money: bool, size: tuple[float, float]) -> str:
    figure = Figure(figsize=size)
    figure.subplots_adjust(left=0.65 / size[0], right=0.97, bottom=0.3 / size[1], top=0.96)
    draw_rate(figure.subplots(), series, money=money)
    return as_svg(figure)


def as_svg(figure: Figure) -> str:
    picture = io.StringIO()
    figure.savefig(picture, format="svg", transparent=True, metadata={"Date": None, "Creator": None})
    return picture.getvalue()


def _dates(seconds: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(date2num(np.asarray(seconds).astype("int64").astype("datetime64[s]")))  # type: ignore[no-untyped-call]
