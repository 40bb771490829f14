"""The jobs that keep rates, rollups and the detector's counts read only what changed, and agree with a full read."""

import random

import pytest
from pydantic import SecretStr

from groundwatch_alerts import hours, metrics
from groundwatch_alerts.hours import Hours
from groundwatch_alerts.job import AlertsJob
from groundwatch_alerts.metrics import RecentRates
from groundwatch_alerts.tally import tally
from groundwatch_app.console.summing import RollupJob
from groundwatch_app.console.trends import Trend
from groundwatch_core.records import Statement
from groundwatch_core.store import frames, open_store
from groundwatch_signals.rates import cut_rates
from tests.support.turns import START, fill, make_turn, make_verdict

HOUR = int(START // 3600 * 3600)


@pytest.fixture
def rows_read(monkeypatch):
    """The size of each frame that is read, with limits so low that a few hundred turns make a busy hour."""
    sizes, make = [], frames._frame
    monkeypatch.setattr(frames, "_frame", lambda connection, rows: sizes.append(len(rows)) or make(connection, rows))
    monkeypatch.setattr(frames, "_ROWS_A_FRAME", 60)
    monkeypatch.setattr(frames, "_MOST_ROWS_TOGETHER", 120)
    monkeypatch.setattr(hours, "_WORTH_SAVING", 10)
    monkeypatch.setattr(metrics, "_FEW_TURNS", 10)
    monkeypatch.setattr("groundwatch_app.console.summing._WORTH_HOLDING", 10)
    return sizes


def add(store, settings, numbers, **fields):
    """A turn every ten seconds, in conversations of three that run for eight minutes. A user has two of them."""
    turns, scored = [], []
    for n in numbers:
        rng, chat = random.Random(n), n // 75 * 25 + n % 25
        ids = {"conversation_id": f"c{chat}", "user_id": f"u{chat % 50}"}
        turns.append(make_turn(n, time=HOUR + 10 * n, cost_usd=rng.random(), **ids | fields))
        scored.append(make_verdict(True, rng.random() < 0.7, escalation=rng.random() < 0.3))
    fill(store, settings.model_copy(update={"sample_rate": 0}), turns, scored)
    return turns


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(settings, request):
    url = SecretStr(request.getfixturevalue("postgres_url")) if request.param == "postgresql" else None
    with open_store(settings.model_copy(update={"database": url})) as store:
        yield store


def test_new_late_and_stated_turns_give_what_a_full_read_gives(either_store, settings, rows_read):
    store = either_store
    rates, rollups, counted = RecentRates(store), RollupJob(store), Hours(store, "shop")

    def catch_up(now):
        rates._rest_until = rollups._rest_until = 0
        rates.tick(now)
        rollups.tick(now)
        return counted.counts({HOUR: store.verdicts.activity()["shop", HOUR]})

    first, *_ = add(store, settings, [n for n in range(200) if n != 80])
    catch_up(HOUR + 2000)
    add(store, settings, [80, *range(200, 240)])
    catch_up(HOUR + 2400)
    fill(store, settings, [Statement(id="s", kind="rating", time=HOUR + 2410, turn_id=first.id, value=1)])
    counts = catch_up(HOUR + 2500)

    [whole] = cut_rates(store.verdicts.frames(0, 2 * START), [()])
    columns = ["successes", "trials", "rate", "low", "high"]
    assert Trend(store, "shop", 0, 2 * START).rates()[columns].to_numpy() == pytest.approx(whole[columns].to_numpy())
    gauges = {(s.name, s.labels.get("signal")): s.value for family in rates.collect() for s in family.samples}
    for row in whole.query("signal in ('groundedness', 'escalation', 'rating')").itertuples():
        assert gauges["groundwatch_signal_rate_low", row.signal] == pytest.approx(row.low)
    for key, groups in tally(store.verdicts.frame(0, 2 * START)).items():
        for group, series in groups.items():
            assert counts[key][group].counts == pytest.approx(series.counts)


@pytest.mark.parametrize(
    "make_job", [lambda store, _: RecentRates(store), lambda store, _: RollupJob(store), AlertsJob]
)
def test_a_job_reads_the_new_turns_and_their_conversations_and_then_nothing(store, settings, rows_read, make_job):
    job = make_job(store, settings)
    add(store, settings, range(210))
    job.tick(HOUR + 2100)
    add(store, settings, [210])
    rows_read.clear()
    job.tick(HOUR + 2800)
    assert 0 < sum(rows_read) <= 6
    rows_read.clear()
    job.tick(HOUR + 3500)
    assert sum(rows_read) == 0


def test_a_busy_hour_slides_without_being_read(store, settings, rows_read):
    rates = RecentRates(store)
    add(store, settings, range(300))
    rates.tick(HOUR + 3000)
    rows_read.clear()
    rates.tick(HOUR + 3600 + 1500)
    assert sum(rows_read) == 0
    [whole] = cut_rates(store.verdicts.frames(HOUR + 1500, 2 * START), [()])
    shown = {sample.labels["signal"]: sample.value for sample in rates.collect()[0].samples}
    assert shown == pytest.approx(dict(whole.set_index("signal")["rate"].drop(["cost", "scored"])))


def test_turns_with_no_known_verdict_are_not_read_again_either(store, settings, rows_read):
    unknown = make_verdict(dont_know=None, escalation=None, false_claim=None)
    fill(store, settings, [make_turn(n, time=HOUR + n) for n in range(20)], [unknown] * 20)
    rates = RecentRates(store)
    for now in (HOUR + 100, HOUR + 200):
        rates.tick(now)
    assert sum(rows_read) == 20
    assert [family.name for family in rates.collect() if family.samples] == ["groundwatch_last_turn_timestamp_seconds"]


def test_a_version_for_each_turn_leaves_an_hours_totals_whole(store, settings):
    turns = [make_turn(n, time=HOUR, prompt_version=f"v{n}") for n in range(150)]
    fill(store, settings.model_copy(update={"sample_rate": 0}), turns, [make_verdict(True)] * 150)
    RollupJob(store).tick(HOUR)
    trend = Trend(store, "shop", 0, 2 * START)
    assert set(trend.rates()["trials"]) == {150}
    assert list(trend.turns_by("prompt_version").values()) == [1] * 30


def test_an_id_that_stands_for_everybody_does_not_make_one_large_frame(store, settings, rows_read):
    add(store, settings, range(300), user_id="anonymous")
    assert sum(map(len, store.verdicts.frames(0, 2 * START, by_person=True))) == 300
    assert max(rows_read) <= 120
