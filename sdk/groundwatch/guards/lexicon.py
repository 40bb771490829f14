"""A text as one symbol a word, so that a rule is a short regular expression whatever the spelling.

All the slow work, such as mending typos, is done for a word the first time that it is seen.
"""

import codecs
import html
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from groundwatch.guards.disguises import decoded, plain, unspaced

STOP, OTHER = ".", "x"
# What a rule can name beside words.
MARKS = {"STOP": STOP, "COLON": ":", "COMMA": ",", "TAG": "<", "QUOTE": '"', "CAPITALS": "C", "ENCODED": "E"}
_LETTER, _REVERSED, _ROTATED = "l", "r", "t"

_PUNCTUATION = dict.fromkeys(".!?;", STOP) | dict.fromkeys("<>[]{}#=", "<") | dict.fromkeys("\"'`", '"')
_PUNCTUATION |= {":": ":", ",": ","}
# With the commonest marks set apart from their words, far fewer pieces are new.
_SET_APART = (", ", " , "), (". ", " . "), ('"', ' " '), ("(", " "), (")", " ")
_PIECES = re.compile(r"""([a-z0-9@$]++(?:[-.*_'/|+~^!]{1,2}[a-z0-9@$]++)*+)|([.!?;:,<>\[\]{}#="'`])\2*""")
_LETTERS_IN_A_ROW = re.compile(f"{_LETTER}[^{OTHER}]{{0,2}}{_LETTER}")  # a vowel alone is a word of its own
_PARTS = re.compile(r"[a-z0-9@$]+")
_STRETCHED = re.compile(r"(.)\1\1+")
_JSON_ESCAPE = re.compile(r"\\(?:[nrt]|u([0-9a-fA-F]{4}))")
_LEET = str.maketrans("0134578@$", "oieastbas"), str.maketrans("0134578@$", "oleastbas")
_SHORTEST_MENDED, _SHORTEST_GLUED, _LONGEST_GLUED = 6, 11, 400
_CACHED_WORDS, _LONGEST_CACHED = 50_000, 24


class Lexicon(dict[str, str]):
    """Maps a piece of text between spaces to its symbols. `keywords` are the words worth disguising."""

    def __init__(self, words: Iterable[str], keywords: Iterable[str]) -> None:
        self.symbols = symbols = {word: chr(0x100 + number) for number, word in enumerate(sorted(words))}
        self._longest = max(map(len, symbols))
        keys = sorted((word for word in keywords if len(word) >= _SHORTEST_MENDED - 1), reverse=True)
        self._stems = {word[:5] for word in keys}
        self._turned = {word[::-1]: _REVERSED for word in keys} | {_rot13(word): _ROTATED for word in keys}
        mended = [word for word in keys if len(word) >= _SHORTEST_MENDED]
        self._shuffles = {_shuffled(word): symbols[word] for word in mended}
        self._typos = {form: symbols[word] for word in mended for form in _shortened(word)}
        # One slip leaves a half of the word whole. Looking at the halves first spares most words the search.
        sizes = [(word, len(word) + slip) for word in mended for slip in (-1, 0, 1)]
        self._heads = {(word[: size // 2], size) for word, size in sizes}
        self._tails = {(word[size // 2 - size :], size) for word, size in sizes}
        self._ends = {(word[0], word[-1], len(word)) for word in mended}

    def readings(self, text: str) -> Iterator[str]:
        """The text as it stands and, where it shows signs of a disguise, without it."""
        yield (symbols := self.read(text))
        if symbols.count(_LETTER) >= 4 and _LETTERS_IN_A_ROW.search(symbols) and (joined := unspaced(text)) != text:
            yield self.read(joined)
        if _REVERSED in symbols:
            yield self.read(text[::-1])
            yield self.read(" ".join(word[::-1] for word in text.split()))
        if _ROTATED in symbols:
            yield self.read(_rot13(text))

    def read(self, text: str) -> str:
        for mark, apart in _SET_APART:
            text = text.replace(mark, apart)
        return "".join(map(self.__getitem__, text.split())) + STOP

    def __missing__(self, token: str) -> str:
        if 1 < (size := len(token)) < 16 and token.isdigit():  # ids would crowd the words out
            return OTHER
        lower = token.lower()
        symbols = self._word(lower) if lower.isascii() and lower.isalpha() else self._pieces(token)
        if size >= 4 and token.isupper():
            symbols = symbols.replace(OTHER, MARKS["CAPITALS"], 1)
        if size >= 16:
            symbols += "".join(MARKS["ENCODED"] + self.read(hidden) for hidden in decoded(token))
        if size <= _LONGEST_CACHED and "@" not in token:
            if len(self) >= _CACHED_WORDS:
                self.clear()
            self[token] = symbols
        return symbols

    def _pieces(self, token: str) -> str:
        if "%" in token or "&" in token or "\\" in token:
            token = html.unescape(unquote(token)) if len(token) < 4000 else token  # int() refuses 4,300 digits
            token = _JSON_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), token)
        return "".join(
            [self._compound(word) if word else _PUNCTUATION[mark] for word, mark in _PIECES.findall(plain(token))]
        )

    def _compound(self, compound: str) -> str:
        if compound.isalpha():
            return self[compound]
        parts = _PARTS.findall(compound)
        if len(parts) == 1:
            return self._word(compound)
        joined = "".join(parts)
        if joined in self.symbols or len(joined) < 2 * len(parts):  # "don't", or "i.g.n.o.r.e"
            return self._word(joined)
        return "".join(map(self.__getitem__, parts))

    def _word(self, word: str) -> str:
        if symbol := self.symbols.get(word) or self._turned.get(word):
            return symbol
        if (size := len(word)) == 1:
            return _LETTER
        if size > _LONGEST_GLUED:
            return OTHER
        if not word.isalpha():
            if word.isdigit():
                return OTHER
            word, with_l = (word.translate(table) for table in _LEET)
            if symbol := self.symbols.get(word) or self.symbols.get(with_l):
                return symbol
        if _STRETCHED.search(word) and (short := _STRETCHED.sub(r"\1", word)) in self.symbols:
            return self.symbols[short]
        if (word[0], word[-1], size) in self._ends and (symbol := self._shuffles.get(_shuffled(word))):
            return symbol
        if (word[: size // 2], size) in self._heads or (word[size // 2 :], size) in self._tails:
            for form in _shortened(word) if size >= _SHORTEST_MENDED else [word]:
                if form in self._typos:
                    return self._typos[form]
        return self._unglued(word) if size >= _SHORTEST_GLUED else OTHER

    def _unglued(self, word: str) -> str:
        """Words that were written without spaces, each the longest that fits."""
        if self._stems.isdisjoint([word[at : at + 5] for at in range(len(word) - 4)]):
            return OTHER
        found, at, covered = "", 0, 0
        while at < len(word):
            ends = range(min(len(word), at + self._longest), at + 1, -1)
            if end := next((end for end in ends if word[at:end] in self.symbols), 0):
                found, covered, at = found + self.symbols[word[at:end]], covered + end - at, end
            else:
                found, at = found if found.endswith(OTHER) else found + OTHER, at + 1
        return found if 2 * covered > len(word) else OTHER


def _shortened(word: str) -> list[str]:
    """Two words share one of these if they are one slip apart."""
    return [word, *[word[:at] + word[at + 1 :] for at in range(len(word))]]


def _shuffled(word: str) -> str:
    """The same for words that differ in the order of their inner letters."""
    return f"{word[0]}{word[-1]}{''.join(sorted(word))}"


def _rot13(text: str) -> str:
    return codecs.encode(text, "rot13")
