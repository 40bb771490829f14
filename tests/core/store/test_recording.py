import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import exc, text

from groundwatch_core.errors import InputError
from groundwatch_core.records import Claim, Conduct, Evidence, Grounding, Step, ToolCall, Verdict
from groundwatch_core.store import open_store, schema
from groundwatch_processors.privacy import Pseudonymiser
from tests.support.turns import START, fill, make_turn, make_verdict


def total(store, name):
    return sum(store.totals.read()[name].values())


def keeping_all(settings):
    return settings.model_copy(update={"sample_rate": 1})


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # only PostgreSQL can compare them
def test_the_migrations_give_the_schema(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_store_from_a_newer_release_is_refused(store, settings):
    with store.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Groundwatch"):
        open_store(settings)


def test_the_same_turns_twice_count_once(store, settings):
    turns = [make_turn(n, conversation_id=f"chat-{n // 2}", cost_usd=0.25, input_tokens=100) for n in range(4)]
    for some in (turns[:3] + turns[:1], turns):
        fill(store, settings, some, [make_verdict(True, False)] * 4)
    counted = [total(store, name) for name in ("turns", "conversations", "cost_usd", "tokens", "claims")]
    assert counted == [4, 2, 1, 400, 8]
    assert len(list(store.turns.find())) == len(store.verdicts.frame(0, 2 * START)) == 4


@pytest.mark.parametrize("order", [1, -1])
def test_a_fragment_never_makes_a_second_turn(store, settings, order):
    whole = make_turn(duration=10)
    fragment = make_turn(span_id="ab" * 8, time=START + 2, anchored=False)
    for turn in [whole, fragment][::order]:
        fill(store, settings, [turn], [make_verdict(True)])
    assert total(store, "turns") == total(store, "claims") == 1
    fill(store, settings, [make_turn(span_id="cd" * 8, time=START + 60, anchored=False)])
    assert total(store, "turns") == 2


def test_a_turn_sent_again_with_a_later_time_counts_once(store, settings):
    for moment in (START, START + 3600):
        fill(store, settings, [make_turn(time=moment)], [make_verdict(True)])
    assert total(store, "turns") == total(store, "claims") == 1


def test_whole_conversations_are_sampled_and_the_rest_keep_no_text(store, settings):
    tool = ToolCall("find_order", {"order": "A-17"}, {"status": "shipped"}, "ok")
    fill(store, settings, [make_turn(n, conversation_id=f"chat-{n // 3}", tools=[tool]) for n in range(1800)])
    kept = {}
    for turn in store.turns.find():
        kept.setdefault(turn.conversation_id, set()).add(turn.sampled)
        assert turn.tools[0].arguments == {"order": "A-17"}
        assert {turn.question is None, turn.answer is None, turn.tools[0].result is None} == {not turn.sampled}
    assert all(len(choices) == 1 for choices in kept.values())
    assert 15 <= sum(True in choices for choices in kept.values()) <= 48


def test_claims_point_into_the_pseudonymised_text(store, settings):
    answer, source = "Escribí a ana.ruiz@example.com. El envío es gratis.", "De eva@example.com: tarda 3 días."
    claim = Claim(answer.index("El"), len(answer), False, 0.1, 0, source.index("tarda"), len(source))
    turn = make_turn(answer=answer, evidence=[Evidence(source)])
    fill(store, keeping_all(settings), [turn], [Verdict(Grounding("judged", [claim], 0.1, "s"), Conduct())])
    stored = store.turns.get(turn.id)
    (claim,) = stored.claims
    assert "<EMAIL_" in stored.answer
    assert stored.answer[claim.start : claim.end] == "El envío es gratis."
    assert stored.sources[0][claim.source_start : claim.source_end] == "tarda 3 días."


def test_text_is_dropped_and_counted_when_pseudonymising_fails(store, settings, monkeypatch, caplog):
    def fail(_self, turn, **_):
        raise ValueError(turn.question)

    monkeypatch.setattr(Pseudonymiser, "redact_turn", fail)
    turn = make_turn(question="soy ana@example.com", tools=[ToolCall("ana@example.com", {"to": "ana"})], input_tokens=7)
    fill(store, keeping_all(settings), [turn])
    stored = store.turns.get(turn.id)
    assert (stored.text_state, stored.input_tokens, total(store, "text_dropped")) == ("dropped", 7, 1)
    assert "ana" not in repr(stored) + caplog.text


def test_series_stay_under_a_cap_and_totals_hold(store, settings):
    turns = [make_turn(n, prompt_version=f"v{n}", tools=[ToolCall(f"tool_{n}", outcome="ok")]) for n in range(10_000)]
    for at in range(0, 10_000, 2500):
        fill(store, settings, turns[at : at + 2500])
    totals = store.totals.read()
    for name in ("turns", "tool_calls"):
        assert len(totals[name]) == settings.max_label_values + 1
        assert sum(totals[name].values()) == 10_000


def test_a_partly_priced_turn_adds_what_is_known(store, settings):
    steps = [Step("model", "priced", cost_usd=0.5), Step("model", "new")]
    fill(store, settings, [make_turn(steps=steps, unpriced_tokens=300)])
    assert (total(store, "cost_usd"), total(store, "unpriced_tokens")) == (0.5, 300)


def test_eval_traffic_is_stored_but_not_counted(store, settings):
    fill(store, settings, [make_turn(traffic="eval")], [make_verdict(False)])
    assert len(list(store.turns.find(traffic=None))) == 1
    assert total(store, "turns") == total(store, "claims") == len(store.verdicts.frame(0, 2 * START)) == 0


@pytest.mark.parametrize(
    ("time", "observed"), [(0.5 * START, START - 600), (START - 5, START - 5), (START + 9e5, START)]
)
def test_a_live_turn_counts_near_its_arrival_whatever_its_clock(store, settings, time, observed):
    turn = make_turn(time=time, arrival=START)
    fill(store, settings, [turn], [make_verdict(True)])
    assert store.verdicts.frame(0, 2 * START)["time"].tolist() == [observed]
    assert store.turns.get(turn.id).time == time


def test_frames_never_split_a_conversation(store, settings, monkeypatch):
    monkeypatch.setattr("groundwatch_core.store.frames._ROWS_A_FRAME", 4)
    turns = [make_turn(n, conversation_id=f"chat-{n % 7 if n < 30 else 0}") for n in range(40)]
    fill(store, settings, turns, [make_verdict(True)] * 40)
    frames = list(store.verdicts.frames(0, 2 * START))
    assert len(frames) > 2
    assert (sum(map(len, frames)), sum(frame["conversation_id"].nunique() for frame in frames)) == (40, 7)


@pytest.mark.parametrize("change", ["UPDATE audit SET actor = 'nobody'", "DELETE FROM audit"])
def test_the_audit_log_cannot_be_changed(store, change):
    store.audit.record("export", actor="ana")
    with pytest.raises(exc.DBAPIError, match="append-only"), store.database.write() as connection:
        connection.execute(text(change))
    assert [entry.actor for entry in store.audit.entries()] == ["ana"]


def test_a_lease_has_one_holder_until_it_expires(store):
    held = [
        store.leases.hold("job", holder, now, 10)
        for holder, now in (("a", 0), ("b", 5), ("a", 9), ("b", 15), ("b", 19))
    ]
    assert held == [True, False, True, False, True]
