"""A turn as the store keeps it."""

from typing import Any, Literal

from msgspec import Struct

from groundwatch_core.records import Claim, Evidence, EvidenceKind, GuardDecision, Labelled, Outcome, Step, ToolCall

Edits = list[tuple[int, int, int]]
# Why a stored turn has text or has none.
TextState = Literal["kept", "not_sampled", "expired", "dropped"]


class Outline(Struct, array_like=True, omit_defaults=True):
    """A turn's shape without its text. It is stored by position, so new fields go last, with a default."""

    steps: list[tuple[Any, ...]]
    tools: list[tuple[str, Outcome | None, bool]]
    dialect: str | None
    has_question: bool
    has_answer: bool
    has_conversation_id: bool
    evidence_kinds: list[EvidenceKind] | None
    retrieved: int | None
    documents_hidden: bool = False
    failed: bool = False
    cut: bool = False
    incomplete: bool = False
    text_dropped: bool = False
    unpriced_tokens: int = 0
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    upstream_sample_rate: float | None = None
    guards: list[GuardDecision] = []


class Context(Struct, omit_defaults=True):
    """The text of a sampled turn, beside its question and answer."""

    evidence: list[Evidence] | None = None
    tools: list[ToolCall] = []
    error: str | None = None
    answer_edits: Edits = []
    evidence_edits: list[Edits] = []


class StoredTurn(Labelled, kw_only=True):
    """A turn with its verdict and, if asked for and kept, its pseudonymised text."""

    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    sampled: bool
    outline: Outline
    steps: list[Step]
    tools: list[ToolCall]

    text_state: TextState
    question: str | None = None
    answer: str | None = None
    evidence: list[Evidence] | None = None
    error: str | None = None

    # All None until the turn has been scored. Offsets are into the stored texts, where there are any.
    language: str | None
    scorer: str | None
    conduct_scorer: str | None
    grounding_state: str | None
    claims: list[Claim] | None
    groundedness: float | None
    grounded: bool | None
    grounded_score: float | None
    dont_know: bool | None
    correction: bool | None
    escalation: bool | None
    false_claim: bool | None
    adversarial: bool | None
    blocked: bool | None
    rating: float | None = None

    @property
    def sources(self) -> list[str] | None:
        if self.evidence is None or self.outline.documents_hidden:
            return None
        return [item.text for item in self.evidence if item.kind == "document"]


def moved(offset: int, edits: Edits, *, is_end: bool) -> int:
    """Where an offset in a raw text falls in the pseudonymised one. A place never splits a pseudonym."""
    shift = 0
    for start, end, length in edits:
        if offset <= start:
            break
        if offset < end:
            return start + shift + (length if is_end else 0)
        shift += length - (end - start)
    return offset + shift
