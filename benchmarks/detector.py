"""Time to page and false pages of the detector, beside a constant threshold, on simulated traffic.

python -m benchmarks.detector --verdicts verdicts.jsonl

The verdicts are those that `python -m benchmarks.groundedness DATA_DIR --verdicts verdicts.jsonl` writes.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from groundwatch_alerts.detector import detect
from groundwatch_alerts.tally import Floats, tally
from groundwatch_core.settings.alerts import AlertSettings
from tests.support.traffic import DAY, HOUR, Flood, Traffic

BEFORE, AFTER = 0.91, 0.84
QUIET_DAYS, DAYS_AFTER = 45, 4  # of each stream with no fall, and with one
WINDOWS = (2, 4, 8, 12, 24, 48, 72)  # hours; the constant threshold gets whichever serves it best
SAMPLES = (0.05, 1.0)
SETTINGS = AlertSettings.model_construct()


@dataclass
class Case:
    name: str
    new_model: bool = False
    history: int = 7
    per_day: int = 2000
    traffic: dict[str, Any] = field(default_factory=dict)
    verdicts: pd.DataFrame | None = None
    at_hour: float | None = None  # of the fall; otherwise any time of day
    effort: float = 1

    def stream(self, seed: int, *, falls: bool) -> tuple[pd.DataFrame, float]:
        """The turns, and the time from which pages count."""
        traffic = Traffic(self.history + (DAYS_AFTER if falls else QUIET_DAYS), self.per_day, seed, **self.traffic)
        moment = self.history + (traffic.random.random() if self.at_hour is None else self.at_hour / 24)
        after = traffic.between(moment)
        truth = traffic.draw(np.where(after & falls, AFTER, BEFORE))
        # With no fall, a harmless model comes out every week.
        version = after if falls else (traffic.time - traffic.at(moment)) // (7 * DAY)
        columns = {
            "response_model": pd.Categorical(version * self.new_model).rename_categories(lambda n: f"m-{n:.0f}"),
            "language": pd.cut(traffic.each_conversation(), [0, 0.5, 0.8, 1], labels=["es", "pt", "en"]),
        }
        frame = traffic.frame(**columns, **self._judged(truth, traffic.random))
        return frame, traffic.at(moment if falls else self.history)

    def _judged(self, truth: Any, random: np.random.Generator) -> dict[str, Any]:
        """Each turn gets the scorer's verdict on a random answer that people gave the same label."""
        if self.verdicts is None:
            return {"grounded": truth}
        good, bad = (np.flatnonzero(self.verdicts["label"] == label) for label in (True, False))
        rows = np.where(truth, random.choice(good, len(truth)), random.choice(bad, len(truth)))
        return {name: self.verdicts[name].to_numpy(float)[rows] for name in self.verdicts.columns.drop("label")}


def moving_rates(frame: pd.DataFrame, start: float, sample: float) -> Floats:
    """The grounded share of sampled conversations over each of the WINDOWS, every quarter of an hour from `start`."""
    kept = frame[frame["conversation_id"] % round(1 / sample) == 0]
    stops = np.arange(start, frame["time"].max(), HOUR / 4) + HOUR / 4
    order = kept["time"].argsort().to_numpy()
    times, sums = kept["time"].to_numpy()[order], np.append(0, kept["grounded"].to_numpy(float)[order].cumsum())
    last, first = times.searchsorted(stops), times.searchsorted(stops - HOUR * np.array(WINDOWS)[:, None])
    # A careful user also asks for enough answers: half of what the window usually holds.
    enough = last - first > (last - first).mean(axis=1, keepdims=True) / 2
    return np.where(enough, (sums[last] - sums[first]) / np.maximum(last - first, 1), 1)


def constant_threshold(quiet: list[Floats], falling: list[Floats]) -> float:
    """The median hours to page, with the window and the threshold chosen in hindsight for one false page in 90 days."""
    medians = []
    for window, hours in enumerate(WINDOWS):
        size = 4 * max(hours, 24)  # all dips within this many steps are one page
        lows = np.concatenate([rates[window, : rates.shape[1] // size * size].reshape(-1, size) for rates in quiet])
        threshold = np.quantile(lows.min(axis=1), size / (4 * 24 * 90))
        below = [rates[window] < threshold for rates in falling]
        medians.append(np.median([(found.argmax() + 1) / 4 if found.any() else np.inf for found in below]))
    return float(min(medians))


def measure(case: Case, seed: int, falls: int, quiet: int) -> None:
    falls, quiet = max(round(falls * case.effort), 3), max(round(quiet * case.effort), 1)
    delays, suspects, false_pages = [], [], 0
    moving: dict[tuple[float, bool], list[Floats]] = {}
    for number in range(falls + quiet):
        frame, start = case.stream(seed + number, falls=number < falls)
        pages = [alert for alert in detect(tally(frame), SETTINGS, start=start) if alert.severity == "page"]
        if number < falls:
            delays.append((pages[0].time - start) / HOUR if pages else np.inf)
            suspects += [page.suspect and page.suspect.value for page in pages[:1]]
        else:
            false_pages += len(pages)
        for sample in SAMPLES:
            moving.setdefault((sample, number < falls), []).append(moving_rates(frame, start, sample))
    right = suspects.count("m-1" if case.new_model else None) / max(len(suspects), 1)
    peers = (constant_threshold(moving[sample, False], moving[sample, True]) for sample in SAMPLES)
    report(case.name, delays, false_pages, quiet, f"{right:.0%}", *(f"{hours:.1f}" for hours in peers))


def measure_flood(seed: int, falls: int, quiet: int) -> None:
    delays, false_pages = [], 0
    for number in range(falls):
        flood = Flood(7 + DAYS_AFTER, 2_000_000, seed + number)
        moment = 7 + flood.random.random()
        pages = detect(flood.tally(np.where(flood.between(moment), AFTER, BEFORE)), SETTINGS, start=flood.at(moment))
        delays.append((pages[0].time - flood.at(moment)) / HOUR if pages else np.inf)
    for number in range(quiet):
        flood = Flood(7 + QUIET_DAYS, 2_000_000, seed + falls + number)
        false_pages += len(detect(flood.tally(BEFORE), SETTINGS, start=flood.at(7)))
    report("no label, 2 million a day", delays, false_pages, quiet)


def report(name: str, delays: list[float], false_pages: int, quiet: int, *more: str) -> None:
    hours = " | ".join(f"{value:.1f}" for value in np.quantile(delays, (0.5, 0.9), method="nearest"))
    days = quiet * QUIET_DAYS
    rate = f"{false_pages / days * 90:.2f} ({false_pages} in {days:,} days)"
    print(f"| {name} | {len(delays)} | {hours} | {rate} | {' | '.join(more)} |", flush=True)


def time_backtest() -> None:
    traffic = Traffic(50, 20_000)
    frame = traffic.frame(
        grounded=traffic.draw(BEFORE),
        **{signal: traffic.draw(0.05) for signal in ("dont_know", "correction", "escalation")},
        language=np.where(traffic.each_conversation() < 0.6, "es", "pt"),
        response_model="m-1",
    ).astype({"conversation_id": str})
    frame["time"] = pd.to_datetime(frame["time"], unit="s", utc=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.jsonl")
        frame.sample(frac=1).to_json(path, orient="records", lines=True, date_format="iso")
        subprocess.run([sys.executable, "-m", "groundwatch_app", "backtest", path], check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"backtest: {len(frame):,} shuffled rows with four signals in {used.ru_utime + used.ru_stime:.1f} s of CPU")


def cases(verdicts: pd.DataFrame | None) -> list[Case]:
    found = [
        Case("model changes", new_model=True),
        Case("no label"),
        Case("no label, fall at 09:40", at_hour=9.67, effort=0.25),
        Case("no label, likeness 0.05", traffic={"likeness": 0.05}, effort=0.25),
        Case("no label, likeness 0.4", traffic={"likeness": 0.4, "likeness_kind": "mood"}, effort=0.25),
        Case("no label, smooth wobble", traffic={"wobble_shape": "smooth"}, effort=0.25),
        Case("model changes, wobble 2", new_model=True, traffic={"wobble": 0.02}, effort=0.25),
        Case("no label, wobble 2", traffic={"wobble": 0.02}, effort=0.25),
        Case("model changes, 200 a day", new_model=True, per_day=200, effort=0.25),
    ]
    if verdicts is not None:
        for name, new_model in (("model changes", True), ("no label", False)):
            found.append(Case(f"scorer, {name}", new_model, 5, 20_000, verdicts=verdicts, effort=0.2))
        bare = verdicts[["label", "grounded"]]
        found.append(Case("scorer without scores, model changes", True, 5, 20_000, verdicts=bare, effort=0.2))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--verdicts", type=Path)
    parser.add_argument("--sets", nargs="*", help="use only the verdicts on these sets")
    parser.add_argument("--only", default="", help="run the cases whose name starts with this")
    parser.add_argument("--falls", type=int, default=300, help="streams with a fall, for a main case")
    parser.add_argument("--quiet", type=int, default=100, help="streams without one")
    parser.add_argument("--seed", type=int, default=100_000)
    options = parser.parse_args()
    verdicts = None
    if options.verdicts:
        verdicts = pd.read_json(options.verdicts, lines=True).dropna(subset="grounded")
        verdicts = verdicts[verdicts["set"].isin(options.sets or verdicts["set"])]
        verdicts = verdicts[["label", "grounded", "groundedness", "grounded_score"]]
    print("| Case | Falls | Median h | 90th percentile | False pages in 90 days | Right cause | Constant, 5% | All |")
    for case in cases(verdicts):
        if case.name.startswith(options.only):
            measure(case, options.seed, options.falls, options.quiet)
    if not options.only:
        measure_flood(options.seed, options.falls // 5, options.quiet // 5)
        time_backtest()


if __name__ == "__main__":
    main()
