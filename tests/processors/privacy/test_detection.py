from collections import Counter
from zlib import crc32

import pytest
from presidio_analyzer import AnalyzerEngine, RecognizerRegistry
from presidio_analyzer.nlp_engine import NoOpNlpEngine

from groundwatch_core.errors import InputError
from groundwatch_core.files import read_rows
from groundwatch_core.keys import Keys
from groundwatch_core.settings import load_settings
from groundwatch_processors.privacy import Pseudonymiser
from groundwatch_processors.privacy.presidio import presidio_recognisers
from tests.processors.privacy.cases import chat_cases, share, tally


def total(pseudonymiser, rows):
    return sum((tally(row, pseudonymiser.redact(row["text"]).spans) for row in rows), Counter())


def test_chat_cases_are_masked_and_stay_readable(pseudonymiser):
    counts = total(pseudonymiser, chat_cases())
    assert share(counts, "all") >= 0.93
    assert share(counts, "plain") <= 0.015


def test_names_in_held_out_booking_messages(pseudonymiser, shared):
    rows = [row for _, row in read_rows(shared / "data/pii/restaurants8k_en.jsonl.gz")]
    counts = total(pseudonymiser, [row for row in rows if crc32(row["id"].encode()) % 5 == 0])
    assert share(counts, "PERSON") >= 0.9
    assert share(counts, "plain") <= 0.015


@pytest.mark.parametrize(
    ("kind", "before", "value", "after"),
    [
        ("PERSON", "hola soy ", "jose munoz de la vega", " y no me llega"),
        ("PERSON", "Me llamo ", "Rosa Flores", " y pedí flores de color rosa."),
        ("PERSON", "AQUI É O ", "PAULO DOS SANTOS", ", CADÊ MEU PEDIDO"),
        ("PERSON", "https://example.com/u/", "maite.olabarri", "?tab=1"),
        ("SECRET", "password: ", "hunter", ""),
        ("SECRET", "", "sk_live_fakefakefakefake", ""),
        ("NATIONAL_ID", "DNI/NIE: ", "12345678 Z", ""),
        ("EMAIL", "escribe a ", "ana+tienda@example.com", "."),
        ("EMAIL", "it is ", "ana [at] example [dot] com", ""),
        ("PHONE", "", "+34 612 345 678", " 3 veces"),
        ("PHONE", "", "+34612345678", ", 2025"),
        ("PHONE", "", "612345678", ""),
        ("PHONE", "whatsapp:", "+5511987654321", ""),
        ("PHONE", "fica o ", "(11) 3456-7890", ""),
        ("PHONE", "tel. ", "4567-8901", ""),
        ("PHONE", "", "415.555.0132", ""),
        ("CARD", "", "4242 4242 4242 4242", " 12/28"),
        ("CARD", "my card number is ", "4242 4242 4242 4243", ""),
        ("IBAN", "", "ES91 2100 0418 4502 0005 1332", " para el abono"),
        ("IBAN", "", "MT84MALT011000012345MTLCAST001S", ""),
        ("NATIONAL_ID", "", "12.345.678-Z", ""),
        ("NATIONAL_ID", "", "x-1234567-l", ""),
        ("NATIONAL_ID", "", "52998224725", ""),
        ("NATIONAL_ID", "nif ", "123456789", ""),
        ("NATIONAL_ID", "", "00000000 0 ZZ4", ""),
        ("NATIONAL_ID", "", "12345678-5", ""),
        ("NATIONAL_ID", "", "20-26756539-3", ""),
        ("NATIONAL_ID", "C.C. ", "1.020.784.513", ""),
        ("NATIONAL_ID", "", "BOXW310820HNERXN09", ""),
        ("NATIONAL_ID", "", "536-90-4399", ""),
        ("NATIONAL_ID", "", "AB123456C", ""),
        ("NATIONAL_ID", "NHS number ", "943 476 5919", ""),
        ("ADDRESS", "envíalo a ", "C/ Mayor, 12, 4º A", ", gracias"),
        ("ADDRESS", "moro na ", "av. paulista 1000 apto 31", ""),
        ("ADDRESS", "ship to ", "221B Baker Street", " please"),
        ("IP", "from ", "198.51.100.23", ":8080"),
        ("SECRET", "key ", "AKIAFAKE0000FAKE1111", ""),
        ("SECRET", "?token=", "fake0000fake1111", "&page=2"),
        ("SECRET", "", "-----BEGIN PRIVATE KEY-----\nRkFLRQ==\n-----END PRIVATE KEY-----", ""),
    ],
)
def test_just_the_value_is_replaced(found, kind, before, value, after):
    assert found(before + value + after) == [(kind, value)]


def test_only_the_phone_among_other_numbers(found):
    text = "tienda-20260812-09 1767225600123 pedido 6027718365, 1.249,90 € 655 01 47 92 el 2026-08-12"
    assert found(text) == [("PHONE", "655 01 47 92")]


@pytest.mark.parametrize(
    "text",
    [
        "el pedido 612345678 no llega",
        "my order number is 4155550132",
        "el pedido es 2000004518273645 de ayer",
        '{"city": "Rosario", "color": "Celeste"}',
        "Renueva mi préstamo, que para usarla necesito más días",
        "the limit of 3 renewals is reached",
        "036dbfe1d8f6dd94453895345581b9ac",
        "order #4155550132",
        "cuesta 612.345.678 pesos",
        "llámame el 12-08-2026",
        "call me about order 88214470",
        "abrimos de 9.00 - 18.30",
        "version 10.2.0.1 on 127.0.0.1 at 12:30:45",
        "123e4567-e89b-12d3-a456-426614174000",
        "4bf92f3577b34da6a3ce929d0e0e4736",
        "logo@2x.png and react@18.2.0",
        "la calle está cortada desde hace 3 días",
        "my password is incorrect and the token is expired",
        "la clave es esperar 24h",
    ],
)
def test_what_is_not_personal_survives(found, text):
    assert found(text) == []


def test_pseudonyms_are_typed_stable_and_keyed(pseudonymiser, keys, settings):
    expected = keys.pseudonym("PERSON", "jose munoz")
    assert pseudonymiser.redact("Soy José Muñoz").text == f"Soy {expected}"
    assert pseudonymiser.redact("soy jose munoz").text == f"soy {expected}"
    assert pseudonymiser.redact("655 01 47 92").text == pseudonymiser.redact("655-014-792").text
    assert expected not in Pseudonymiser(Keys.from_secret("another"), settings).redact("Soy José Muñoz").text


def test_a_second_pass_changes_nothing(pseudonymiser):
    once = pseudonymiser.redact("Soy Ana Ruiz, ana@example.com, mi contraseña es gato1234, tel 655 01 47 92").text
    assert pseudonymiser.redact(once).text == once


def test_user_patterns_and_allow_list(keys):
    settings = load_settings(
        redact_patterns={"policy": r"POL-\d{4}", "MEMBER": r"socio (?P<value>\d+)"},
        redact_allow=["Clara Montes", "+34 900 100 200", "@tienda.example"],
    )
    text = "Soy Clara Montes (+34 900-100-200, ayuda@tienda.example): pol-1234, socio 77, ana@tienda.example.org"
    spans = Pseudonymiser(keys, settings).redact(text).spans
    assert [(span.type, text[span.start : span.end]) for span in spans] == [
        ("POLICY", "pol-1234"),
        ("MEMBER", "77"),
        ("EMAIL", "ana@tienda.example.org"),
    ]


@pytest.mark.parametrize(("patterns", "cause"), [({"A": "("}, "not a regular expression"), ({'a"b': "x"}, "a word")])
def test_a_bad_pattern_is_named(patterns, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(redact_patterns=patterns)


def test_the_recognisers_work_in_presidios_own_engine():
    engine = AnalyzerEngine(
        RecognizerRegistry(presidio_recognisers()),
        NoOpNlpEngine([{"lang_code": "en", "model_name": "no_op"}]),
    )
    results = engine.analyze("soy ana ruiz, tel 655 01 47 92", "en")
    assert {(result.entity_type, result.start, result.end) for result in results} == {
        ("PERSON", 4, 12),
        ("PHONE", 18, 30),
    }


def test_names_are_found_throughout_a_long_text(pseudonymiser):
    text = "".join(f"{'el envío llega pronto. ' * (number % 7)}Me llamo Ana Ruiz.\n" for number in range(600))
    assert [text[span.start : span.end] for span in pseudonymiser.redact(text).spans] == ["Ana Ruiz"] * 600
