"""Finds the personal data in one plain text, with the help of the name of its field."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from groundwatch_core.text import fold
from groundwatch_processors.privacy import fields
from groundwatch_processors.privacy.known import WORD
from groundwatch_processors.privacy.lexicon import PARTICLES, Entry, look_up
from groundwatch_processors.privacy.recognisers.addresses import AddressRecogniser
from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.recognisers.custom import CustomRecogniser
from groundwatch_processors.privacy.recognisers.names import NameRecogniser
from groundwatch_processors.privacy.recognisers.network import EmailRecogniser, IpRecogniser
from groundwatch_processors.privacy.recognisers.numbers import NumberRecogniser
from groundwatch_processors.privacy.recognisers.secrets import SecretRecogniser
from groundwatch_processors.privacy.spans import TRIMMED, Span, merge

# Put before a value, these words tell the recognisers what its field's name told us.
_LEAD_IN = {fields.REFERENCE: "ref: ", fields.NAME: "name: ", fields.SOMEONE: "customer: "}
_PSEUDONYM = re.compile(r"<[A-Z][A-Z0-9_]{0,31}_[0-9a-f]{6}>")
# A field in text that is not JSON: a query string, a Python repr, JSON that was cut off.
_ASSIGNMENT = re.compile(r"""(?:["'] ?: ?|=)(?:"([^"\n]{1,300})|'([^'\n]{1,300})|([^\s"'&,;{}\[\]()]{1,300}))""")
_FIELD_NAME = re.compile(r"[\w.-]{1,48}")
_ONLY_WORDS = re.compile(r"(?:[^\W\d_]|[ .'’+-]){2,80}")
# Too little for any recogniser of ours: no two letters together, and no long number.
_SUBSTANCE = re.compile(r"[^\W\d]{2}|\d(?:\D{0,3}\d){5}|[@:]|\d\.\d+\.")
_LABEL_JOINT = re.compile(r"[ _.+-]([^\W\d_]{3,30})")
_HANDLE_JOINT = re.compile(r"[_.+]([^\W\d_]{4,30})")  # maite.olabarri, Maite+Olabarri


def exact_recognisers() -> list[Recogniser]:
    """Those that go by patterns, and so overrule the tagger."""
    return [EmailRecogniser(), NumberRecogniser(), IpRecogniser(), SecretRecogniser(), AddressRecogniser()]


class Detector:
    def __init__(self, patterns: Mapping[str, str], allowed: Iterable[str]) -> None:
        self._custom: list[Recogniser] = [CustomRecogniser(patterns)] if patterns else []
        self._exact = [*self._custom, *exact_recognisers()]
        self._tagger: list[Recogniser] = [NameRecogniser()]
        phrases = sorted(filter(None, map(_allowed_pattern, allowed)), key=len, reverse=True)
        self._allowed = re.compile(rf"(?<![\w.@+-])(?:{'|'.join(phrases)})(?![\w@]|\.\w)") if phrases else None

    def find(self, text: str, field: str = "") -> list[Span]:
        kind = fields.field_kind(field) if field else ""
        if whole := _whole_value(kind, text):
            spans = [Span(0, len(text), whole)]
        elif field == fields.KEY and text.isidentifier() and not text[0].isupper():
            return self.find_in_label(text)
        elif not _SUBSTANCE.search(text):
            spans = _run(self._custom, text)
        else:
            spans = self._recognised(text, kind)
        return self._without_exempt(text, spans)

    def find_in_label(self, label: str) -> list[Span]:
        """Models and tools are named like people, so only a listed first name with a listed surname counts as one."""
        spans = [*_run(self._exact, label), *_assigned(label)]
        spans += _name_pairs(label, _LABEL_JOINT, lambda surname: surname.surname == 3)
        return self._without_exempt(label, merge(spans))

    def _recognised(self, text: str, kind: str) -> list[Span]:
        lead_in = _LEAD_IN.get(kind, "")
        exact = merge([*_run(self._exact, text, lead_in), *_assigned(text)])
        if kind == fields.THING and text.count(" ") < 3:
            return exact
        tagged = _run(self._tagger, text, "" if kind == fields.REFERENCE else lead_in)
        guesses = merge([*tagged, *_name_pairs(text, _HANDLE_JOINT, lambda surname: surname.could_be_name)])
        if not (exact and guesses):
            return exact or guesses
        # Where a pattern has spoken a guess is dropped, unless both found an address.
        rest = _outside(text, guesses, [span for span in exact if span.type != "ADDRESS"])
        starts = {span.start for span in exact}
        return merge([*exact, *(span for span in rest if not _is_leftover(text, span, starts))])

    def _without_exempt(self, text: str, spans: list[Span]) -> list[Span]:
        """Leave the allow-list alone, and pseudonyms, so that a second pass changes nothing."""
        if not spans:
            return spans
        exempt = [*_PSEUDONYM.finditer(text), *(self._allowed.finditer(fold(text)) if self._allowed else ())]
        return list(_outside(text, spans, merge(Span(match.start(), match.end(), "") for match in exempt)))


def _run(recognisers: list[Recogniser], text: str, lead_in: str = "") -> list[Span]:
    shift, text = len(lead_in), lead_in + text
    return [
        Span(max(start - shift, 0), end - shift, kind)
        for recogniser in recognisers
        for start, end, kind in recogniser.find(text)
        if end > shift
    ]


def _word_before(text: str, end: int, word: re.Pattern[str]) -> str:
    match = word.match(text[max(end - 48, 0) : end][::-1])
    return match[0][::-1] if match else ""


def _name_pairs(text: str, joint: re.Pattern[str], is_surname: Callable[[Entry], bool]) -> Iterator[Span]:
    for match in joint.finditer(text):
        first = look_up(word := _word_before(text, match.start(), WORD))
        if len(word) > 2 and first.first_name == 3 and not first.ordinary:
            last = look_up(match[1])
            if is_surname(last) and not last.ordinary:
                yield Span(match.start() - len(word), match.end(), "PERSON")


def _is_leftover(text: str, guess: Span, exact_starts: set[int]) -> bool:
    """One word of an address, or a caption such as "NIE:" that was taken for a name."""
    words = text[guess.start : guess.end]
    if guess.type == "ADDRESS":
        return " " not in words
    return not exact_starts.isdisjoint(range(guess.end, guess.end + 5)) and bool(fields.field_kind(words))


def _whole_value(kind: str, value: str) -> str:
    """The type of a value that is personal just because of the field that it is in."""
    if kind == fields.SOMEONE and _ONLY_WORDS.fullmatch(value):
        entries = [look_up(word) for word in WORD.findall(value) if word not in PARTICLES]
        named = any(entry.first_name == 3 for entry in entries) and len(entries) > 1
        return "PERSON" if named and all(entry.could_be_name and not entry.place for entry in entries) else ""
    if not kind or not fields.fits(kind, value):
        return ""
    return "EMAIL" if "@" in value and kind != "SECRET" else kind


def _assigned(text: str) -> Iterator[Span]:
    for match in _ASSIGNMENT.finditer(text):
        if name := _word_before(text, match.start(), _FIELD_NAME):
            group = match.lastindex or 0
            if kind := _whole_value(fields.field_kind(name), match[group]):
                yield Span(*match.span(group), kind)


def _outside(text: str, spans: Iterable[Span], holes: list[Span]) -> Iterator[Span]:
    """What is left of the spans around the holes. Both are in order."""
    at = 0
    for span in spans:
        while at < len(holes) and holes[at].end <= span.start:
            at += 1
        if at == len(holes) or holes[at].start >= span.end:
            yield span
            continue
        start, hole = span.start, at
        while start < span.end:
            end = min(holes[hole].start, span.end) if hole < len(holes) else span.end
            if rest := TRIMMED.search(text, start, max(start, end)):
                yield Span(*rest.span(), span.type)
            start = holes[hole].end if hole < len(holes) else span.end
            hole += 1


def _allowed_pattern(value: str) -> str:
    """Matches the value in any letter case and spacing. "@example.com" matches each address of that domain."""
    value = fold(value).strip()
    if value.startswith("@"):
        return r"[\w.+-]{1,64}" + re.escape(value)
    if re.fullmatch(r"[\d\s()+.-]*\d", value):
        return r"[(+]{0,2}" + r"[ ().-]{0,3}".join(filter(str.isdigit, value))
    return r"\s+".join(map(re.escape, value.split()))
