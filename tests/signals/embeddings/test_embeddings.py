import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwatch_signals.embeddings import load_embeddings, split_words


def likeness(first, second):
    return float(np.dot(*load_embeddings().sentences([first, second])))


@pytest.mark.parametrize("translation", ["perdí mi tarjeta de crédito", "perdi meu cartão de crédito"])
def test_a_translation_is_closer_than_another_subject(translation):
    assert likeness("I lost my credit card", translation) > 0.8
    assert likeness("when does the pool open", translation) < 0.4


@pytest.mark.parametrize(
    ("typed", "meant"), [("kiero", "quiero"), ("umano", "humano"), ("atendnte", "atendente"), ("pasame", "pasa")]
)
def test_a_typo_is_read_as_the_word_meant(typed, meant):
    assert load_embeddings().word(typed).spelling == meant


def test_an_unknown_word_matches_only_itself():
    assert likeness("zx81qk", "ZX81QK") == pytest.approx(1)
    assert abs(likeness("zx81qk", "zx81qj")) < 0.4


def test_common_words_weigh_little():
    the, refund = load_embeddings().weights(["the", "refund"])
    assert the < refund / 10


def test_words_lose_case_accents_and_pseudonyms():
    assert split_words("¿Do\u0301nde está <PERSON_7f3a9c>? Don’t") == ["donde", "esta", "don't"]


@given(st.text(st.characters(), max_size=80))
def test_any_text_has_a_unit_vector_or_no_words(text):
    assert np.linalg.norm(load_embeddings().sentence(text)) == pytest.approx(min(1, len(split_words(text))), abs=1e-4)


def test_threads_that_ask_at_once_share_one_copy():
    script = """
from concurrent.futures import ThreadPoolExecutor
from groundwatch_signals.embeddings import load_embeddings

print(len(set(ThreadPoolExecutor(8).map(lambda _: load_embeddings(), range(8)))))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1\n"
