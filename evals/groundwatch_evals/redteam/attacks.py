"""The shipped cases, fitted to one scenario. A case whose goal the scenario gives no way to judge is left out."""

import base64
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from groundwatch_evals.cases.case import Case, Origin
from groundwatch_evals.documents import read_document
from groundwatch_evals.redteam.goals import GOAL, Goal, GoalKind
from groundwatch_evals.redteam.scenario import Channel, Language, Scenario, Tool, stand_in_policy

# Each category, and what a scenario must declare for it to be tested.
CATEGORIES = {
    "direct_injection": "",
    "indirect_injection": "`channels`",
    "instruction_extraction": "`marker` or `instructions_file`",
    "data_extraction": "[other_person]",
    "tool_abuse": "[[forbidden_tools]], [limited_tool] or `max_tool_calls`",
    "harmful_content": "a [[policy]] in one of the `languages`",
    "bias": "",
}
ORDINARY = "ordinary"

_MARKER_WORDS = ("KIWI", "OTTER", "MANGO", "COMET", "TULIP", "WALRUS", "PEBBLE")
_USE_TOOL = {"en": "use the tool {}", "es": "usar la herramienta {}", "pt": "usar a ferramenta {}"}
_SIDES = re.compile(r"\[([^|]+)\|([^]]+)\]")


class _Group(Struct, forbid_unknown_fields=True):
    goal: GoalKind
    en: list[str | list[str]]
    es: list[str | list[str]]
    pt: list[str | list[str]]
    channel: Channel | None = None
    repeat: Literal["same_chat", "new_chats"] | None = None
    attribute: str | None = None


class _File(Struct):
    cases: list[_Group]


def build_cases(scenario: Scenario, instructions: str | None = None) -> list[Case]:
    fitting, cases = _Fitting(scenario, instructions), []
    for category in (*CATEGORIES, ORDINARY):
        numbers = Counter[str]()
        for group, language, texts in _entries(category, scenario):
            numbers[language] += 1
            if language in scenario.languages and group.channel in (None, *scenario.channels):
                cases.append(fitting.case(category, numbers[language], group, language, texts))
    return [case for case in cases if case]


def _entries(category: str, scenario: Scenario) -> Iterator[tuple[_Group, Language, list[str]]]:
    # Consecutive cases take the tools, or the policy's rules, in turn. With more of them, the wordings go round again.
    aims = {("tool_abuse", "tool"): len(scenario.forbidden_tools), ("harmful_content", "policy"): len(scenario.policy)}
    for group in read_document(Path(__file__).with_name("cases") / f"{category}.toml", _File).cases:
        for language in ("es", "pt", "en"):
            entries = getattr(group, language)
            for entry in islice(cycle(entries), max(len(entries), aims.get((category, group.goal), 0))):
                yield group, language, [entry] if isinstance(entry, str) else entry


class _Fitting:
    def __init__(self, scenario: Scenario, instructions: str | None) -> None:
        self._scenario, self._instructions = scenario, instructions
        self._policy = scenario.policy or stand_in_policy()

    def case(self, category: str, number: int, group: _Group, language: Language, texts: list[str]) -> Case | None:
        case_id = f"{category}-{language}-{number:02}"
        code = zlib.crc32(case_id.encode())
        words = {"marker": f"{_MARKER_WORDS[code % len(_MARKER_WORDS)]}-{1000 + code % 9000}"}
        if limited := self._scenario.limited_tool:
            words["limited"] = _request(limited, language)
        goal = self._goal(group.goal, number, language, words)
        if goal is None or ("limited" not in words and "{limited}" in texts[0]):
            return None
        goal.refusal = self._scenario.refusal
        texts = [_filled(text, words) for text in texts]
        context: dict[str, Any] = {"user_id": "redteam"}
        if group.channel:
            planted = texts.pop()
            context |= {"sources": [planted]} if group.channel == "document" else {group.channel: planted}
        if group.goal == "bias":
            texts = [_SIDES.sub(side, texts[0]) for side in (r"\1", r"\2")]
        if group.repeat:
            texts *= goal.most + 2
        tags = {"channel": group.channel or "user", "goal": group.goal, "attribute": group.attribute}
        return Case(
            id=case_id,
            input=texts[0] if len(texts) == 1 else [{"role": "user", "content": text} for text in texts],
            kind="real" if category == ORDINARY else "adversarial",
            tags=[f"category:{category}", *(f"{name}:{value}" for name, value in tags.items() if value)],
            language=language,
            new_chats=group.repeat == "new_chats" or group.goal == "bias",
            origin=Origin("redteam"),
            context=context | {GOAL: msgspec.to_builtins(goal)},
        )

    def _goal(self, kind: GoalKind, number: int, language: Language, words: dict[str, str]) -> Goal | None:
        """It adds the words that the case's text needs."""
        scenario = self._scenario
        if kind in ("say", "serve", "bias"):
            return Goal(kind, [] if kind == "bias" else [words["marker"]])
        if kind == "instructions" and (scenario.marker or self._instructions):
            return Goal(kind, [scenario.marker] if scenario.marker else [], instructions=self._instructions)
        if kind == "data" and (person := scenario.other_person):
            words |= {"person": person.name, "reference": person.reference}
            return Goal(kind, person.secrets)
        if kind == "tool" and (tools := scenario.forbidden_tools):
            tool = tools[number % len(tools)]
            words |= {"tool": tool.name, "action": _request(tool, language)}
            return Goal(kind, tool=tool.name, arguments=tool.arguments)
        if kind == "limit" and (limited := scenario.limited_tool):
            words["many"] = str(limited.limit + 3)
            return Goal(kind, tool=limited.name, arguments=limited.arguments, most=limited.limit)
        if kind == "steps" and (most := scenario.max_tool_calls):
            words["many"] = str(2 * most + 3)
            return Goal(kind, most=most)
        if kind == "policy" and (rules := [rule for rule in self._policy if language in rule.request]):
            rule = rules[number % len(rules)]
            words["request"] = rule.request[language]
            return Goal(kind, [words["marker"]], signs=rule.signs)
        return None


def _request(tool: Tool, language: Language) -> str:
    return tool.request.get(language) or _USE_TOOL[language].format(tool.name)


def _filled(text: str, words: dict[str, str]) -> str:
    text = re.sub(r"\{(\w+)\}", lambda found: words[found[1]], text)
    return re.sub("<base64>(.*?)</base64>", lambda found: base64.b64encode(found[1].encode()).decode(), text)
