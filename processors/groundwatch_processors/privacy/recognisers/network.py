"""E-mail and IP addresses."""

import ipaddress
import re
from collections.abc import Iterator

from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.spans import Span

_DOMAIN = re.compile(
    r"@ ?[\w-]{1,63}(?:\.[\w-]{1,63}){0,6}\.[^\W\d_]{2,24}(?<! )|@ ?(?:gmail|hotmail|outlook|yahoo"
    r"|icloud)\b(?:[ ,.]{1,3}com\b)?",
    re.IGNORECASE,
)
_MAILBOX = re.compile(r"[ ]?[\w.+-]{1,128}(?:'\w[\w.]{0,31})?")  # matched on the reversed text
_PROVIDER = re.compile(r"(?i)@ ?(?:gmail|hotmail|outlook|yahoo|icloud|example)")
_NOT_A_DOMAIN = re.compile(r"(?i)@\dx\.(?:png|jpe?g|webp|svg|gif)")
_DOT = r"(?: (?:punto|ponto|dot) | ?[\[(](?:dot|punto|ponto)[\])] ?)"
_SPELT_AT = re.compile(
    rf"(?i)[ \[(](?:(?:arroba |(?:at|arroba)[\])] ?)[\w-]{{1,40}}(?:(?:{_DOT}|\.)[a-z]{{2,20}}){{1,3}}"
    rf"|at [\w-]{{1,40}}(?:{_DOT}[a-z]{{2,20}}){{1,3}}|at (?:gmail|hotmail|outlook|yahoo|icloud)\.com)\b"
)
_SPELT_MAILBOX = re.compile(rf"(?i)(?<![\w.+-])[\w.+-]+(?:{_DOT}[\w-]+){{0,3}} ?$")
_IPV4 = re.compile(r"\d(?<![\w.]\d)\d{0,2}(?:\.\d{1,3}){3}(?!\w|\.\d)")
_IPV6 = re.compile(r"(?<![\w:])(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}(?![\w:])")
_IPV6_MIDDLE = re.compile(r":[0-9a-fA-F]{0,4}:")
_VERSION = re.compile(
    r"(?i)\b(?:vers[a-zãó]+|v|ver|build|firmware|release|update|app|section|secci[oó]n|item)\W{0,3}(?:\w{1,3} ){0,2}$"
)


class EmailRecogniser(Recogniser):
    types = ("EMAIL",)

    def find(self, text: str) -> Iterator[Span]:
        # Searching outwards from the @ keeps the time linear on long runs of letters.
        for domain in _DOMAIN.finditer(text):
            at = domain.start()
            mailbox = _MAILBOX.match(text[max(at - 162, 0) : at][::-1])
            if not mailbox or _NOT_A_DOMAIN.fullmatch(domain[0]):
                continue
            if mailbox[0][0] != " " or domain[0][1] == " " or _PROVIDER.match(domain[0]):
                yield Span(at - len(mailbox[0].rstrip(".")), domain.end(), "EMAIL")
        for domain in _SPELT_AT.finditer(text):
            if mailbox := _SPELT_MAILBOX.search(text, max(domain.start() - 80, 0), domain.start()):
                yield Span(mailbox.start(), domain.end(), "EMAIL")


class IpRecogniser(Recogniser):
    types = ("IP",)

    def find(self, text: str) -> Iterator[Span]:
        for pattern in (_IPV4, _IPV6) if _IPV6_MIDDLE.search(text) else (_IPV4,):
            for match in pattern.finditer(text):
                if _is_ip(match[0]) and not _VERSION.search(text, max(match.start() - 24, 0), match.start()):
                    yield Span(*match.span(), "IP")


def _is_ip(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return len(text) > 7 and not (address.is_loopback or address.is_unspecified) and not text.replace(":", "").isalpha()
