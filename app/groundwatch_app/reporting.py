"""A period's rates, gathered once and shown in a terminal or as a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from rich.console import Console

from groundwatch_app.drift import ShownDrift, shown_drift
from groundwatch_app.labelled import corrected_rates
from groundwatch_app.terminal import plain, table
from groundwatch_core.pages import money, page_environment, percent, when
from groundwatch_core.settings import Settings
from groundwatch_core.store import Store
from groundwatch_core.times import format_time
from groundwatch_signals.catalogue import DIMENSIONS, MEASURES
from groundwatch_signals.rates import PERIODS, cut_rates, of_latest_scorer

_HOURLY_UP_TO = 4 * 86400
_GROUPS_ON_PAGE = 12
_PAGE_COLUMNS = ("groundedness", "grounded", "escalation", "correction", "dont_know", "false_claim", "cost")


@dataclass(frozen=True)
class Period:
    store: Store
    start: float
    end: float
    service: str | None

    def rates(self, *cuts: Sequence[str]) -> list[pd.DataFrame]:
        order = {name: at for at, name in enumerate(MEASURES)}
        tables = cut_rates(self.store.verdicts.frames(self.start, self.end, self.service), cuts)
        return [
            found.assign(order=found["signal"].map(order))
            .sort_values(["service", "order", *by, "last"])
            .drop(columns="order")
            for found, by in zip(tables, cuts, strict=True)
        ]

    def drift(self, settings: Settings) -> dict[str, ShownDrift]:
        """At the period's end, or where its turns end if that is sooner, as it is for an ingested log."""
        hours = self.hours()
        return shown_drift(self.store, settings, min(max(hours) + 3600, self.end), self.service) if hours else {}

    def hours(self) -> list[int]:
        """The start of each that has verdicts."""
        activity = self.store.verdicts.activity(self.start)
        return [hour for name, hour in activity if hour < self.end and self.service in (None, name)]

    @property
    def title(self) -> str:
        return f"{when(self.start)} to {when(self.end)}"

    def notes(self, rates: pd.DataFrame) -> list[str]:
        """What others say about the same answers: people, an LLM judge, outside scores."""
        span = (self.start, self.end, self.service)
        return [
            *(
                f"{service}: corrected by {found.labels:,} people's labels, {percent(found.rate)} of answers are fully "
                f"grounded ({percent(found.low)} to {percent(found.high)})."
                for service, found in corrected_rates(self.store, rates, self.start, self.end).items()
            ),
            *(
                f"LLM judge {judge}: {percent(good / judged)} of {judged:,} answers are fully grounded; "
                f"it agrees with the scorer on {percent(agreed / judged)}."
                for judge, judged, good, agreed in self.store.verdicts.judged(*span)
            ),
            *(
                f"{service}: the outside score {name} has {count:,} values"
                + (f", mean {mean:.3g}." if mean is not None else ".")
                for service, name, count, mean in self.store.statements.outside_scores(*span)
            ),
        ]


def shown(signal: str, value: float) -> str:
    return money(value) if signal == "cost" else percent(value)


def print_rates(console: Console, rates: pd.DataFrame, by: Sequence[str] = ()) -> None:
    for service, rows in rates.groupby("service"):
        # Scorers are never pooled, so a signal may have a row for each.
        several = rows.groupby("signal")["scorer"].nunique().max() > 1
        cuts = [*by, "scorer"] if several else list(by)
        cells = [
            [
                MEASURES[row["signal"]].title,
                *(_group_name(name, row[name]) for name in cuts),
                shown(row["signal"], row["rate"]),
                f"{shown(row['signal'], row['low'])} to {shown(row['signal'], row['high'])}",
                f"{row['trials']:,.0f} {MEASURES[row['signal']].unit}",
            ]
            for _, row in rows.iterrows()
        ]
        console.print(plain(service, "bold"))
        console.print(table(["Signal", *cuts, "Rate", "95% interval", "Of"], cells, numbers=3))
        if (rows["signal"] == "rating").any():
            console.print("Ratings are a weak signal: few users give one, and they are not typical.", style="dim")
        console.print()


def print_drift(console: Console, drift: dict[str, ShownDrift]) -> None:
    for service, found in sorted(drift.items()):
        console.print(plain(f"Question drift in {service}", "bold"))
        console.print(plain(found.summary))
        if found.topics:
            rows = [("\n".join(examples), topic.size, percent(topic.share)) for topic, examples in found.topics]
            topics = table(["Examples of each new topic", "Questions", "Share"], rows, numbers=2)
            topics.leading = 1
            console.print(topics)
        if found.more_topics:
            console.print(f"Smaller topics left out: {found.more_topics}.", style="dim")
        console.print()


def _group_name(cut: str, value: Any) -> str:
    if pd.isna(value):
        return "unknown"
    return format_time(value)[: 10 if cut == "day" else 16] if cut in PERIODS else str(value)


def page(period: Period, settings: Settings) -> str:
    from groundwatch_signals.charts import rate_svg

    hours = period.hours()
    step = "hour" if max(hours, default=0) - min(hours, default=0) <= _HOURLY_UP_TO else "day"
    whole, timed, *cuts = period.rates((), [step], *([name] for name in DIMENSIONS))
    services = []
    for service, rows in of_latest_scorer(whole).groupby("service"):
        keys = rows[["service", "signal", "scorer"]]
        cards = []
        for card in rows.to_dict("records"):
            points = timed.merge(keys[keys["signal"] == card["signal"]]).set_index(step)
            slots = range(int(points.index.min()), int(points.index.max()) + 1, PERIODS[step])
            series = points.reindex(slots).rename_axis("time").reset_index()
            cards.append(card | {"chart": rate_svg(series, money=card["signal"] == "cost", size=(4.4, 1.8))})
        groups = {name: _groups(cut.merge(keys), name) for name, cut in zip(DIMENSIONS, cuts, strict=True)}
        earlier = len(whole[whole["service"] == service]) > len(rows)
        services.append({"name": service, "cards": cards, "groups": groups, "earlier_scorer": earlier})
    template = page_environment("groundwatch_app").get_template("rates.html")
    return template.render(
        period=period,
        notes=period.notes(whole),
        services=services,
        drift=period.drift(settings),
        step=step,
        measures=MEASURES,
        columns=_PAGE_COLUMNS,
        shown=shown,
    )


def _groups(rates: pd.DataFrame, dimension: str) -> dict[str, Any]:
    """The largest groups, each with its rate for every signal."""
    rates = rates.assign(group=rates[dimension].fillna("unknown"))
    sizes = rates.groupby("group")["conversations"].max().sort_values(ascending=False)
    return {
        "rows": {
            name: rates[rates["group"] == name].set_index("signal").to_dict("index")
            for name in sizes.index[:_GROUPS_ON_PAGE]
        },
        "sizes": sizes.to_dict(),
    }
