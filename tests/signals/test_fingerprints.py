"""A fingerprint covers weights by itself, but code only through a `_RULES_VERSION` that must be raised by hand.

If one of these fails under an unchanged fingerprint, verdicts have changed: raise that version, then pin the new pair.
"""

import json
from pathlib import Path

import pytest

from benchmarks.groundedness import support_rows
from benchmarks.groundedness_data import as_turn
from groundwatch_core.settings import Settings
from groundwatch_signals.conversation import ConversationSignals
from groundwatch_signals.groundedness import GroundednessScorer
from tests.support.chats import turns_from_messages

CHATS = Path(__file__).parents[2] / "training/conversation/held_out.jsonl"


def test_groundedness_verdicts_change_only_with_their_fingerprint():
    scorer = GroundednessScorer(Settings(groundedness="fast"))
    groundings = scorer.score([as_turn(row) for name in ("support", "support_hard") for row in support_rows(name)])
    scores = [claim.score for grounding in groundings for claim in grounding.claims]
    assert (scorer.fingerprint, len(scores), sum(scores)) == ("fast-c4a5d81d0dac", 279, pytest.approx(144.15, abs=0.05))


def test_conversation_verdicts_change_only_with_their_fingerprint():
    signals = ConversationSignals(Settings(groundedness="off"))
    chats = [json.loads(line)["messages"] for line in CHATS.read_text("utf-8").splitlines()]
    conducts = signals.score([turn for messages in chats for turn in turns_from_messages(messages)])
    names = ("dont_know", "correction", "escalation", "false_claim")
    flagged = [sum(bool(getattr(conduct, name)) for conduct in conducts) for name in names]
    assert (signals.fingerprint, flagged) == ("0e8bd0aa033b", [17, 36, 21, 23])
