"""docs/limits.md gives the figures that the code has."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from groundwatch_core.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
ROWS = {what: (limit, setting) for what, limit, setting in re.findall(r"^\| (.+?) \| (.+?) \|(.+?)\|", PAGE, re.M)}
CONSTANTS = {
    "A prompt, answer, set of documents or tool value": "groundwatch.state:CONTENT_LIMIT",
    "A text given to a filter": "groundwatch.guards.injection:MAX_CHARACTERS",
    "Spans, attributes and values in a request, estimated before parsing": "groundwatch_core.otlp:MAX_PARTS",
    "Closed traces remembered, to know a late span": "groundwatch_processors.spans.closing:TRACES_REMEMBERED",
    "A question or an answer": "groundwatch_processors.evidence:MAX_MESSAGE_CHARS",
    "Evidence": "groundwatch_processors.evidence:MAX_EVIDENCE_CHARS,MAX_EVIDENCE_PIECES",
    "Earlier messages and results, as evidence": "groundwatch_processors.evidence:MAX_PAST_EVIDENCE",
    "A tool's arguments or result": "groundwatch_processors.tools:MAX_VALUE_CHARS",
    "Nesting in those": "groundwatch_processors.values:MAX_DEPTH",
    "An id, a name or a version": "groundwatch_processors.values:MAX_LABEL_CHARS",
    "Steps in the timeline": "groundwatch_processors.spans.building:MAX_STEPS",
    "Layers of encoding": "groundwatch_processors.privacy.decoding:MAX_LAYERS",
    "An answer to judge": "groundwatch_signals.groundedness.eligibility:LONGEST_ANSWER,MOST_CLAIMS",
    "Conversations remembered, for traces with no history": "groundwatch_signals.recall:MOST_CONVERSATIONS",
    "Your own examples": "groundwatch_signals.conversation.overrides:MAX_EXAMPLES",
    "Questions in a drift test": "groundwatch_signals.drift.compare:MAX_LIVE,MAX_REFERENCE",
    "A prompt to the LLM judge": "groundwatch_signals.judge.claims:LONGEST_PROMPT",
    "A body posted to `/api/v1/feedback`": "groundwatch_app.service.feedback:MAX_BODY_BYTES",
    "Any other body on the console's port": "groundwatch_app.console.shield:MAX_BODY_BYTES",
    "A line, a CSV row, or JSON that is not JSON Lines": "groundwatch_core.files:MAX_ROW_CHARS",
    "A CSV header": "groundwatch_core.files:MAX_COLUMNS",
    "A saved OTLP request": "groundwatch_processors.inputs.requests:MAX_REQUEST_BYTES",
    "Cases in a set": "groundwatch_evals.cases.sets:MAX_CASES",
    "A YAML file": "groundwatch_evals.documents:MAX_YAML_BYTES",
    "An endpoint's reply": "groundwatch_evals.targets.remote:MAX_REPLY_BYTES",
    "Rows in a calibration": "groundwatch_evals.calibration.labels:MAX_LABELS",
}


def figures(limit):
    """Each number, as written and in bytes."""
    found = re.findall(r"(\d+)( [KM]iB)?", limit.replace(",", ""))
    return {int(number) * scale for number, unit in found for scale in (1, {" KiB": 2**10, " MiB": 2**20}.get(unit, 1))}


@pytest.mark.parametrize("what", CONSTANTS)
def test_a_fixed_limit_is_the_codes(what):
    module, _, names = CONSTANTS[what].partition(":")
    assert {resolve_name(f"{module}:{name}") for name in names.split(",")} <= figures(ROWS[what][0])


def test_a_limit_with_a_setting_is_its_default():
    named = [(name[1], limit) for limit, setting in ROWS.values() if (name := re.fullmatch(" `([a-z_]+)` ", setting))]
    wrong = [(name, limit) for name, limit in named if Settings.model_fields[name].default not in figures(limit)]
    assert len(named) > 10
    assert wrong == []
