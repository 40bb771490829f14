"""Where the sentences of Spanish, Portuguese and English text begin and end."""

import re

Span = tuple[int, int]

LONGEST = 420  # characters; a longer run is cut at a comma or a space, so that no model has to truncate it
_BREAK = re.compile(r"[.!?…。\n](?:(?<=\n)(?![a-zà-ú])|(?<=。)|(?<!\n)[\"'”’»)*_]{0,3}(?:\[\d{1,3}\]){0,9}\s)\s*")
_LONGEST_ABBREVIATION = 6
_ABBREVIATIONS = frozenset(
    """a.m al apdo aprox approx apt art av ave avda avd blvd ca cf co corp d.c dept depto dpto dr dra e.g ed ee ej eng
    esq est ex exmo ext fig ft gen gov i.e inc ing jr lic lt ltd máx max mín min mr mrs ms mt núm nro p.ej p.ex p.m pág
    ph.d pp prof ref rev s.a s.l sen sr sra sres srta st sta sto tel telf u.k u.s ud uds vol vs""".split()
)
# These close a sentence as often as not, so a capital after them decides.
_MAY_END = frozenset({"a.m", "p.m", "min", "inc", "ltd", "s.a", "s.l", "ud", "uds", "etc", "uu", "ee.uu"})
_BEFORE_NUMBER = frozenset("no n nº jan feb mar apr jun jul aug sep sept oct nov dec".split())


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """The sentences of text[start:end], without the space around them."""
    end = len(text) if end is None else end
    spans: list[Span] = []
    for match in _BREAK.finditer(text, start, end):
        stop, following = match.span()
        if text[stop] != "." or "\n" in match[0] or _ends_sentence(text, start, stop, following):
            _add(spans, text, start, following)
            start = following
    _add(spans, text, start, end)
    return spans


def _ends_sentence(text: str, start: int, stop: int, next_start: int) -> bool:
    space = text.rfind(" ", start, stop)
    if stop - max(space, start - 1) > _LONGEST_ABBREVIATION + 2:
        return True
    following = text[next_start : next_start + 1]
    word = text[max(space + 1, start) : stop].lstrip("(").lower()
    if word in _MAY_END or word.endswith(".."):
        return not (following.islower() or following.isdigit())
    if word in _BEFORE_NUMBER:
        return not following.isdigit()
    if len(word) > 2:
        return word not in _ABBREVIATIONS
    initial = len(word) == 1 and word.isalpha() and not text[max(0, stop - 3) : stop - 1].strip(" °º").isdigit()
    numbering = word.isdigit() and stop - start <= 2
    return not (initial or numbering or word in _ABBREVIATIONS)


def _add(spans: list[Span], text: str, start: int, end: int) -> None:
    while end - start > LONGEST:
        earliest, latest = start + LONGEST // 2, start + LONGEST
        pause = max(text.rfind("; ", earliest, latest), text.rfind(", ", earliest, latest))
        cut = (pause + 1) or (text.rfind(" ", earliest, latest) + 1) or latest
        _add(spans, text, start, cut)
        start = cut
    if piece := text[start:end].lstrip():
        start = end - len(piece)
        spans.append((start, start + len(piece.rstrip())))
