# /// script
# requires-python = ">=3.11"
# dependencies = ["groundwatch[pipeline]", "faker", "mimesis", "pyspellchecker", "safetensors"]
# [tool.uv.sources]
# groundwatch = { path = "../..", editable = true }
# ///
"""Build the lexicon of the name tagger: uv run training/names/build_lexicon.py"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import word_lists
from safetensors import safe_open
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from word_lists import MBERT, XLM_R, download

from groundwatch_core.text import fold
from groundwatch_processors.privacy.lexicon import DATA, PARTICLES, Entry, word_hash

LETTERS = re.compile(r"[a-z]{2,}")
SPANISH_ENDINGS = {
    "ar": "o as a amos an e aste aron aba aban ado ada ados adas ando are ara aran aria es en ame arme arlo arla alo",
    "er": "o es e emos en i iste io ieron ia ian ido ida idos idas iendo ere era eran eria a as an erme erlo",
    "ir": "o es e imos en i iste io ieron ia ian ido ida idos idas iendo ire ira iran iria a as an irme irlo",
}

Table = defaultdict[str, dict[str, int]]


def add_names(table: Table, column: str, lists: dict[str, list[str]]) -> None:
    languages: defaultdict[str, set[str]] = defaultdict(set)
    for locale, names in lists.items():
        for word in {word for name in names for word in re.findall(r"[^\W\d]{2,}", fold(name))} - PARTICLES:
            languages[word].add("ours" if word_lists.is_ours(locale) else locale[:2])
    for word, seen in languages.items():
        table[word][column] = 3 if "ours" in seen else min(len(seen), 2)


def inflections(language: str, word: str, count: int) -> Iterator[str]:
    """The Spanish list holds few inflections and the English one undercounts them, so they are made here."""
    if language == "es" and word[-2:] in SPANISH_ENDINGS and count > 200:
        yield from (word[:-2] + ending for ending in SPANISH_ENDINGS[word[-2:]].split())
        yield from (word + pronoun for pronoun in ("la", "los", "las", "le", "se") if count > 2000)
        # Which verbs change their stem (renovar, renueva) is not listed, and a form too many does no harm.
        changed = re.sub(r"[eo](?=[^aeiou]+$)", lambda vowel: "ie" if vowel[0] == "e" else "ue", word[:-2])
        yield from (changed + ending for ending in ("o", "a", "as", "an", "e", "es", "en"))
    elif language != "pt" and count > 200:
        yield word + ("s" if language == "en" or word[-1] in "aeiou" else "es")


def add_frequencies(table: Table) -> None:
    for column, language, scale in (("spanish", "es", 1), ("portuguese", "pt", 1.5), ("english", "en", 0.5)):
        for word, count in word_lists.word_counts(language).items():
            word = fold(word)
            if not word.isalpha() or (count <= 50 and word not in table and language == "pt"):
                continue
            level = 1 if count <= 50 else int(np.clip(math.log(count * scale / 20, 4) + 1, 1, 7))
            table[word][column] = max(table[word].get(column, 0), level)
            is_name = language == "en" and Entry(**table[word]).listed_name
            for form in () if is_name else inflections(language, word, count):
                known = table.get(form, {})
                if not ("first_name" in known or "surname" in known):
                    table[form][column] = max(known.get(column, 0), 3 if level > 3 else 2)


def add_capitalisation(table: Table) -> None:
    """XLM-R's tokenizer is a unigram model of web text, so it knows how often a word has a capital."""
    lower: defaultdict[str, float] = defaultdict(float)
    upper: defaultdict[str, float] = defaultdict(float)
    for piece, score in word_lists.vocabulary(XLM_R):
        if piece[0] == "▁" and LETTERS.fullmatch(word := fold(piece[1:])) and not piece.isupper():
            (lower if piece[1].islower() else upper)[word] += math.exp(score)
    rarest = math.exp(-14.5)
    for word in lower.keys() | upper.keys():
        if word in table or word in upper or len(word) > 4:
            ratio = math.log((upper[word] + rarest) / (lower[word] + rarest))
            table[word]["capitalised"] = int(np.clip(round(5 + ratio * 1.2), 1, 9))


def add_likeness(table: Table) -> None:
    """Probe mBERT's input embeddings for people and places, which reaches names that no list has."""
    with safe_open(download(MBERT, "model.safetensors"), "np") as weights:
        embeddings = weights.get_tensor("bert.embeddings.word_embeddings.weight")
    vocabulary = word_lists.vocabulary(MBERT)
    tokens = {fold(token): at for token, at in sorted(vocabulary.items(), key=lambda item: -item[1]) if token.istitle()}
    words = [word for word in tokens if LETTERS.fullmatch(word) and len(word) > 2]
    vectors = embeddings[[tokens[word] for word in words]]
    vectors = (vectors - vectors.mean(0)) / vectors.std()
    entries = [Entry(**table[word]) for word in words]
    everyday = np.array([entry.ordinary for entry in entries])
    place = np.array([entry.place > 0 for entry in entries])
    listed = np.array([max(entry.first_name, entry.surname) > 0 for entry in entries])
    for column, target in (("like_person", listed & ~place & ~everyday), ("like_place", place)):
        # Predicted out of fold, so that a listed word scores as an unlisted one would.
        probe = LogisticRegression(C=0.003, max_iter=60, class_weight="balanced")
        order = np.random.default_rng(0).permutation(len(words))
        odds = cross_val_predict(probe, vectors[order], target[order], cv=4, method="decision_function")
        for at, level in zip(order, np.clip(np.round(4.5 + odds * 0.8), 1, 8), strict=True):
            table[words[at]][column] = int(level)
    for word in words:
        if not table[word].get("capitalised") and word not in vocabulary and not Entry(**table[word]).ordinary:
            table[word]["capitalised"] = 6


def main() -> None:
    table: Table = defaultdict(dict)
    add_names(table, "first_name", word_lists.first_names())
    add_names(table, "surname", word_lists.surnames())
    for names in word_lists.places().values():
        for name in names:
            if name.isalpha():
                table[fold(name)]["place"] = 1
    add_frequencies(table)
    add_capitalisation(table)
    add_likeness(table)
    entries = {word_hash(word): Entry(**table[word]) for word in sorted(table, key=lambda word: (-len(word), word))}
    hashes = np.array(sorted(entries), np.uint32)
    columns = np.array([entries[key] for key in hashes.tolist()], np.uint8).T.copy()
    np.savez_compressed(DATA / "lexicon.npz", hash_steps=np.diff(hashes, prepend=np.uint32(0)), columns=columns)
    print(f"{len(hashes):,} words")


if __name__ == "__main__":
    main()
