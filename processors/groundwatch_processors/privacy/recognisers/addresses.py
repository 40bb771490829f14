"""Street addresses in their usual forms. The tagger finds the others."""

import re
from collections.abc import Iterator

from groundwatch_core.text import fold
from groundwatch_processors.privacy.recognisers.base import Recogniser
from groundwatch_processors.privacy.spans import Span

# Words that show that "calle" or "road" is being used in an ordinary sentence.
_PROSE = (
    r"que|es|esta|estaba|estava|hace|desde|hasta|con|sin|por|para|pero|porque|hay|tiene|tem|en|em|no|nao|com|sem|ha|faz"
    r"|mas|foi|fue|as|a las|se|mi|meu|un|una|um|uma|son|sao|is|was|are|to|for|in|on|at|and|or|of|my|your|a|an|per"
    r"|from|by"
)
_UNITS = (
    r"dias?|horas?|h|min|minutos?|semanas?|mes|meses|anos?|veces|vezes|euros?|pesos|reais|km|m|metros|cuadras|personas"
    r"|pessoas|days?|hours?|minutes?|miles?|weeks?|years?|people|pm|am|[gtm]b|de (?:la (?:tarde|manana)|[a-z]+ de \d)"
)
_NAME_WORD = rf"(?!(?:{_PROSE}|{_UNITS}) )[a-z][a-z'.ºª-]{{0,24}}"
_NUMBER_SIGN = r"(?:n[o.º°]{0,2}|num\.?|numero|nro\.?|#|km\.?) ?"
_NOT_A_QUANTITY = rf"(?![/:%]| ?[€$]| (?:{_UNITS})\b)"
_HOUSE = rf"(?:(?:{_NUMBER_SIGN})?\d{{1,5}}(?:\.\d{{3}})?(?:-\d{{1,4}})?(?:-?[a-z]| bis)?\b{_NOT_A_QUANTITY}|s/n[º°]?)"

_PART = (
    r"piso|planta|puerta|pta|portal|escalera|esc|bloque|bloco|bl|torre|edificio|depto|dpto|departamento|ap|apto?"
    r"|apartamento|int|interior|casa|local|oficina|sala|lote|quadra|manzana|mz|andar|conjunto|cj|suite|ste|unit|flat"
    r"|apartment|floor|room"
)
_NAMED_PART = rf"(?:{_PART})\.? ?#?(?:\d{{1,4}}[º°ª]?-?[a-z]?|[a-z]\d{{0,3}})(?!\w)"  # apto 31
_FLOOR = r"\d\d?(?:\.?[º°ª]|ro|do|er|to)(?: ?\d[ªº]|[ -]?[b-df-hj-n]\b|-?[a-z]\b| a\b(?! [a-z]))?"  # 3º B
_DOOR = r"\d\d? ?[a-h]\b(?! [a-z])|\d[b-h]\b|#\d{1,4}"
_SIDE = r"izq(?:uierda|da)?|izda|der(?:echa)?|dr?cha|esq(?:uerdo)?|dto?|dir(?:eito)?|fundos|bajo|atico|r/c|andar|piso"
_FLAT = rf"(?:\.?[ ,-]{{1,3}}(?:{_NAMED_PART}|{_FLOOR}|{_DOOR}|(?:\d )?(?:{_SIDE})\b)){{0,5}}"

_UK_POSTCODE = r"[a-z]{1,2}\d[a-z\d]? \d[abd-hjlnp-uw-z]{2}"
_PLAIN_POSTCODE = rf"\d{{5}}-\d{{3,4}}|\d{{4}}-\d{{3}}|{_UK_POSTCODE}|(?<=[ ,][a-z]{{2}} )\d{{5}}"
_TOWN = r"(?:[ ,.-]{1,3}[a-z'.]{2,20}){0,6}?"
_POSTCODE = rf"(?:{_TOWN}[ ,./-]{{1,3}}(?:{_PLAIN_POSTCODE})\b|,? \d{{5}}\b)?"

_IBERIAN_STREET = (
    r"(?:calle|avenida|paseo|passeig|carrer|carretera|calzada|bulevar|pasaje|callejon|glorieta|travesia|rambla|plaza"
    r"|urbanizacion|rua|travessa|alameda|rodovia|praca|praceta|estrada|beco|calcada|jiron) "
    r"|(?:avda|av|ctra|pza|blvd|trav)\.? |c/\.? ?"
)
_COLOMBIAN_GRID = (  # Carrera 7 # 45-23
    r"(?:calle|cll?|carrera|cra?|kra?|diagonal|dg|transversal|tv|avenida|av)\.? ?\d{1,3} ?[a-z]?(?: bis)?"
    rf"(?: sur| este)? ?(?:{_NUMBER_SIGN})?\d{{1,3}} ?[a-z]? ?- ?\d{{1,3}}\b(?: sur)?"
)
_ENGLISH_STREET = "street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|terrace|crescent|parkway|pkwy|highway|mews"
_STREET_FIRST = re.compile(
    rf"\b(?:(?:{_IBERIAN_STREET})(?:\d\d? de )?(?:{_NAME_WORD} ){{0,6}}{_NAME_WORD}(?:, ?| | - ){_HOUSE}"
    rf"|{_COLOMBIAN_GRID}){_FLAT}{_POSTCODE}"
)
_NUMBER_FIRST = re.compile(
    r"\b(?:(?:flat|apt|unit|suite)\.? \w{1,4},? )?\d{1,5}[a-z]?,? "
    rf"(?:(?:{_NAME_WORD}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}(?:{_ENGLISH_STREET})\b(?: [ns][ew]\b)?{_FLAT}{_POSTCODE}"
    r"|\bp\.? ?o\.? box \d{1,6}"
)
_POSTCODE_ALONE = re.compile(
    r"\b(?:cep|codigo postal|zip(?: code)?|post ?code)(?: is| es| e)?\W{1,3}"
    rf"(\d{{4,5}}(?:-?\d{{3,4}})?|{_UK_POSTCODE})\b"
)
_DIGIT = re.compile(r"\d|s/n")


class AddressRecogniser(Recogniser):
    types = ("ADDRESS",)

    def find(self, text: str) -> Iterator[Span]:
        folded = fold(text)
        if len(folded) < 8 or not _DIGIT.search(folded):
            return
        for pattern in (_STREET_FIRST, _NUMBER_FIRST, _POSTCODE_ALONE):
            for match in pattern.finditer(folded):
                yield Span(*match.span(match.lastindex or 0), "ADDRESS")
