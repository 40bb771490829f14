"""API keys, tokens and passwords."""

import re
from collections.abc import Iterator

from groundwatch_core.text import fold
from groundwatch_processors.privacy.lexicon import look_up
from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.spans import Span

_LONG_RUN = re.compile(r"[A-Za-z0-9_.+/=-]{16,}")
_ISSUED = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:[sprw]k|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|whsec|shp(?:at|ss|ca)|gsk|dop_v1"
    r"|sq0[a-z]{3}|APP_USR|lin_api)[-_](?=[\w-]{0,60}[^\W_]{10})[\w-]{12,}"
    # These prefixes are words too, so the rest must look random.
    r"|(?:hf|npm|pypi|xai|ntn|tok|key|pat|secret)[-_](?=[a-z]{0,20}[A-Z0-9])(?!\d+\b)[^\W_]{16}[\w-]*"
    r"|(?:AKIA|ASIA)[A-Z0-9]{12,}|AIza[\w-]{20,}|(?:ya29|SG)\.[\w.-]{16,}[\w-]|eyJ[\w-]{8,}(?:\.[\w-]+){0,4})"
)
_RANDOM = re.compile(r"[A-Za-z0-9]{32}")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?:[A-Za-z0-9+/=\s.]*+-----END [A-Z ]{1,40}-----"
    r"|(?:\s*[\w+/=]{16,})*)"
)
_IN_URL = re.compile(r"://[^\s/:@]{0,64}:([^\s/]{1,128})@")
_PASSWORD = r"pass(?:word|wd|code|phrase)?|pwd|contrasena|contrasenia|senha|palavra[- ]passe|clave"
_CODE = (
    r"pin|nip|cv[vc]2?|otp|(?:security|verification) code|codigo de (?:seguridad|seguranca|verificacion|verificacao)"
)
_KEY = r"api[ _-]?key|key|token|secret|secreto|segredo|chave|llave|bearer|basic|session_?id|signature"
_CUE = re.compile(rf"(?<![a-z])(?:({_PASSWORD})|({_CODE})|{_KEY})(?![a-z_])")
_ASSIGNED = re.compile(
    r"(?:(?: [a-z-]{1,12}){0,4}?(?P<link> (?:is|was|es|era|e|eh|to|a|por|para)(?::? )|[\"']? ?[:=] ?)| )"
    r"[\"'`«“]?(?P<value>[^\s\"'`«»“”]{3,4096})"
)
_DIGIT = re.compile(r"\d")
_QUERY_END = re.compile(r"&\w+=|;\w")
_NOT_A_SECRET = re.compile(r"https?:|www\.|[<{$\[*(]|[\d/:.-]+[a-z]{0,4}$(?<!\d)|\d+[/:]\d|[^@]+@\w+\.\w")


class SecretRecogniser(Recogniser):
    types = ("SECRET",)

    def find(self, text: str) -> Iterator[Span]:
        for run in _LONG_RUN.finditer(text):
            for issued in _ISSUED.finditer(text, *run.span()):
                yield Span(*issued.span(), "SECRET")
            if (random := _RANDOM.search(run[0])) and _is_mixed(random[0]):
                start = max(run[0].rfind(mark, 0, random.start()) for mark in "/=") + 1
                yield Span(run.start() + start, run.start() + len(run[0].rstrip(".")), "SECRET")
        for key in _PRIVATE_KEY.finditer(text):
            yield Span(*key.span(), "SECRET")
        for url in _IN_URL.finditer(text):
            yield Span(*url.span(1), "SECRET")
        yield from _introduced(text)


def _introduced(text: str) -> Iterator[Span]:
    """Values that follow words such as "my password is"."""
    folded, done = fold(text), 0
    for cue in _CUE.finditer(folded):
        if cue.start() < done or not (assigned := _ASSIGNED.match(folded, cue.end())):
            continue
        start = assigned.start("value")
        value = _QUERY_END.split(text[start : assigned.end()], 1)[0].rstrip(".,;:)?}]")
        if _NOT_A_SECRET.match(value):
            continue
        end = start + len(value)
        if cue[2]:
            secret = value.isdigit() and 3 <= len(value) <= 8
        elif cue[1]:
            secret = _is_password(value, assigned["link"] or "", ends_line=text[end : end + 1] in "\n&\"'")
        else:
            secret = len(value) >= (8 if assigned["link"] else 12) and (
                _DIGIT.search(value) is not None or _is_base64(value)
            )
        if secret:
            done = end
            yield Span(start, end, "SECRET")


def _is_password(value: str, link: str, ends_line: bool) -> bool:
    """A plain word needs more evidence than "hunter2" does: "my password is wrong" gives none away."""
    if len(value) < 4:
        return False
    if _DIGIT.search(value) or any(mark in value.rstrip("!*") for mark in "!@#$%&*_"):
        return True
    if not link or not value.isalpha():
        return False
    assigned = link.strip()[-1] in ":="
    return (ends_line and (assigned or value.istitle())) or (len(value) >= 6 and not any(look_up(value)))


def _is_mixed(run: str) -> bool:
    return run != run.lower() and run != run.upper() and not run.isalpha()


def _is_base64(value: str) -> bool:
    return len(value) >= 16 and sum(map(str.isupper, value)) >= 4 and sum(map(str.islower, value)) >= 4
