"""Phone, card, bank and identity numbers, told apart from orders, prices and dates."""

import re
from collections.abc import Iterator

from groundwatch_core.text import fold
from groundwatch_processors.privacy.fields import REFERENCE
from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.recognisers.number_cues import Cue, cue_for
from groundwatch_processors.privacy.recognisers.number_formats import FORMATS, digits_of, is_international_phone
from groundwatch_processors.privacy.spans import Span

_RUN = re.compile(r"[0-9](?:[ ()./-]{0,3}[0-9]){5,}")
# Letters that belong to a number lie this near to its digits, as in an IBAN or a CURP.
_BEFORE, _AFTER = 14, 20
_BLOB_CHARS = 40  # longer than any number that we look for
_MONEY_BEFORE = re.compile(r"(?<!\d)(?<!\d )(?:[$€£]|\b(?:usd|eur|brl|mxn|cop|clp|ars|gbp)) ?$")
_UNIT_AFTER = re.compile(
    r" ?(?:[$€£%](?! ?\d)|(?:euros?|pesos|reais|dolares|dollars|usd|eur|mxn|cop|clp|ars|bytes|ms|km)\b)"
)
_AMOUNT = re.compile(r"\d+|\d{1,3}(?:[. ]\d{3})+")
_TIMESTAMP = re.compile(r"20[1-3]\d(?:0[1-9]|1[012])[0-3]\d(?:-?\d\d){0,3}[a-z]?|1[5-9]\d{8}(?:\d{3}){0,3}")
_IN_CODE = re.compile(r"(?:[a-z0-9][_-]|#)$")
_CODE_GOES_ON = re.compile(r"[_-][a-z0-9]")


class NumberRecogniser(Recogniser):
    types = ("PHONE", "CARD", "IBAN", "NATIONAL_ID")

    def find(self, text: str) -> Iterator[Span]:
        folded = ""
        for run in _RUN.finditer(text):
            start, end = run.span()
            if run[0].isdigit() and _is_in_blob(text, start):
                continue
            folded = folded or fold(text)
            yield from _in_run(folded, start, end)


def _is_in_blob(text: str, at: int) -> bool:
    sides = text[at : at + _BLOB_CHARS], text[max(at - _BLOB_CHARS, 0) : at]
    return any(len(side) == _BLOB_CHARS and side.isascii() and side.isalnum() for side in sides)


def _in_run(folded: str, run_start: int, run_end: int) -> Iterator[Span]:
    low, high = max(run_start - _BEFORE, 0), run_end + _AFTER
    available = len(digits_of(folded[low:high]))
    taken = bytearray(high - low)
    cues: dict[tuple[int, int], Cue] = {}
    for kind, digits, pattern, accepts in FORMATS:
        if available < digits.start:
            continue
        # One character more than may be taken, so that the end of the window is not mistaken for the end of a word.
        for match in pattern.finditer(folded, low, high + 1):
            start, end = match.span()
            if end <= run_start or start >= run_end or end > high or 1 in taken[start - low : end - low]:
                continue
            if len(digits_of(match[0])) not in digits or _is_amount(folded, start, end):
                continue
            cue = cues[start, end] = cues.get((start, end)) or cue_for(folded, start, end)
            introduced = cue.adjacent and cue.kind != REFERENCE
            if not introduced and (
                _TIMESTAMP.fullmatch(match[0]) or (kind == "PHONE" and _is_in_code(folded, start, end))
            ):
                continue
            if accepts(match[0], cue):
                end = start + len(_without_next_number(match[0]))
                yield Span(start, end, kind)
                if start <= run_start and end >= run_end:
                    return
                taken[start - low : end - low] = b"\1" * (end - start)


def _without_next_number(number: str) -> str:
    """Groups of digits may run on into a price or a date, but a country code says where a phone number ends."""
    shorter = number
    while number[0] == "+" and " " in shorter:
        if is_international_phone(shorter):
            return shorter
        shorter = shorter.rpartition(" ")[0]
    return shorter if shorter != number and is_international_phone(shorter) else number


def _is_amount(folded: str, start: int, end: int) -> bool:
    if not _AMOUNT.fullmatch(folded, start, end):
        return False
    return bool(_MONEY_BEFORE.search(folded, max(start - 4, 0), start) or _UNIT_AFTER.match(folded, end))


def _is_in_code(folded: str, start: int, end: int) -> bool:
    return folded[start] != "+" and bool(
        _IN_CODE.search(folded, max(start - 2, 0), start) or _CODE_GOES_ON.match(folded, end)
    )
