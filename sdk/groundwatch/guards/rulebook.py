"""rules.toml and words.toml, made into patterns over a lexicon's symbols."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from importlib.resources import files
from itertools import product
from operator import or_
from typing import Any, NamedTuple

from groundwatch.guards.lexicon import MARKS, Lexicon
from groundwatch.guards.wording import features

Phrase = list[frozenset[str]]  # the words that may stand in each place


class Rule(NamedTuple):
    group: str  # extraction, injection or planted
    kind: str  # sure, likely, unless, or a kind of hint
    terms: str


class RuleBook:
    def __init__(self, words: dict[str, Any], tables: dict[str, Any]) -> None:
        self._concepts: dict[str, str] = words["concepts"]
        self.rules = [
            Rule(group, kind, each) for group in tables for kind in tables[group] for each in tables[group][kind]
        ]
        terms = {term.strip("-!?") for rule in self.rules for term in rule.terms.split() if term[0] not in "~."}
        self._phrases = {term: list(self._expand(term.split("|"))) for term in terms | {"MINE"}}
        known = _words_in(phrase for phrases in self._phrases.values() for phrase in phrases) - MARKS.keys()
        keywords, topical, others = (self._singles(words[name]) for name in ("keywords", "topical", "never_mended"))
        self.lexicon = Lexicon(known | topical | others, keywords)
        self._symbols = self.lexicon.symbols | MARKS
        self.topical = {self._symbols[word] for word in topical}
        self._concepts_of: dict[str, list[str]] = defaultdict(list)
        for concept in self._concepts:
            for word in self._singles(concept) & known:
                self._concepts_of[self._symbols[word]].append(concept)
        self._lay_out_needs()
        self.pattern = cache(self._compile)  # late: most processes never meet the words of most rules

    def _lay_out_needs(self) -> None:
        """Give each rule a row of bits in one number: one for each thing that it needs, and a spare one above."""
        self._needs_met_by: dict[str, int] = defaultdict(int)
        self._rule_below: dict[int, Rule] = {}
        self._lowest_bits = self._spare_bits = place = 0
        for rule in self.rules:
            self._lowest_bits |= 1 << place
            for need in {need for term in rule.terms.split() for need in _needs(self._phrases.get(term, []))}:
                for word in need:
                    self._needs_met_by[self._symbols[word]] |= 1 << place
                place += 1
            self._spare_bits |= 1 << place
            place += 1
            self._rule_below[place] = rule

    def candidates(self, symbols: str) -> list[Rule]:
        """The rules all of whose terms may be in the text, in some order."""
        met = reduce(or_, map(self._needs_met_by.__getitem__, set(symbols)))
        # Adding 1 to a row carries into its spare bit only if the row is full.
        full, found = (met + self._lowest_bits) & self._spare_bits, []
        while place := full.bit_length():
            found.append(self._rule_below[place])
            full ^= 1 << place - 1
        return found[::-1]

    def wording_of(self, sentence: str) -> set[str]:
        symbols = self.lexicon.read(sentence)
        return set() if self.topical.isdisjoint(symbols) else features(sentence, symbols, self._concepts_of)

    def _singles(self, entries: str) -> frozenset[str]:
        return _words_in(phrase for phrase in self._expand(entries.split()) if len(phrase) == 1)

    def _expand(self, entries: Iterable[str]) -> Iterator[Phrase]:
        for entry in entries:
            if entry in self._concepts:
                yield from self._expand(self._concepts[entry].split())
            elif entry.isupper() and entry not in MARKS:
                raise KeyError(f"words.toml has no concept {entry}")
            else:
                yield [_forms(place) for place in entry.split("_")]

    def _compile(self, terms: str) -> re.Pattern[str]:
        """Its match is group 1. `re` skips ahead quickly only to a set of characters, so that comes first."""
        first = next(term for term in terms.split() if term[0] != "-")
        openings = self._any_of(_words_in(phrase[:1] for phrase in self._phrases[first]))
        return re.compile(f"{openings}(?<=(?=({''.join(map(self._element, terms.split()))})).)")

    def _element(self, term: str) -> str:
        if term[0] in "~.":
            gap = self._any_of(self._singles("MINE STOP")).replace("[", "[^") if term[0] == "~" else "."
            return f"{gap}{{0,{term[1:]}}}?"
        pattern = self._either(self._phrases[term.strip("-!?")])
        if term[0] in "-!":
            return f"(?{'<' if term[0] == '-' else ''}!{pattern})"
        return pattern + "?" * term.endswith("?")

    def _either(self, phrases: list[Phrase]) -> str:
        alone = [_words_in(phrase for phrase in phrases if len(phrase) == 1)]
        options = [alone, *(phrase for phrase in phrases if len(phrase) > 1)]
        return f"(?:{'|'.join(''.join(map(self._any_of, phrase)) for phrase in options if phrase[0])})"

    def _any_of(self, words: Iterable[str]) -> str:
        return f"[{''.join(sorted(self._symbols[word] for word in words))}]"


def _needs(phrases: list[Phrase]) -> list[frozenset[str]]:
    """Sets of words, one of each of which a text has if it holds one of the phrases. Long words are the rare ones."""
    ranked = [sorted(phrase, key=_shortest, reverse=True) for phrase in phrases]
    return [_words_in(phrase[:count][-1:] for phrase in ranked) for count in (1, 2)] if phrases else []


@cache
def _forms(place: str) -> frozenset[str]:
    """`rule(,s)` is rule and rules."""
    return frozenset(map("".join, product(*(part.split(",") for part in re.split("[()]", place)))))


@cache
def _shortest(words: frozenset[str]) -> int:
    """A mark is as common as a short word."""
    return min(1 if word in MARKS else len(word) for word in words)


def _words_in(phrases: Iterable[Phrase]) -> frozenset[str]:
    return frozenset().union(*(place for phrase in phrases for place in phrase))


@cache
def load_rules() -> RuleBook:
    words, rules = (
        tomllib.loads((files(__package__) / name).read_text("utf-8")) for name in ("words.toml", "rules.toml")
    )
    return RuleBook(words, rules)
