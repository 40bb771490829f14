"""A picture of a backtest: each rate, its baseline and its alerts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from groundwatch_alerts.alert import Alert
from groundwatch_alerts.detector import as_of, baselines, end_of, key_of
from groundwatch_alerts.normal import dispersion
from groundwatch_alerts.tally import EVENTS, EVERYONE, TRIALS, Key, Tally
from groundwatch_alerts.watches import DAY, HISTORY, HOUR, SIGNALS, bucket_of, rate_of, shown_rate, time_of
from groundwatch_core.errors import InputError
from groundwatch_core.times import format_time
from groundwatch_signals import catalogue
from groundwatch_signals.charts import ALARM, Mark, draw_rate
from groundwatch_signals.intervals import wilson

MAX_PANELS = 12
_POINTS = 240
_TRIALS_A_POINT = 400


def plot(counts: Tally, alerts: Sequence[Alert], path: Path) -> None:
    """A panel for each service and signal, those with alerts first."""
    alerted = {key_of(alert) for alert in alerts}
    keys = sorted(counts, key=lambda key: (key not in alerted, key.service, SIGNALS.index(key.signal)))[:MAX_PANELS]
    figure = Figure(figsize=(11, 0.4 + 2.8 * len(keys)), layout="constrained")
    first = time_of(min(int(counts[key][EVERYONE].buckets[0]) for key in keys))
    period = f"{format_time(first)[:10]} to {format_time(end_of(counts) - 1)[:10]}, UTC."
    figure.supxlabel(f"{period} Blue: the rate and its 95% interval. Dashed: baseline. Red: alert.", fontsize=9)
    for key, axes in zip(keys, figure.subplots(len(keys), squeeze=False, sharex=True)[:, 0], strict=True):
        own = [alert for alert in alerts if key_of(alert) == key]
        series = _series(key, counts, own)
        draw_rate(axes, series, [Mark(alert.time, _caption(alert), alarm=True) for alert in own])
        for alert in own:
            span = pd.to_datetime([alert.time, alert.ended or max(series["time"].max(), alert.time)], unit="s")
            axes.axvspan(*span, color=ALARM, alpha=0.08, linewidth=0)
        title = catalogue.SIGNALS[rate_of(key.signal)].title
        axes.set_title(f"{key.service}: {title}", loc="left", fontsize=11, parse_math=False)
        axes.tick_params(labelbottom=True)
    try:
        figure.savefig(path, dpi=120)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None


def _series(key: Key, counts: Tally, alerts: Sequence[Alert]) -> pd.DataFrame:
    buckets, values = counts[key][EVERYONE]
    length = int(buckets[-1] - buckets[0]) + 1
    wanted = max(length / _POINTS, min(length * _TRIALS_A_POINT / values[TRIALS].sum(), length / 60))
    step = next((step for step in (1, 3, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR) if step >= wanted), 0)
    step = step or DAY * int(np.ceil(wanted / DAY))
    points = buckets // step - buckets[0] // step
    trials, events = (np.bincount(points, values[row]) for row in (TRIALS, EVENTS))
    trials[trials == 0] = np.nan
    rate = np.array([shown_rate(key.signal, share) for share in np.minimum(events / trials, 1)])
    whole_days = counts[key][EVERYONE].dense(buckets[-1] // DAY * DAY - HISTORY, buckets[-1] // DAY * DAY + DAY)
    low, high = wilson(rate, trials / max(dispersion(whole_days[TRIALS], whole_days[EVENTS]), 1))
    times = [time_of(bucket) + time_of(step) / 2 for bucket in (np.arange(len(rate)) + buckets[0] // step) * step]
    baseline = [_baseline(key, counts, alerts, time) for time in times]
    return pd.DataFrame({"time": times, "rate": rate, "low": low, "high": high, "baseline": baseline})


def _baseline(key: Key, counts: Tally, alerts: Sequence[Alert], time: float) -> float:
    (baseline,) = baselines({key: counts[key]}, time, as_of(alerts, bucket_of(time)), ())
    return np.nan if baseline.rate is None or baseline.state == "learning" else baseline.rate


def _caption(alert: Alert) -> str:
    cause = alert.suspect.value if alert.suspect else "traffic mix" if alert.mix else "no suspect"
    return f"{alert.severity}: {cause}"
