"""Two services may give the same ids to different people and conversations."""

import json
import time

from groundwatch_core.records import Statement
from groundwatch_signals.rates import cut_rates
from tests.support import run_command
from tests.support.turns import START, fill, make_turn


def namesakes(numbers=(0, 1), **fields):
    fields = {"user_id": "42", "conversation_id": "7"} | fields
    return [
        make_turn(number, service=service, question=f"a question for the {service}", **fields)
        for number, service in zip(numbers, ("shop", "bank"), strict=True)
    ]


def comment(service):
    return Statement(
        id=service, kind="rating", value=1, time=START + 9, service=service, conversation_id="7", comment=service
    )


def test_erasing_asks_for_the_service_and_spares_the_other(either_console):
    console, store = either_console, either_console.store
    turns, ana = console.fill(namesakes()), console.user("ana", "admin")
    fill(store, console.settings, [comment("shop"), comment("bank")])
    for turn in turns:
        ana.post("/api/v1/cases", json={"turn": turn.id}).raise_for_status()
    for subject in ({"kind": "user", "id": "42"}, {"kind": "conversation", "id": "7"}):
        refused = ana.post("/api/v1/erasure", json=subject)
        assert (refused.status_code, "bank, shop" in refused.text) == (400, True)
    done = ana.post("/api/v1/erasure", json={"kind": "user", "id": "42", "service": "shop"}).json()["message"]
    assert done.startswith("Erased 1 turns, 1 eval cases") and done.endswith("still stored for: bank.")

    console.fill([*turns, *namesakes((2, 3))])
    fill(store, console.settings, [comment("shop"), comment("unknown")])
    left = list(store.turns.find())
    assert [turn.service for turn in left] == store.verdicts.frame(0, time.time())["service"].tolist() == ["bank"] * 2
    assert [said.comment for said in store.statements.about([], left[0].conversation_id)] == ["bank"]
    assert json.loads(ana.get("/api/v1/cases").text)["origin"]["service"] == "bank"


def test_an_id_erased_from_its_only_service_stays_free_for_another(console):
    shop, bank = namesakes()
    console.fill([shop])
    erased = run_command("erase", "--user", "42", "--data", console.settings.data)
    assert "Erased 1 turns, 0 eval cases and 0 eval results from shop." in erased.stdout
    console.fill([shop, bank])
    assert [turn.service for turn in console.store.turns.find()] == ["bank"]
    mistyped = run_command("erase", "--user", "42", "--service", "bnak", "--data", console.settings.data)
    assert "still stored for: bank" in mistyped.stdout


def test_conversations_with_one_id_are_shown_counted_and_reviewed_apart(console):
    _, bank = console.fill(namesakes())
    ana, stored = console.user("ana", "reviewer"), console.store.turns.get(bank.id)
    for query, service, other in (({"turn": bank.id}, "bank", "shop"), ({"service": "shop"}, "shop", "bank")):
        shown = ana.get(f"/api/v1/conversations/{stored.conversation_id}", params=query).json()
        assert ([turn["service"] for turn in shown["turns"]], shown["namesakes"]) == ([service], [other])
    [rates] = cut_rates(console.store.verdicts.frames(0, time.time()), [()])
    assert rates.query("signal == 'escalation'")["trials"].tolist() == [1, 1]
    assert console.store.totals.read()["conversations"] == {("shop",): 1, ("bank",): 1}
    ana.post("/api/v1/review/draw", json={"service": "bank"})
    assert ana.get("/api/v1/review").json()["task"]["earlier"] == []
