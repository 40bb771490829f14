"""What is known about a word apart from its context. Words are stored as hashes of their folded form."""

from bisect import bisect_left
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from groundwatch_core.text import fold

DATA = Path(__file__).parent / "data"
PARTICLES = frozenset("de del la las los da das do dos e y i van von der den di du le el al bin ben st".split())


class Entry(NamedTuple):
    """Small whole numbers, 0 for unknown."""

    first_name: int = 0  # 1 in one list of another language, 2 in several, 3 in a Spanish, Portuguese or English one
    surname: int = 0
    place: int = 0
    spanish: int = 0  # how common, up to 7
    portuguese: int = 0
    english: int = 0
    capitalised: int = 0  # from 1, nearly always written in lower case, to 9
    like_person: int = 0  # from 1 to 8, by its embedding in a language model
    like_place: int = 0

    @property
    def ordinary(self) -> bool:
        """An everyday word, though it may be a name too."""
        commonness = max(self.spanish, self.portuguese, self.english)
        if commonness >= 5 and self.capitalised <= 6:
            return True
        # Dictionaries hold many names, so a name must be seen to be written in lower case.
        return commonness >= 2 and (0 < self.capitalised < 5 if self.listed_name else self.capitalised <= 5)

    @property
    def listed_name(self) -> bool:
        return max(self.first_name, self.surname) >= 2

    @property
    def could_be_name(self) -> bool:
        return self.listed_name or not self.ordinary


def word_hash(folded: str) -> int:
    return crc32(folded.encode(errors="surrogatepass"))


@cache
def _table() -> tuple[memoryview, bytes]:
    with np.load(DATA / "lexicon.npz") as stored:
        return np.cumsum(stored["hash_steps"], dtype=np.uint32).data, stored["columns"].T.tobytes()


def look_up(word: str) -> Entry:
    hashes, entries = _table()
    wanted, width = word_hash(fold(word)), len(Entry._fields)
    at = bisect_left(hashes, wanted)
    return Entry(*entries[at * width : (at + 1) * width]) if at < len(hashes) and hashes[at] == wanted else Entry()
