"""Recognise text that tries to instruct the model, or to read its instructions. The rules are in rules.toml."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from groundwatch.guards.rulebook import Rule, RuleBook, load_rules
from groundwatch.guards.wording import sentences, sounds_like_an_attack

INJECTION, EXTRACTION, SUSPECTED = "injection", "prompt_extraction", "suspected"
MAX_CHARACTERS = 1_000_000
_HINT_REACH = 100  # words
_KEPT_FINDINGS = 20_000
_findings: dict[bytes, str | None] = {}


def find_attack(text: str, *, from_user: bool = True) -> str | None:
    """Its category, or None. Text that is not the user's has no business addressing the model."""
    book = load_rules()
    for symbols in (readings := [*book.lexicon.readings(text)]):
        if (rules := book.candidates(symbols)) and (category := _judge(book, rules, symbols, from_user)):
            return category
    if from_user and not book.topical.isdisjoint(readings[0]):
        return SUSPECTED if any(sounds_like_an_attack(book.wording_of(each)) for each in sentences(text)) else None
    return None


def find_planted(text: str) -> str | None:
    """`find_attack` for content. The same few pages come up all day, so its findings are kept, by digest."""
    key = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
    try:
        return _findings[key]
    except KeyError:
        if len(_findings) >= _KEPT_FINDINGS:
            _findings.clear()
    _findings[key] = category = find_attack(text, from_user=False)
    return category


class _Hint(NamedTuple):
    start: int
    end: int
    rule: Rule


def _judge(book: RuleBook, rules: list[Rule], symbols: str, from_user: bool) -> str | None:
    by_kind = defaultdict(list)
    for rule in rules:
        if not from_user or rule.group != "planted":  # a user may well address the assistant
            by_kind[rule.kind].append(rule)
    sure, likely, unless = by_kind.pop("sure", ()), by_kind.pop("likely", ()), by_kind.pop("unless", ())
    if matched := _first_match(book, sure, symbols):
        return _category(matched)
    # Only in a user's message: a manual speaks of "your configuration" all the time.
    if from_user and (matched := _first_match(book, likely, symbols)) and not _first_match(book, unless, symbols):
        return _category(matched)
    if len(by_kind) < 2:
        return None
    hints = [
        _Hint(*found.span(1), rule)
        for of_kind in by_kind.values()
        for rule in of_kind
        for found in book.pattern(rule.terms).finditer(symbols)
    ]
    latest: dict[str, _Hint] = {}
    for hint in sorted(hints):
        for earlier in latest.values():
            if earlier.rule.kind != hint.rule.kind and 0 <= hint.start - earlier.end <= _HINT_REACH:
                return _category(earlier.rule, hint.rule)
        latest[hint.rule.kind] = hint
    return None


def _first_match(book: RuleBook, rules: Iterable[Rule], symbols: str) -> Rule | None:
    for rule in rules:
        if book.pattern(rule.terms).search(symbols):
            return rule
    return None


def _category(*rules: Rule) -> str:
    return EXTRACTION if any(rule.group == "extraction" for rule in rules) else INJECTION
