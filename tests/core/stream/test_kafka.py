import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource
from kafka.coordinator.assignors.range import RangePartitionAssignor

from groundwatch_collector import Collector
from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.stream.kafka import cluster, pieces
from tests.support import wait_for
from tests.support.kafka import SASL_PASSWORD, SASL_USER, new_prefix
from tests.support.streams import counted, read, read_to_end, span, spans_in, traces


@pytest.fixture(scope="module")
def admin(kafka_brokers):
    with closing(KafkaAdminClient(bootstrap_servers=kafka_brokers)) as client:
        yield client


@pytest.fixture(scope="module")
def outsider(kafka_brokers):
    with KafkaProducer(bootstrap_servers=kafka_brokers, enable_idempotence=False, compression_type="zstd") as producer:
        yield lambda topic, value: producer.send(topic, value, partition=0).get(60)


def raw_values(kafka, stream, topic, count):
    with closing(stream.foreign_consumer(f"{kafka.settings.kafka_prefix}.{topic}", "inspect")) as consumer:
        return [record.value for record in read(consumer, count)]


def test_topics_are_created_to_forget_within_a_day_and_keep_their_partitions(kafka, admin):
    kafka.open()
    name = f"{kafka.settings.kafka_prefix}.turns"
    config = admin.describe_configs([ConfigResource("topic", name)])["topic"][name]
    assert int(config["retention.ms"]["value"]) + int(config["segment.ms"]["value"]) < 24 * 3600_000
    assert kafka.open(kafka_partitions=7).partitions("turns") == 2


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"retention.ms": "-1"}, "24 hours"),
        ({"segment.ms": "604800000"}, "24 hours"),
        ({"cleanup.policy": "compact"}, "compact"),
        ({"max.message.bytes": "5000"}, "max.message.bytes"),
    ],
)
def test_an_existing_topic_that_would_not_do_is_refused(kafka, admin, config, cause):
    configs = {"retention.ms": "3600000", "segment.ms": "3600000"} | config
    admin.create_topics({f"{kafka.settings.kafka_prefix}.spans": {"configs": configs}}, wait_for_metadata=True)
    with pytest.raises(InputError, match=cause):
        kafka.open()


def test_tls_with_sasl(kafka, kafka_broker, monkeypatch):
    secure = {"kafka": kafka_broker.secure_address, "kafka_username": SASL_USER, "kafka_password": SASL_PASSWORD}
    stream = kafka.open(**secure, kafka_ca=kafka_broker.certificate)
    stream.append("spans", [(0, b"a")])
    assert read(kafka.consumer(stream), 1)[0].value == b"a"
    monkeypatch.setattr(cluster, "_BOOTSTRAP_SECONDS", 1)
    for wrong in ({"kafka_tls": True}, {"kafka_ca": kafka_broker.certificate, "kafka_password": "wrong"}):
        with pytest.raises(UnavailableError, match="SASL"):
            kafka.open(**secure | wrong)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kafka": "kafka://127.0.0.1:1"}, "host:port"),
        ({"kafka": "127.0.0.1:1", "kafka_username": "ana"}, "kafka_password"),
        ({"kafka": "127.0.0.1:1", "kafka_ca": "missing.pem"}, "PEM"),
    ],
)
def test_bad_settings_are_refused_before_connecting(embedded, options, cause):
    with pytest.raises(InputError, match=cause):
        embedded.open(**options)


def test_a_rebalance_revokes_before_it_replays_and_splits_the_partitions(kafka):
    stream = kafka.open()
    stream.append("spans", [(0, b"a"), (1, b"b")])
    first = kafka.consumer(stream)
    read_to_end(first, 2)
    with ThreadPoolExecutor(1) as pool:
        joining = pool.submit(read, kafka.consumer(stream), 1)
        batch = wait_for(lambda: (batch := first.poll(0.1)).revoked and batch, every=0)
        [kept], [moved] = batch.records or read(first, 1), joining.result()
    assert batch.revoked == {0, 1}
    assert {kept.value, moved.value} == {b"a", b"b"}
    first.commit({0: 1, 1: 1})
    assert stream.backlog("spans", "assemble") == 1


def test_a_slow_member_joins_a_rebalance_long_before_it_has_worked_through_what_it_fetched(kafka):
    stream = kafka.open()
    stream.append("spans", [(number % 2, bytes(50_000)) for number in range(400)])
    slow = kafka.consumer(stream)
    given = len(read(slow, 1))
    with ThreadPoolExecutor(1) as pool:
        joining = pool.submit(read, kafka.consumer(stream), 1)
        time.sleep(0.3 * given)
        while not (batch := slow.poll(0.1)).revoked:
            given += len(batch.records)
            assert len(batch.records) < 10 and given < 300
            time.sleep(0.3 * len(batch.records))
        assert joining.result()[0].offset == (batch.records or read(slow, 1))[0].offset == 0


def slow_to_share_out(monkeypatch, seconds):
    """Returns a list that gains an item at each rebalance."""
    assign, rounds = RangePartitionAssignor.assign, []
    monkeypatch.setattr(
        RangePartitionAssignor, "assign", lambda _, *given: rounds.append(time.sleep(seconds)) or assign(*given)
    )
    return rounds


def test_a_rebalance_that_ends_after_a_polls_time_is_not_begun_again(kafka, monkeypatch):
    stream = kafka.open()
    staying, leaving = kafka.consumer(stream), kafka.consumer(stream)
    with ThreadPoolExecutor(2) as pool:
        both = partial(pool.map, lambda member: member.poll(0.1), (staying, leaving))
        wait_for(lambda: list(both()) and len(staying._owned) == len(leaving._owned) == 1, every=0)
    rounds, poll = slow_to_share_out(monkeypatch, 0.7), KafkaConsumer.poll
    monkeypatch.setattr(KafkaConsumer, "poll", lambda *given: time.sleep(0.1) or poll(*given))  # a busy machine
    leaving.close()
    read_to_end(staying, 2)
    assert len(rounds) == 1


def test_a_member_that_is_slow_to_share_out_new_partitions_still_gets_them(kafka, admin, monkeypatch):
    stream = kafka.open()
    consumer = kafka.consumer(stream)
    read_to_end(consumer, 2)
    slow_to_share_out(monkeypatch, 0.3)
    monkeypatch.setattr("groundwatch_core.stream.kafka.consumer._JOIN_SECONDS", 0.25)
    name = f"{kafka.settings.kafka_prefix}.spans"
    admin.create_partitions({name: 3})
    # Left alone, the client looks at the topic every five minutes.
    wait_for(lambda: consumer._client.topics() and len(consumer._client.partitions_for_topic(name)) == 3)
    stream.append("spans", [(0, b"a")])
    assert [record.value for record in read_to_end(consumer, 3)] == [b"a"]


def test_topics_that_feed_one_store_are_refused_to_another(kafka):
    first = kafka.consumer(kafka.open(store_id="a"))
    late = kafka.consumer(kafka.open(store_id="b"), "turns", "score")
    read_to_end(first, 2)
    with pytest.raises(InputError, match="another store"):
        kafka.open(store_id="b")
    with pytest.raises(InputError, match="another store"):
        read_to_end(late, 2)
    late.close()
    kafka.open(store_id="a")


def test_records_that_expired_unread_are_counted(kafka, admin):
    stream, before = kafka.open(), counted("gaps")
    stream.append("spans", [(0, b"lost"), (0, b"kept"), (1, b"lost"), (1, b"lost")])
    name = f"{kafka.settings.kafka_prefix}.spans"
    admin.delete_records({TopicPartition(name, 0): 1, TopicPartition(name, 1): 2})
    assert [record.value for record in read_to_end(kafka.consumer(stream), 2)] == [b"kept"]
    assert counted("gaps") == before + 3


def test_a_commit_past_the_end_of_a_shortened_log_is_replaced_and_skips_nothing(kafka, admin):
    stream, prefix = kafka.open(), kafka.settings.kafka_prefix
    stream.append("spans", [(0, b"a"), (0, b"b")])
    admin.alter_group_offsets(
        f"{prefix}.assemble", {TopicPartition(f"{prefix}.spans", 0): OffsetAndMetadata(50, "", -1)}
    )
    consumer = kafka.consumer(stream)
    assert [record.value for record in read(consumer, 2)] == [b"a", b"b"]
    consumer.commit({0: 1})
    assert stream.backlog("spans", "assemble") == 1


def test_what_we_did_not_write_is_set_aside_sealed_and_committed_past(kafka, outsider):
    stream, before = kafka.open(), counted("set_aside")
    stream.append("spans", [(0, b"ana@example.com")])
    [ours] = raw_values(kafka, stream, "spans", 1)
    for junk in (b"plain ana@example.com", ours[:-1]):
        outsider(f"{kafka.settings.kafka_prefix}.spans", junk)
    consumer = kafka.consumer(stream)
    [record] = read_to_end(consumer, 2)
    consumer.commit({0: record.offset + 1})
    assert (counted("set_aside"), stream.backlog("spans", "assemble")) == (before + 2, 0)
    assert b"example.com" not in b"".join([ours, *raw_values(kafka, stream, "set-aside", 2)])


def test_the_collector_reads_the_opentelemetry_collectors_topic(kafka, admin, outsider):
    stream, topic = kafka.open(), new_prefix()
    settings = kafka.settings.model_copy(update={"kafka_traces_topic": topic, "otlp_port": 0, "grpc_port": 0})
    with pytest.raises(InputError, match=topic):
        Collector(stream, settings).start()
    admin.create_topics([topic], wait_for_metadata=True)
    outsider(topic, b"\xff\xff")
    outsider(topic, traces(*map(span, range(1, 9))).SerializeToString())
    collector = Collector(stream, settings)
    collector.start()
    try:
        records = read(kafka.consumer(stream), 2)
        wait_for(lambda: counted("set_aside", topic, "collect-traces") == 1)
        collector.check()
    finally:
        collector.stop()
    assert {record.partition for record in records} == {0, 1}
    assert len(spans_in(*(record.value for record in records))) == 8


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(), st.data())
def test_interleaved_and_repeated_pieces_lose_no_record_wherever_a_restart_falls(sizes, seed, data):
    rng = random.Random(seed)
    records = [bytes([number]) * size for number, size in enumerate(sizes)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "_PIECE_BYTES", 10)
        producers = [list(pieces.cut(record)) for record in records]
    log = []
    while producers := [rest for rest in producers if rest]:
        log += [rng.choice(producers).pop(0)] * rng.choice([1, 1, 2])

    def replay(start, end):
        joiner = pieces.Joiner()
        joined = {offset: joiner.add(offset, 0, log[offset]) for offset in range(start, end)}
        return joiner, {offset: record for offset, record in joined.items() if record}

    stop = data.draw(st.integers(0, len(log)))
    done = data.draw(st.integers(0, stop))
    joiner, before = replay(0, stop)
    _, after = replay(joiner.restart_point(done), len(log))
    assert {record for offset, record in before.items() if offset < done} | set(after.values()) == set(records)


def test_a_record_that_its_producer_never_finished_stops_holding_back_commits():
    joiner = pieces.Joiner()
    joiner.add(3, 1000, next(pieces.cut(bytes(2_000_000))))
    joiner.abandon(1010)
    assert joiner.restart_point(9) == 3
    joiner.abandon(2000)
    assert joiner.restart_point(9) == 9
