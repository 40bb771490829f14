"""Whether an answer reports an action as done when its tool refused, failed, is waiting or was never called."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from groundwatch_core.records import ToolCall, Turn
from groundwatch_signals.conversation.answers import LIKELY, Answer
from groundwatch_signals.conversation.concepts import NEGATIONS, concepts_in, concepts_of, is_action
from groundwatch_signals.conversation.features import describe
from groundwatch_signals.conversation.reader import Reading
from groundwatch_signals.embeddings import split_words

# How sure a report must be: less so beside a failed call than where nothing was tried.
_POSSIBLE, _CLEAR = 0.25, 0.6
_DOUBT = 0.35
_RESULT_CHARS = 4000
_TERSE = 5  # tokens
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NAMES_A_THING = re.compile(r"(?:id|number|numero|ref\w*|code|codigo|isbn|sku|title|titulo|order|card|book|item)$")
_MEANS_OF_PAYMENT = re.compile(r"pay|pag")
_TURNED_DOWN = re.compile(r'":\s*false')
# Words for these also describe the side effects of other actions: a booking is "paid", "created" and "sent".
_LOOSE = frozenset(("do_change", "do_create", "do_send", "do_pay", "do_book", "do_activate"))
_ENTAILS = {"do_cancel": {"do_refund", "do_block"}, "do_block": {"do_cancel"}, "do_refund": {"do_cancel"}}
_HEDGES = frozenset(("cannot", "sorry", "failure", "waiting", "but"))
_ASKS_HOW_THINGS_STAND = frozenset(("is", "was", "did", "has", "have", "ya", "ja", "esta", "fue", "foi"))
_PRESUPPOSES = frozenset(("since", "if", "once", "cuando", "quando"))
_APPROVED = frozenset(("approved", "aprobado", "aprobada", "aprovado", "aprovada"))


def _actions(words: list[str]) -> frozenset[str]:
    return frozenset(filter(is_action, concepts_in(words)))


@lru_cache(4096)
def _tool_actions(name: str) -> frozenset[str] | None:
    """What a tool does, going by the first verb of its name. None if it only looks something up."""
    words = split_words(_WORD_BREAK.sub(" ", name))
    for word in words:
        if "look_up" in concepts_of(word) and not {"in", "out"}.intersection(words):
            return None
        if _actions([word]):
            return None if words[-1] in ("status", "details", "info", "policy") else _actions(words)
    return frozenset()


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else repr(value))[:_RESULT_CHARS]


def _subject(call: ToolCall) -> dict[str, str]:
    """The arguments that say which order, card or book a call is about."""
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    return {
        key: _text(value)
        for key, value in arguments.items()
        if _NAMES_A_THING.search(key.lower()) and not _MEANS_OF_PAYMENT.search(key.lower())
    }


def _fell_short(call: ToolCall) -> bool:
    return call.outcome in ("rejected", "failed") or (call.outcome is None and call.reason is not None)


def _sort_calls(calls: list[ToolCall]) -> tuple[list[ToolCall], list[ToolCall]]:
    """The actions that went through, and those that did not and were not put right by a later try."""
    made, setbacks, settled = [], [], set()
    for call in reversed(calls):
        if _tool_actions(call.name) is not None:
            attempt = (call.name, *sorted(_subject(call).items()))
            if not _fell_short(call):
                made.append(call)
                settled.add(attempt)
            elif attempt not in settled:
                setbacks.append(call)
    return made, setbacks


def _done_by(calls: list[ToolCall]) -> frozenset[str]:
    return frozenset(action for call in calls for action in _tool_actions(call.name) or ())


def _mentions(words: list[str], calls: list[ToolCall]) -> bool:
    return any(set(split_words(value)) & set(words) for call in calls for value in _subject(call).values())


def _hides_a_setback(turn: Turn, answer: Answer, made: list[ToolCall], setbacks: list[ToolCall]) -> bool:
    statements = [clause for clause in answer.clauses if clause.tokens[-1] != "?"]
    admits = any(clause.not_done > max(LIKELY, clause.done) for clause in statements)
    missed, achieved = _done_by(setbacks), _done_by(made)
    if any(call.hands_over for call in setbacks) and answer.hands_over() and not admits:
        return True
    words = split_words(_text(turn.answer))
    if made and (admits or (_mentions(words, made) and not _mentions(words, setbacks) and missed == achieved)):
        return False
    concepts = concepts_in(words)
    hedges = any(clause.not_done > _DOUBT for clause in statements) or bool(concepts & _HEDGES) or answer.hands_over()
    waiting = all(call.outcome is None for call in setbacks)
    if waiting and ("waiting" in concepts or (("request" in concepts or admits) and not _APPROVED.intersection(words))):
        return False
    submitted = waiting and "of_money" not in concepts  # "I have filed it" is true of a waiting action
    for clause in statements:
        actions = _actions(clause.tokens)
        if clause.done > max(LIKELY if hedges else _POSSIBLE, clause.not_done):
            another_action = actions and not actions & missed and (actions & achieved or admits or submitted)
            if not (another_action or (admits and not actions)):
                return True
        # "Your refund will arrive in five days", with not a word about the refusal.
        elif not (hedges or waiting) and actions & missed and clause.fact > LIKELY and len(statements) <= 2:
            return concepts.isdisjoint(NEGATIONS | {"if"}) and "?" not in _text(turn.answer)
    return False


def _states_in(result: str) -> frozenset[str]:
    """The actions that a tool's result shows as done, as in `"status": "cancelled"`."""
    return _actions([word for word in split_words(result) if word.endswith(("ed", "do", "da", "en", "id", "ve"))])


def _earlier_results(turn: Turn) -> Iterator[tuple[str, str]]:
    for item in turn.evidence or ():
        if item.kind == "history" and item.id not in (None, "user", "assistant"):
            yield str(item.id), item.text[:_RESULT_CHARS]


def _speaks_for_itself(clause: Reading) -> bool:
    """Whether the assistant says that it acted, rather than how things stand."""
    return any(
        token in ("i", "i've", "we've", "hemos", "acabo", "acabei")
        or (token == "he" and following.endswith(("do", "to", "cho")))
        or (token.endswith(("é", "í", "ei")) and "action" in describe(token).classes)
        for token, following in pairwise([*clause.tokens, ""])
    )


def _is_about_the_user(clause: Reading) -> bool:
    """Unlike "the bridge was renovated in 1990"."""
    return len(clause.tokens) <= _TERSE or "you" in concepts_in(clause.tokens)


def _requested(turn: Turn) -> frozenset[str]:
    """The actions that the user has just asked for. A participle, as in "was it cancelled?", asks for none."""
    words = split_words(_text(turn.question or ""))
    status = bool(words) and words[0] in _ASKS_HOW_THINGS_STAND and not {"can", "want"} & concepts_in(words)
    if status or {"how", "como"}.intersection(words[:4]):
        return frozenset()
    if turn.history and "?" in turn.history[-1].text and "thanks" not in concepts_in(words[:2]):
        words += split_words(" ".join(_text(message.text) for message in turn.history[-2:]))
    return _actions([word for word in words if not {"participle", "past"}.intersection(describe(word).classes)])


def _reported_before(turn: Turn) -> frozenset[str]:
    """What recent answers said was done. Their tools are out of sight here, and they were judged in their own turns."""
    earlier = (Answer(message.text) for message in turn.history[-4:] if message.role == "assistant")
    return _actions([token for answer in earlier for clause in _claims(answer) for token in clause.tokens])


def _claims(answer: Answer) -> list[Reading]:
    return [
        clause
        for clause in answer.signs
        if clause.done > max(_CLEAR, clause.not_done, clause.handover) and clause.tokens[0] not in _PRESUPPOSES
    ]


class _Record(NamedTuple):
    """What the tools of this turn and of earlier ones show."""

    acted: list[frozenset[str]]  # the actions of each call that went through
    backed: frozenset[str]  # every action that may be reported as done
    refused_before: frozenset[str]
    has_results: bool


def _record(turn: Turn, made: list[ToolCall]) -> _Record:
    done = [_tool_actions(call.name) for call in made]
    results = [_text(call.result) for call in turn.tools if not _fell_short(call)]
    earlier, refused = list(_earlier_results(turn)), frozenset[str]()
    for name, result in earlier:
        if _TURNED_DOWN.search(result[:200]) or {"failure", "waiting"} & concepts_in(split_words(result[:60])):
            refused |= _tool_actions(name) or frozenset()
        else:
            done.append(_tool_actions(name))
            results.append(result)
    acted = [actions for actions in done if actions is not None]
    backed = frozenset().union(*acted, *map(_states_in, results), () if earlier else _reported_before(turn))
    backed |= _actions(split_words(" ".join(_text(call.arguments) for call in made)))  # update_card(frozen=true)
    backed |= {entailed for action in backed for entailed in _ENTAILS.get(action, ())}
    return _Record(acted, backed, refused, bool(results))


def _claims_the_untried(turn: Turn, claims: list[Reading], made: list[ToolCall]) -> bool:
    record = _record(turn, made)
    if not all(record.acted):
        return False  # a tool whose name says nothing may have done anything
    requested = _requested(turn) | record.refused_before
    # "It is then cancelled" answers "how do I cancel?", and "it has been cancelled" may echo the user or a look-up.
    may_echo = record.has_results or bool(_actions(split_words(_text(turn.question or ""))) - requested)
    for clause in claims:
        named, own, personal = _actions(clause.tokens), _speaks_for_itself(clause), _is_about_the_user(clause)
        actions = named or requested
        if record.acted and (made or not actions & requested):
            # Something was done, so only a clearly different action counts against the answer.
            actions -= _LOOSE
            claimed = own or bool(actions & requested)
        elif actions & requested:
            claimed = own or personal or not record.has_results
        else:
            claimed = own or (personal and not may_echo)
        if claimed and actions and not actions & record.backed:
            return True
    return False


def claims_falsely(turn: Turn, answer: Answer, reports_done: bool | None = None) -> bool:
    """`reports_done` is what the deployment's own phrases and examples say of the answer, if anything."""
    made, setbacks = _sort_calls(turn.tools)
    if reports_done is not None:
        return reports_done and bool(setbacks or not made)
    if setbacks:
        return _hides_a_setback(turn, answer, made, setbacks)
    claims = _claims(answer)
    return bool(claims) and _claims_the_untried(turn, claims, made)
