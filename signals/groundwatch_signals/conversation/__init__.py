"""Escalation, correction, "don't know" and false claims, read from a turn's text and tool calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeGuard

from groundwatch_core.records import Conduct, Turn
from groundwatch_core.settings import Settings
from groundwatch_signals.conversation.answers import Answer
from groundwatch_signals.conversation.concepts import CONCEPTS
from groundwatch_signals.conversation.false_claims import claims_falsely
from groundwatch_signals.conversation.language import language_of
from groundwatch_signals.conversation.overrides import Overrides
from groundwatch_signals.conversation.questions import Question
from groundwatch_signals.conversation.second_stage import SecondStage
from groundwatch_signals.embeddings import TABLE
from groundwatch_signals.embeddings.encoder import full_encoder
from groundwatch_signals.fingerprints import fingerprint

_RULES_VERSION = 1  # raise it when a change of code alters verdicts
_AT_ONCE = 128


class ConversationSignals:
    """Each turn is judged alone, so its verdict is the same in any batch. Making one may load the full encoder."""

    def __init__(self, settings: Settings) -> None:
        self._overrides = Overrides(settings)
        encoder = full_encoder(settings)
        self._second_stage = SecondStage(encoder) if encoder else None
        files = (TABLE, *sorted(Path(__file__).parent.glob("*.npz")), CONCEPTS)
        self.fingerprint = fingerprint(f"{_RULES_VERSION}{bool(encoder)}{self._overrides.content}", files)

    def score(self, turns: Sequence[Turn]) -> list[Conduct]:
        return [conduct for at in range(0, len(turns), _AT_ONCE) for conduct in self._judge(turns[at : at + _AT_ONCE])]

    def _judge(self, turns: Sequence[Turn]) -> list[Conduct]:
        """One step at a time over many turns, so that each step's tables stay in the processor's cache."""
        conducts = [Conduct(language_of(turn), scorer=self.fingerprint) for turn in turns]
        questions = [
            Question(turn.question, turn.history, self._second_stage) if _said(turn.question) else None
            for turn in turns
        ]
        for turn, question, conduct in zip(turns, questions, conducts, strict=True):
            if question:
                self._judge_question(turn.question or "", question, conduct)
        answers = [Answer(turn.answer, self._second_stage) if _said(turn.answer) else None for turn in turns]
        for turn, answer, conduct in zip(turns, answers, conducts, strict=True):
            if answer:
                self._judge_answer(turn, answer, conduct)
            handed_over = any(call.hands_over for call in turn.tools)
            conduct.escalation = _first(turn.stated_escalation, handed_over or conduct.escalation)
            conduct.correction = _first(turn.stated_correction, conduct.correction)
        return conducts

    def _judge_question(self, text: str, question: Question, conduct: Conduct) -> None:
        conduct.escalation = _first(self._overrides.decide("escalation", text), question.wants_a_person())
        if question.follows_an_answer:
            conduct.correction = _first(self._overrides.decide("correction", text), question.corrects())

    def _judge_answer(self, turn: Turn, answer: Answer, conduct: Conduct) -> None:
        own, text = self._overrides.decide, turn.answer or ""
        conduct.escalation = conduct.escalation or _first(own("handover", text), answer.hands_over())
        conduct.dont_know = _first(own("dont_know", text), answer.lacks_the_answer())
        conduct.false_claim = claims_falsely(turn, answer, own("done", text))


def _said(text: str | None) -> TypeGuard[str]:
    return bool(text and not text.isspace())


def _first(stated: bool | None, inferred: bool | None) -> bool | None:
    return inferred if stated is None else stated
