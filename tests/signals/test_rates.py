import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from groundwatch_core.errors import InputError
from groundwatch_core.records import Conduct, Grounding, Verdict
from groundwatch_core.store.schema import FLAGS
from groundwatch_signals.rates import cut_rates, load_rates, of_latest_scorer
from tests.support.turns import START, fill, make_turn, make_verdict


def rates_of(store, by=()):
    return cut_rates(store.verdicts.frames(0, 2 * START), [by])[0]


def simulated(conversations, grounded, **columns):
    blank = dict.fromkeys((*FLAGS, "rating", "cost_usd", "claims_judged", "claims_supported"), np.nan)
    named = {"time": START, "service": "shop", "scorer": "s", "conduct_scorer": "c", "grounding_state": "judged"}
    return pd.DataFrame(blank | named | {"conversation_id": conversations, "grounded": grounded * 1.0} | columns)


def test_each_rate_is_over_its_own_unit_and_unknowns_stay_out(store, settings):
    turns = [make_turn(n, conversation_id=chat) for n, chat in enumerate("aaabc")]
    verdicts = [
        make_verdict(True, True, False),
        make_verdict(True, correction=True, escalation=True),
        make_verdict(correction=False, escalation=True, dont_know=True),
        make_verdict(True),
        Verdict(Grounding("unscored"), Conduct(scorer="c")),
    ]
    fill(store, settings, turns, verdicts)
    counts = {row.signal: (row.successes, row.trials) for row in rates_of(store).itertuples()}
    assert counts == {
        "groundedness": (4, 5),
        "grounded": (2, 3),
        "escalation": (1, 2),
        "correction": (1, 2),
        "dont_know": (1, 4),
        "false_claim": (0, 4),
        "scored": (3, 4),
    }


def test_scorers_are_never_pooled(store, settings):
    verdicts = [make_verdict(True, scorer="old"), make_verdict(False, scorer="new")]
    fill(store, settings, [make_turn(0), make_turn(1)], verdicts)
    grounded = rates_of(store).query("signal == 'grounded'")
    assert dict(zip(grounded["scorer"], grounded["rate"], strict=True)) == {"old": 1, "new": 0}
    assert of_latest_scorer(grounded)["scorer"].tolist() == ["new"]


def test_an_unpriced_model_does_not_make_conversations_seem_cheaper(store, settings):
    costs = [("a", 0.25), ("a", 0.25), ("b", 0.25), ("b", None), ("c", None)]
    turns = [make_turn(n, conversation_id=chat, cost_usd=cost) for n, (chat, cost) in enumerate(costs)]
    fill(store, settings, turns, [make_verdict(True)] * 5)
    assert rates_of(store).query("signal == 'cost'")["rate"].tolist() == [0.5]


def test_with_one_turn_a_conversation_the_interval_is_wilsons():
    (found,) = (
        cut_rates([simulated(np.arange(1000), np.arange(1000) < 900)], [()])[0]
        .query("signal == 'grounded'")
        .itertuples()
    )
    assert (found.low, found.high) == pytest.approx(proportion_confint(900, 1000, method="wilson"), abs=1e-4)


def test_the_interval_covers_when_a_conversations_turns_are_alike():
    rng = np.random.default_rng(7)
    runs, conversations = 600, 150
    sizes = rng.integers(1, 9, runs * conversations)
    chat = np.repeat(np.arange(len(sizes)), sizes)
    grounded = rng.random(len(chat)) < rng.beta(0.85, 0.15, len(sizes))[chat]
    frame = simulated(chat, grounded, segment=(chat // conversations).astype(str))
    found = cut_rates([frame], [["segment"]])[0].query("signal == 'grounded'")
    assert 0.93 <= ((found["low"] <= 0.85) & (found["high"] >= 0.85)).mean() <= 0.975
    low, high = proportion_confint(found["successes"], found["trials"], method="wilson")
    assert ((low <= 0.85) & (high >= 0.85)).mean() < 0.85


def test_load_rates_cuts_by_a_dimension_and_by_time(store, settings):
    turns = [make_turn(n * 43200, segment="pro" if n % 2 else None) for n in range(4)]
    fill(store, settings, turns, [make_verdict(n % 2 == 0) for n in range(4)])
    period = {"since": "2026-01-01", "until": "2026-12-01"}
    grounded = load_rates(settings.data, by="segment", **period).query("signal == 'grounded'")
    assert dict(zip(grounded["segment"].fillna("none"), grounded["rate"], strict=True)) == {"pro": 0, "none": 1}
    assert load_rates(settings.data, by=["day"], **period)["day"].min() == pd.Timestamp("2026-05-28", tz="UTC")
    assert load_rates(settings.data, since="2020-01-01", until="2020-01-02").empty
    with pytest.raises(InputError, match="cannot cut by 'user_id'"):
        load_rates(settings.data, by="user_id")
