"""What the stages hand to each other. Times are Unix seconds; None always means unknown."""

from typing import Any, Literal

from msgspec import Struct

Outcome = Literal["ok", "rejected", "failed"]
EvidenceKind = Literal["document", "tool", "history", "prompt"]
Traffic = Literal["live", "eval", "redteam"]
GroundingState = Literal["judged", "no_answer", "no_claims", "no_evidence", "cut", "unscored", "off", "error"]


class Message(Struct, omit_defaults=True):
    role: Literal["user", "assistant"]
    text: str


class Evidence(Struct, omit_defaults=True):
    """A text that the model was given before it answered."""

    text: str
    kind: EvidenceKind = "document"
    id: str | None = None


class ToolCall(Struct, omit_defaults=True):
    name: str
    arguments: Any = None
    result: Any = None
    outcome: Outcome | None = None
    reason: str | None = None
    hands_over: bool = False


class Step(Struct, omit_defaults=True):
    """One bar of a turn's timeline. `start` counts seconds from the start of the turn."""

    kind: Literal["retrieval", "model", "tool"]
    name: str
    start: float = 0.0
    duration: float = 0.0
    outcome: Outcome | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class GuardDecision(Struct, omit_defaults=True):
    guard: str
    decision: Literal["allowed", "would_block", "blocked"]
    category: str | None = None
    channel: str | None = None


class Turn(Struct, kw_only=True, omit_defaults=True, tag="turn"):
    """A user's message, the work that followed, and the answer. Its text is raw until it is pseudonymised."""

    trace_id: str  # 32 hex digits
    span_id: str  # the anchor, 16 hex digits
    time: float  # when it began, by the application's clock
    arrival: float | None = None  # by the collector's clock; None for a turn read from a file
    duration: float | None = None
    anchored: bool = True  # False if its parent never arrived, so that it may be a fragment of another turn
    service: str = "unknown"
    traffic: Traffic = "live"
    dialect: str | None = None
    conversation_id: str | None = None
    user_id: str | None = None
    request_model: str | None = None
    response_model: str | None = None
    prompt_version: str | None = None
    retriever_version: str | None = None
    segment: str | None = None

    question: str | None = None
    answer: str | None = None
    history: list[Message] = []  # earlier messages, oldest first, without this turn's question
    # [] means that the model was given nothing. None means that we cannot see what it was given.
    evidence: list[Evidence] | None = None
    # How many documents were retrieved: 0 for an empty retrieval, None if there was none or we cannot tell.
    retrieved: int | None = None
    documents_hidden: bool = False  # it retrieved, but the trace marks no document's text as such
    tools: list[ToolCall] = []
    steps: list[Step] = []
    guards: list[GuardDecision] = []
    error: str | None = None
    cut: bool = False  # evidence was cut to fit a limit
    incomplete: bool = False  # the answer's stream was abandoned
    upstream_sample_rate: float | None = None

    input_tokens: int | None = None  # cached ones included
    output_tokens: int | None = None  # reasoning ones included
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    unpriced_tokens: int = 0
    cost_usd: float | None = None  # None if any call was unpriced

    # What the application stated, which beats what is inferred from text.
    stated_escalation: bool | None = None
    stated_correction: bool | None = None
    personal: list[str] = []  # names and other values that the application declared personal

    @property
    def id(self) -> str:
        return self.trace_id + self.span_id

    @property
    def conversation_key(self) -> str:
        """A turn with no conversation id is a conversation of its own."""
        return self.conversation_id or self.id

    @property
    def sources(self) -> list[str] | None:
        """The texts marked as retrieved."""
        if self.documents_hidden or self.evidence is None:
            return None
        return [item.text for item in self.evidence if item.kind == "document"]


class Statement(Struct, kw_only=True, omit_defaults=True, tag="statement"):
    """Something said about a turn or a conversation, perhaps long after it. The same `id` counts once."""

    id: str
    kind: Literal["rating", "correction", "escalation", "score"]
    time: float
    service: str = "unknown"
    turn_id: str | None = None  # a whole turn id, or a trace id alone
    conversation_id: str | None = None
    name: str | None = None  # of an outside score
    value: float | None = None  # a rating runs from 0 (bad) to 1; 0 denies a correction or an escalation
    label: str | None = None
    comment: str | None = None


class Claim(Struct, omit_defaults=True):
    """A place in the answer and its best passage, `turn.evidence[source].text[source_start:source_end]`."""

    start: int
    end: int
    supported: bool
    score: float
    source: int | None = None
    source_start: int | None = None
    source_end: int | None = None


class Grounding(Struct, omit_defaults=True):
    state: GroundingState
    claims: list[Claim] = []
    score: float | None = None  # 0 to 1, for ranking answers
    scorer: str | None = None  # a fingerprint of everything that could change a verdict

    @property
    def share(self) -> float | None:
        return sum(claim.supported for claim in self.claims) / len(self.claims) if self.state == "judged" else None

    @property
    def grounded(self) -> bool | None:
        return all(claim.supported for claim in self.claims) if self.state == "judged" else None


class Conduct(Struct, omit_defaults=True):
    """How the conversation went. None where a signal does not apply or cannot be told."""

    language: str | None = None
    dont_know: bool | None = None
    correction: bool | None = None
    escalation: bool | None = None
    false_claim: bool | None = None
    scorer: str | None = None


class Verdict(Struct, omit_defaults=True):
    """All that is measured on a turn. It holds offsets and scores, never text."""

    grounding: Grounding
    conduct: Conduct
    adversarial: bool | None = None


class Redaction(Struct, omit_defaults=True):
    """A pseudonymised turn, and how offsets into its raw texts move.

    An edit is (start, end, new length), with offsets in the raw text, in order.
    """

    turn: Turn
    answer_edits: list[tuple[int, int, int]] = []
    evidence_edits: list[list[tuple[int, int, int]]] = []


class Labelled(Struct, kw_only=True):
    """What identifies and labels a stored turn. Nothing in it is personal."""

    id: str
    trace_id: str
    time: float
    observed: float  # when it counts in rates: its time, clamped to its arrival
    duration: float | None
    service: str
    traffic: Traffic
    conversation_id: str
    user_id: str | None
    request_model: str | None
    response_model: str | None
    prompt_version: str | None
    retriever_version: str | None
    segment: str | None


class Header(Labelled, kw_only=True):
    """With what it takes to decide whether the turn may be stored."""

    anchored: bool
    # Its conversation and user under every secret that has been in use, to look for an erasure.
    aliases: list[str] = []
