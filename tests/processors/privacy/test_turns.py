import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from groundwatch_core.records import Evidence, GuardDecision, Message, Step, ToolCall
from groundwatch_core.settings import load_settings
from groundwatch_processors.privacy import Pseudonymiser, scanning
from tests.processors.privacy.cases import chat_cases
from tests.support.turns import make_turn

EMAIL = "ana.ruiz@example.com"


@pytest.mark.parametrize("keep_text", [True, False])
def test_an_address_is_removed_from_every_field(pseudonymiser, keep_text):
    texts = ("service", "request_model", "response_model", "prompt_version", "retriever_version", "segment", "dialect")
    turn = make_turn(
        **dict.fromkeys((*texts, "question", "answer", "error"), f"for {EMAIL}"),
        history=[Message("user", EMAIL)],
        personal=["declared-1"],
        evidence=[Evidence(EMAIL, id=f"crm/{EMAIL}")],
        tools=[ToolCall(EMAIL, {EMAIL: [EMAIL]}, json.dumps({"to": EMAIL}), "failed", EMAIL)],
        steps=[Step("tool", f"GET /users/{EMAIL.replace('@', '%40')}")],
        guards=[GuardDecision(EMAIL, "blocked", EMAIL, EMAIL)],
    )
    before = msgspec.json.encode(turn)
    kept = pseudonymiser.redact_turn(turn, keep_text=keep_text).turn
    assert b"ruiz" not in msgspec.json.encode(kept)
    assert (kept.history, kept.personal, kept.tools[0].outcome) == ([], [], "failed")
    text_fields = (kept.question, kept.answer, kept.error, kept.evidence, kept.tools[0].result, kept.tools[0].reason)
    assert [field is not None for field in text_fields] == [keep_text] * 6
    assert msgspec.json.encode(turn) == before


def test_a_name_found_once_is_replaced_throughout(pseudonymiser, keys):
    turn = make_turn(
        question="la blusa rosa, ref MENDIETA/22",
        answer="Rosa: listo.",
        history=[Message("user", "Me llamo Rosa Mendieta")],
    )
    kept, name = pseudonymiser.redact_turn(turn, keep_text=True).turn, keys.pseudonym("PERSON", "rosa mendieta")
    assert (kept.question, kept.answer) == (f"la blusa rosa, ref {name}/22", f"{name}: listo.")


def test_a_first_name_that_two_people_share_stands_for_neither(pseudonymiser):
    result = pseudonymiser.redact("Ana Ruiz; Ana Prieto; Ana; Prieto", known=["Ana Ruiz", "Ana Prieto"])
    ruiz, prieto, first_name, surname = result.text.split("; ")
    assert len({ruiz, prieto, first_name}) == 3
    assert surname == prieto


def test_a_name_leaves_a_document_id_but_not_a_tools_name(pseudonymiser):
    turn = make_turn(
        personal=["Mark", "Zabaleta"], evidence=[Evidence("-", id="crm/zabaleta")], tools=[ToolCall("mark_paid")]
    )
    kept = pseudonymiser.redact_turn(turn, keep_text=True).turn
    assert kept.evidence[0].id.startswith("crm/<PERSON_")
    assert kept.tools[0].name == "mark_paid"


def test_declared_values_and_the_user_id_are_replaced(pseudonymiser):
    turn = make_turn(
        user_id="u-7781",
        personal=["Cielo Ventana", "locker 9"],
        segment="beta-u-7781",
        question="Ventana abierta en Locker 9 de u-7781, no u-77812",
    )
    kept = pseudonymiser.redact_turn(turn, keep_text=True).turn
    assert [word.split("_")[0] for word in kept.question.split()] == (
        ["<PERSON", "abierta", "en", "<PERSONAL", "de", "<USER", "no", "u-77812"]
    )
    assert kept.segment.startswith("beta-<USER_")


def test_a_short_user_id_is_replaced_only_where_it_is_one(pseudonymiser):
    turn = make_turn(user_id="42", tools=[ToolCall("buy", {"user_id": 42, "size": 42})])
    arguments = pseudonymiser.redact_turn(turn, keep_text=False).turn.tools[0].arguments
    assert arguments["user_id"].startswith("<USER_")
    assert arguments["size"] == 42


@pytest.mark.parametrize(
    "fields",
    [{"question": "hola, me llamo sol zabaleta"}, {"history": [Message("user", "soy sol zabaleta")]}],
)
def test_without_text_a_name_from_the_conversation_leaves_the_arguments(pseudonymiser, fields):
    turn = make_turn(tools=[ToolCall("search", {"path": "invoices/zabaleta_2026"})], **fields)
    arguments = pseudonymiser.redact_turn(turn, keep_text=False).turn.tools[0].arguments
    assert arguments["path"].startswith("invoices/<PERSON_")


@pytest.mark.parametrize("cap", range(0, 60, 3))
def test_the_cap_never_leaves_part_of_an_address(keys, cap):
    turn = make_turn(tools=[ToolCall("mail", {"note": f"please write to {EMAIL} " + "soon " * 9000, "x": [0] * 9000})])
    capped = Pseudonymiser(keys, load_settings(argument_chars=cap))
    kept = json.dumps(capped.redact_turn(turn, keep_text=False).turn.tools[0].arguments, ensure_ascii=False)
    assert "an" not in kept
    assert "…" in kept
    assert len(kept) < cap + 40


def test_edits_move_offsets_into_the_stored_text(pseudonymiser):
    raw = f"Escribe a {EMAIL}. El envío tarda 3 días."
    redaction = pseudonymiser.redact_turn(
        make_turn(answer=raw, evidence=[Evidence("-"), Evidence(raw)]), keep_text=True
    )
    [(start, end, length)] = redaction.answer_edits
    assert redaction.turn.answer[raw.index("El envío") + length - (end - start) :] == "El envío tarda 3 días."
    assert redaction.evidence_edits == [[], redaction.answer_edits]


@pytest.mark.parametrize(
    "label",
    [
        "gpt-4o-mini-2024-07-18",
        "claude-sonnet-4",
        "claude-3-5-haiku-20241022",
        "tienda-20260812-09",
        "find_order",
        "v7",
        "doc-4821",
        "meta-llama/Meta-Llama-3.1-70B-Instruct-Turbo",
        "us.anthropic.claude-opus-4-20250514-v1:0",
        "mark_order_paid",
        "1.2.3.4",
        "202608120930",
        "20260812",
        "2026.08.12.1",
        "gemini-1.5-pro@001",
        "sofia-assistant",
        "key-facts-20260812 20260812093015",
        "es-MX",
    ],
)
def test_ordinary_labels_are_left_alone(pseudonymiser, label):
    assert pseudonymiser.label(label) == label


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        ("sms +34655014792", "PHONE"),
        ("GET /clientes/12345678Z", "NATIONAL_ID"),
        ("cliente_529.982.247-25.pdf", "NATIONAL_ID"),
        ("sk-FAKE0000FAKE1111FAKE2222", "SECRET"),
        ("contratos/maria_gonzalez.pdf", "PERSON"),
    ],
)
def test_personal_data_leaves_a_label(pseudonymiser, label, kind):
    assert f"<{kind}_" in pseudonymiser.label(label)


def test_threads_agree_while_the_cache_turns_over(keys, settings, pseudonymiser, monkeypatch):
    texts = [row["text"] for row in chat_cases()] * 3
    expected = [pseudonymiser.redact(text) for text in texts]
    monkeypatch.setattr(scanning, "CACHE_BYTES", 40_000)
    fresh = Pseudonymiser(keys, settings)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fresh.redact, texts)) == expected
    assert 0 < fresh._scanner._cached_bytes <= 40_000


def test_pseudonymising_loads_no_spacy_and_opens_no_connection():
    script = """
import sys
from groundwatch_core.keys import Keys
from groundwatch_core.settings import load_settings
from groundwatch_processors.privacy import Pseudonymiser

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event)
        raise OSError(event)

sys.addaudithook(refuse)
pseudonymiser = Pseudonymiser(Keys.from_secret("test"), load_settings())
print(len(pseudonymiser.redact("Soy Ana Ruiz, ana@example.com").spans), "spacy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "2 False\n"
