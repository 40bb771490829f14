"""What the detector looks for, and the unit of time that it works in."""

from typing import Literal, NamedTuple

from groundwatch_signals.catalogue import DIMENSIONS

Direction = Literal["up", "down"]
Severity = Literal["page", "ticket"]

BUCKET_SECONDS = 300
HOUR = 3600 // BUCKET_SECONDS
DAY = 24 * HOUR
HISTORY = 28 * DAY

AUDIENCES = ("language", "segment")
VERSIONS = tuple(dimension for dimension in DIMENSIONS if dimension not in AUDIENCES)


class Watch(NamedTuple):
    name: str  # of its Prometheus alert and its runbook
    signal: str
    direction: Direction
    severity: Severity
    budget: float  # its share of the false-page budget; each kind of ticket has a budget of its own

    @property
    def sign(self) -> int:
        """Which way the counted events move. For groundedness they are the answers that are not grounded."""
        return 1 if self.direction == "up" or self.signal == "groundedness" else -1


WATCHES = (
    Watch("GroundednessDown", "groundedness", "down", "page", 0.95),
    Watch("FalseClaimsUp", "false_claim", "up", "page", 0.05),
    Watch("EscalationUp", "escalation", "up", "ticket", 0.3),
    Watch("CorrectionUp", "correction", "up", "ticket", 0.3),
    Watch("DontKnowUp", "dont_know", "up", "ticket", 0.3),
    Watch("DontKnowDown", "dont_know", "down", "ticket", 0.3),
    Watch("BlockedActionsUp", "blocked", "up", "ticket", 0.3),
    Watch("AdversarialAttemptsUp", "adversarial", "up", "ticket", 0.3),
)
SIGNALS = tuple(dict.fromkeys(watch.signal for watch in WATCHES))


def bucket_of(time: float) -> int:
    return int(time // BUCKET_SECONDS)


def time_of(bucket: int) -> float:
    return float(bucket * BUCKET_SECONDS)


def rate_of(signal: str) -> str:
    """The detector watches groundedness as the share of answers that are fully grounded."""
    return "grounded" if signal == "groundedness" else signal


def shown_rate(signal: str, event_rate: float) -> float:
    """Turn a rate of counted events into the rate that people read, or back."""
    return float(1 - event_rate if signal == "groundedness" else event_rate)
