"""Expands the model-written facts under examples/ into labelled claims.

A file holds topics ("#") of facts. A fact is a source (">"), three answers ("+") in Spanish, Portuguese and English,
and statements that the topic does not support ("-"). In an answer, the first choice of each {a|b|c} is supported and
any other is not: a swap, a negation, a dropped condition or, after an empty first choice, an added fact.
"""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple

from groundwatch_core.records import Evidence

_CHOICE = re.compile(r"\{([^{}]*)\}")
_TOOL_RESULT = re.compile(r"(?:(\w+) )?([\[{].*)")
_AND = (", y ", ", e ", ", and ")
_YES, _NO = ("Sí.", "Sim.", "Yes."), ("No.", "Não.", "No.")
_OPENERS = (
    ("Ten en cuenta que ", "Recuerda que ", "Te confirmo que ", "Además, ", "Según nuestra política, ", "Eso sí, "),
    ("Vale lembrar que ", "Lembre-se de que ", "Confirmo que ", "Além disso, ", "Pelo que consta aqui, ", "Olha, "),
    ("Please note that ", "Keep in mind that ", "I can confirm that ", "Also, ", "It looks like ", "In other words, "),
)
_ROUNDS = 4


class Example(NamedTuple):
    evidence: list[Evidence]
    question: str
    answer: str
    supported: bool
    group: int  # examples that share text share a group, and so a fold


@dataclass
class Fact:
    source: Evidence
    answers: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)


def read_topics() -> dict[str, list[Fact]]:
    topics: dict[str, list[Fact]] = {}
    for path in sorted(Path(__file__).with_name("examples").glob("*.txt")):
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            mark, text = line[0], line[2:]
            if mark == "#":
                facts = topics[text] = []
            elif mark == ">":
                tool = _TOOL_RESULT.fullmatch(text)
                facts.append(Fact(Evidence(tool[2], "tool", tool[1]) if tool else Evidence(text)))
            else:
                (facts[-1].answers if mark == "+" else facts[-1].unsupported).append(text)
    return topics


def right(answer: str) -> str:
    return _CHOICE.sub(lambda choice: choice[1].split("|")[0], answer)


def wrong(answer: str) -> list[str]:
    """Each version with one bad choice."""
    return [
        right(answer[: choice.start()] + option + answer[choice.end() :])
        for choice in _CHOICE.finditer(answer)
        for option in choice[1].split("|")[1:]
    ]


def joined(first: str, second: str, link: str) -> str:
    return first.rstrip(". ") + link + second[0].lower() + second[1:]


def written_examples() -> Iterator[Example]:
    random, topics = Random(0), read_topics()
    documents = [fact.source for facts in topics.values() for fact in facts if fact.source.kind == "document"]
    for name, facts in topics.items():
        group = zlib.crc32(name.encode())
        for fact in facts * _ROUNDS:
            others = [other for other in facts if other is not fact]
            stray = random.choice(random.choice([topic for topic in topics.values() if topic is not facts]))
            off_topic = random.choice((right(random.choice(stray.answers)), *stray.unsupported))
            yield Example([fact.source, *(other.source for other in others[:2])], "", off_topic, False, group)
            for sources, language, answer, supported in _variations(fact, others, random):
                # One tool's result could support a claim about another's, so those get unrelated neighbours.
                spare = [other.source for other in others] if fact.source.kind == "document" else documents
                neighbours = random.sample(spare, min(len(spare), random.choice((0, 1, 1, 2, 3, 5))))
                evidence = [*sources, *(item for item in neighbours if item not in sources)] or spare[:1]
                random.shuffle(evidence)
                question = ""
                if language is not None and random.random() < 0.2:
                    answer = random.choice(_OPENERS[language]) + answer[0].lower() + answer[1:]
                elif language in (0, 1) and random.random() < 0.08:
                    question, agrees = "¿"[language:] + answer.rstrip(".") + "?", not supported or random.random() < 0.6
                    answer, supported = (_YES if agrees else _NO)[language], supported and agrees
                yield Example(evidence, question, answer, supported, group)


def _with_request(tool: Evidence) -> Evidence:
    """As traces give it: beside the call's arguments, for which the result's identifiers stand in."""
    result = json.loads(tool.text)
    fields = result.items() if isinstance(result, dict) else ()
    request = {
        key: value for key, value in fields if re.fullmatch(r"[A-Z-]*\d{2,}", str(value)) and value == str(value)
    }
    return Evidence(json.dumps({"request": request, "result": result}, ensure_ascii=False), "tool", tool.id)


def _variations(
    fact: Fact, others: list[Fact], random: Random
) -> Iterator[tuple[list[Evidence], int | None, str, bool]]:
    own = [_with_request(fact.source) if fact.source.kind == "tool" and random.random() < 0.4 else fact.source]
    yield own, None, random.choice(fact.unsupported), False
    for language, answer in enumerate(fact.answers):
        good, bad = right(answer), random.choice(wrong(answer))
        yield from [(own, language, good, True)] * 2  # to weigh as much as the several wrong ones
        yield own, language, bad, False
        # The same words both ways round, so that only the evidence can tell a right claim from a wrong one.
        lead = random.choice(_OPENERS[language])
        match random.randrange(6):
            case 0:
                yield [], language, good, False
            case 1 | 2:
                yield [Evidence(good)], language, bad, False
            case _:
                quoted = random.choice((good, bad))
                shortened = good if quoted.startswith(good.rstrip(".")) else quoted
                yield [Evidence(quoted)], None, lead + shortened[0].lower() + shortened[1:], True
        if fact.source.kind == "document" and random.random() < 0.5:
            other = random.choice(others)
            supported = random.random() < 0.5
            second = right(other.answers[language]) if supported else random.choice(wrong(other.answers[language]))
            first, last = random.sample((good, second), 2)
            yield [fact.source, other.source], language, joined(first, last, _AND[language]), supported
