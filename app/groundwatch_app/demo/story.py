"""The demo: send the traffic to a real service, then show what the service made of it."""

import time
from collections.abc import Callable
from typing import NoReturn

from rich.console import Console
from rich.padding import Padding
from rich.panel import Panel
from tqdm import tqdm

import groundwatch as gw
from groundwatch_alerts.alert import Alert
from groundwatch_alerts.history import find_alerts
from groundwatch_alerts.job import AlertsJob
from groundwatch_app.demo.model import AFTER, ALIAS, BEFORE
from groundwatch_app.demo.traffic import DAY, DAYS, HOUR, HOURS_AFTER_CHANGE, Clock, conversations, replay
from groundwatch_app.reporting import Period
from groundwatch_app.service.wiring import Service
from groundwatch_app.terminal import plain, table
from groundwatch_core.errors import UnavailableError
from groundwatch_core.pages import percent, when
from groundwatch_core.store import Store, schema
from groundwatch_core.store.stored import StoredTurn
from groundwatch_core.stream.rules import GROUPS
from groundwatch_signals.catalogue import SIGNALS

SERVICE = "shop-assistant"
_RATES = ("groundedness", "grounded", "escalation", "correction", "dont_know")
_FLUSH_EVERY = 200  # conversations; the replay is faster than the SDK's queue is meant for
# In the order that data flows, so that none slips past between two looks.
_READERS = [(topic, group) for topic, groups in GROUPS.items() for group in groups]


class InterruptedStoryError(Exception):
    """The service is stopping."""


class Story:
    def __init__(self, service: Service, console: Console, wait: Callable[[float], bool]) -> None:
        """`wait` sleeps, and says whether to stop."""
        self._service = service
        self._console = console
        self._wait = wait
        self._end = time.time()
        self._change = self._end - HOURS_AFTER_CHANGE * HOUR

    def tell(self, seed: int, *, model_changes: bool) -> list[Alert]:
        console, store = self._console, self._service.store
        change = f"At {when(self._change)}, the alias {ALIAS} moves from {BEFORE} to {AFTER}, which adds general "
        change += "knowledge that the shop's pages do not hold. Groundwatch is not told."
        console.print(f"All traffic here is simulated: {DAYS} days of an invented shop's assistant.", style="bold")
        console.print("It goes through the real SDK, collector, pseudonymiser, scorer and detector.")
        console.print(change if model_changes else "The model stays the same throughout.", end="\n\n")
        self._send(seed, self._change if model_changes else None)
        self._show_rates(store)
        self._show_conversation(store)
        AlertsJob(store, self._service.settings).tick(time.time())
        alerts = find_alerts(store)
        for alert in alerts:
            title = f"{alert.severity.upper()} {alert.name}, raised at {when(alert.time)}"
            console.print(
                Panel(plain(alert.summary), title=plain(title, "bold"), title_align="left", border_style="red")
            )
        if not alerts:
            console.print("No alert was raised.", style="bold")
        return alerts

    def _send(self, seed: int, change_at: float | None) -> None:
        service, clock = self._service, Clock()
        assert service.collector
        gw.init(SERVICE, endpoint=service.collector.url, clock=clock)
        total = sum(len(conversation.messages) for conversation in conversations(self._end, seed))
        with tqdm(total=total, desc="Scoring", unit=" answers", mininterval=1, leave=False, smoothing=0) as progress:
            try:
                for number, _ in enumerate(replay(clock, self._end, seed, change_at=change_at), 1):
                    if number % _FLUSH_EVERY == 0:
                        self._flush()
                        self._follow(progress, 0)
                self._flush()
            finally:
                gw.shutdown()
            while any(service.stream.backlog(*reader) for reader in _READERS):
                self._follow(progress, 0.2)

    def _flush(self) -> None:
        if not gw.flush(120):
            raise UnavailableError("the collector did not take the demo's traffic; its log above says why")

    def _follow(self, progress: "tqdm[NoReturn]", seconds: float) -> None:
        if self._wait(seconds):
            raise InterruptedStoryError
        verdicts = self._service.store.totals.read()["verdicts"]
        progress.update(int(sum(count for key, count in verdicts.items() if key[1] == "groundedness")) - progress.n)

    def _show_rates(self, store: Store) -> None:
        periods = ((self._end - DAYS * DAY, self._change), (self._change, self._end))
        rates = [Period(store, *span, SERVICE).rates(())[0].set_index("signal")["rate"] for span in periods]
        rows = [
            [f"{SIGNALS[name].title} (of {SIGNALS[name].unit})", *(percent(found.get(name)) for found in rates)]
            for name in _RATES
        ]
        self._console.print(
            table(["Measured on every turn", "Before", f"Last {HOURS_AFTER_CHANGE} hours"], rows, numbers=2)
        )
        self._console.print()

    def _show_conversation(self, store: Store) -> None:
        def interest(turn: StoredTurn) -> tuple[int, ...]:
            pseudonyms = (turn.question or "").count("<")
            return pseudonyms > 0, turn.grounded is False, pseudonyms

        kept = store.turns.find(schema.turns.c.sampled, service=SERVICE, order="newest", only_text=True)
        if (best := max(kept, key=interest, default=None)) is None:
            return
        store.audit.record("read conversation", conversation=best.conversation_id)
        share = percent(self._service.settings.sample_rate, 0)
        self._console.print(f"One of the {share} of conversations that are kept, as it is stored:", style="bold")
        for turn in store.turns.conversation(best.conversation_id):
            answer = turn.answer or ""
            lines = [plain(f"customer:  {turn.question}"), plain(f"assistant: {answer}")]
            unsupported = (claim for claim in turn.claims or () if not claim.supported)
            lines += [plain(f"  not in the sources: {answer[claim.start : claim.end]}", "red") for claim in unsupported]
            for line in lines:
                self._console.print(Padding.indent(line, 2))
        self._console.print()
