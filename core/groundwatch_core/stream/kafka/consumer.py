"""One member of a Kafka consumer group."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors

from groundwatch_core.errors import InputError
from groundwatch_core.stream import Batch, Record, rules
from groundwatch_core.stream.kafka.cluster import REQUEST_SECONDS, Cluster, outages
from groundwatch_core.stream.kafka.pieces import Joiner, is_piece
from groundwatch_core.stream.sealing import Sealer

_SURVEY_SECONDS = 1.0
_JOIN_SECONDS = 5.0
_BATCH_SECONDS = 1.0
_SHORTEST_WAIT_SECONDS = 0.05  # the client gives up on its own housekeeping when its time runs out
_OWNED_BY_ANOTHER = (
    errors.CommitFailedError,
    errors.RebalanceInProgressError,
    errors.IllegalGenerationError,
    errors.UnknownMemberIdError,
)


@dataclass(slots=True)
class _Partition:
    committed: int
    next: int  # the first offset not yet read
    delivered: int  # just past the last record that the stage was given
    done: int  # just past the last record that the stage has finished with
    joiner: Joiner = field(default_factory=Joiner)

    def restart_point(self) -> int:
        # A stage that has finished all it was given has also finished with what was skipped since.
        return self.joiner.restart_point(self.next if self.done >= self.delivered else self.done)


class _Pace:
    """Sizes batches by how fast the stage works, since a rebalance stops the group until every member has polled."""

    def __init__(self) -> None:
        self._limit = 64 * 1024.0
        self._given = 0
        self._given_at = 0.0

    def hand_over(self, batch: Batch) -> None:
        self._given, self._given_at = sum(len(record.value) for record in batch.records), time.monotonic()

    def batch_bytes(self) -> float:
        if self._given:
            seconds = max(time.monotonic() - self._given_at, 1e-6)
            # A small batch's time is mostly overhead, so a quick one is never a reason to shrink.
            paced = self._given * _BATCH_SECONDS / seconds
            self._limit = min(paced if seconds > _BATCH_SECONDS else max(paced, self._limit), rules.BATCH_BYTES)
            self._given = 0
        return self._limit


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    """The client calls this from its own thread, where it cannot commit, and only during a poll.

    If a poll's time runs out amid a rebalance, kafka-python 3.0 mishandles the rest. It throws away a join that ends
    before the next poll, and the whole group starts over. One that it began for a change in the topic it forgets, and
    then owns nothing for good. Neither can be helped through its public methods.
    """

    def __init__(self, client: KafkaConsumer) -> None:
        self._coordinator = client._coordinator
        join = self._coordinator.ensure_active_group
        self._coordinator.ensure_active_group = lambda timeout_ms: join(_JOIN_SECONDS * 1000)
        self.generation = 0
        self.assigned: set[int] | None = None

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.generation += 1
        self.assigned = None
        self._coordinator.request_rejoin()  # one that was asked for is not forgotten

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.generation += 1
        self.assigned = {at.partition for at in assigned}


class GroupMember:
    """Every rebalance takes all partitions away, and they are read again from what was committed."""

    def __init__(
        self,
        cluster: Cluster,
        name: str,
        labels: tuple[str, str],
        sealer: Sealer | None,
        keep: Callable[[Record], None],
    ) -> None:
        self._cluster = cluster
        self._name = name
        self._topic, self._group = labels
        self._sealer = sealer
        self._keep = keep
        self._generation = 0
        self._owned: dict[int, _Partition] = {}
        self._revoked: set[int] = set()
        self._fetched: deque[Any] = deque()
        self._ready: list[Record] = []  # kept across a failed poll, since the client will not fetch them again
        self._next_survey = self._polled_at = 0.0
        self._pace = _Pace()
        self._last_set_aside: tuple[int, int] | None = None
        self._lag = rules.LAG.labels(*labels)
        rules.expose_counters(*labels)
        session_ms = int(cluster.settings.kafka_session_timeout * 1000)
        with outages("accept a connection"):
            self._client = KafkaConsumer(
                **cluster.client_options,
                group_id=cluster.name(self._group),
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                allow_auto_create_topics=False,
                metrics_enabled=False,
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=min(2000, session_ms // 6),
                max_poll_records=rules.BATCH_RECORDS,
                fetch_max_bytes=rules.BATCH_BYTES,
                # Fewer, fuller batches cost every stage less, and a quarter of a second is not missed.
                fetch_min_bytes=256 * 1024,
                fetch_max_wait_ms=250,
            )
        self._rebalances = _Rebalances(self._client)
        self._client.subscribe([name], listener=self._rebalances)

    def poll(self, timeout: float) -> Batch:
        limit = self._pace.batch_bytes()
        with outages("deliver records"):
            generation, ends = self._generation, self._survey()
            if not self._fetched and not self._ready:
                self._fetch(max(timeout, _SHORTEST_WAIT_SECONDS))
            elif time.monotonic() > self._polled_at + _BATCH_SECONDS:
                self._answer_group()
            self._follow_rebalance()
            self._read_fetched(limit)
            drained = [at for at, end in ends.items() if generation == self._generation and self._owned[at].next >= end]
        batch = Batch(self._ready, frozenset(self._revoked), frozenset(drained))
        self._ready, self._revoked = [], set()
        self._pace.hand_over(batch)
        return batch

    def commit(self, offsets: Mapping[int, int]) -> None:
        for number, offset in offsets.items():
            if (partition := self._owned.get(number)) is not None:
                partition.done = max(partition.done, min(offset, partition.next))
        points = {number: partition.restart_point() for number, partition in self._owned.items()}
        if moved := {number: point for number, point in points.items() if point > self._owned[number].committed}:
            positions = {TopicPartition(self._name, at): OffsetAndMetadata(to, "", -1) for at, to in moved.items()}
            with outages("commit offsets"), suppress(*_OWNED_BY_ANOTHER):
                self._client.commit(positions, timeout_ms=REQUEST_SECONDS * 1000)
                for number, point in moved.items():
                    self._owned[number].committed = point

    def set_aside(self, record: Record) -> None:
        if (record.partition, record.offset) != self._last_set_aside:  # a stage reports each bad turn of a record
            self._keep(record)
            self._last_set_aside = (record.partition, record.offset)
            rules.count_set_aside(self._topic, self._group, record.partition, record.offset)

    def close(self) -> None:
        self._lag.set(0)
        with suppress(errors.KafkaError):
            self._client.close(autocommit=False, timeout_ms=2000)

    def _survey(self) -> dict[int, int]:
        """Now and then, ask where the partitions end.

        The client's own idea of that goes stale in an outage or a pause, when it would pass for silence and close
        turns whose spans are still to be read.
        """
        if time.monotonic() < self._next_survey or not self._owned or self._generation != self._rebalances.generation:
            return {}
        try:
            ends = self._cluster.ends(self._name, self._owned)
            if not self._fetched and not self._ready:
                for number in (number for number, end in ends.items() if self._owned[number].next < end):
                    self._move_to(number, self._client.position(TopicPartition(self._name, number), 1000) or 0)
            self.commit({})
        finally:
            self._next_survey = time.monotonic() + _SURVEY_SECONDS
        for number, end in ends.items():
            if self._owned[number].next >= end:
                self._owned[number].joiner.abandon(time.time())
        self._lag.set(sum(max(end - self._owned[number].committed, 0) for number, end in ends.items()))
        return ends

    def _fetch(self, timeout: float) -> None:
        give_up = time.monotonic() + _JOIN_SECONDS
        try:
            fetched = self._client.poll(timeout * 1000)
            while self._rebalances.assigned is None and time.monotonic() < give_up:  # the group is still being found
                fetched = self._client.poll(500)
        except errors.UnsupportedCodecError:
            raise InputError(f"{self._name} must be written with zstd, gzip or no compression") from None
        except errors.InvalidSessionTimeoutError:
            raise InputError("kafka_session_timeout is outside what the brokers allow") from None
        for messages in fetched.values():
            self._fetched.extend(messages)
        self._polled_at = time.monotonic()

    def _answer_group(self) -> None:
        """Take part in a rebalance, if one is waiting for us, without fetching more."""
        self._client.pause(*self._client.assignment())
        try:
            self._fetch(0)
        finally:
            self._client.resume(*self._client.paused())

    def _follow_rebalance(self) -> None:
        if self._generation == self._rebalances.generation:
            return
        self._revoked.update(self._owned)
        self._owned = {}
        self._fetched.clear()
        self._ready.clear()
        self._lag.set(0)
        if not self._generation:  # another store's replica may have started at the same moment as this one
            self._cluster.check_one_store()
        if assigned := self._rebalances.assigned:
            committed = self._cluster.committed(self._name, self._group)
            if self._sealer is None:  # what a foreign topic dropped before we first read it is no loss of ours
                committed = self._cluster.starts(self._name, assigned) | committed
            for number in assigned:
                start = committed.get(number, 0)
                self._owned[number] = _Partition(start, start, start, start)
                # The client would carry on where it was in a partition that it gets back, past the dropped state.
                self._client.seek(TopicPartition(self._name, number), start)
        self._generation = self._rebalances.generation

    def _move_to(self, number: int, offset: int) -> None:
        partition = self._owned[number]
        if offset > partition.next:
            rules.count_gap(self._topic, self._group, offset - partition.next)
            partition.next = offset

    def _read_fetched(self, limit: float) -> None:
        size = 0
        while self._fetched and size < limit:
            message = self._fetched[0]
            if message.offset < self._owned[message.partition].next:  # the brokers lost or replaced the log's end
                self._owned[message.partition] = _Partition(-1, message.offset, message.offset, message.offset)
            self._move_to(message.partition, message.offset)
            partition = self._owned[message.partition]
            record = Record(message.partition, message.offset, message.timestamp / 1000, message.value or b"")
            if (value := self._value_of(record, partition.joiner)) is not None:
                self._ready.append(Record(record.partition, record.offset, record.arrival, value))
                partition.delivered = record.offset + 1
                size += len(value)
            partition.next = record.offset + 1
            self._fetched.popleft()

    def _value_of(self, message: Record, joiner: Joiner) -> bytes | None:
        if self._sealer is None:
            return message.value
        unreadable = message.value
        if is_piece(message.value):
            if (sealed := joiner.add(message.offset, message.arrival, message.value)) is None:
                return None
            if (value := self._sealer.open(sealed)) is not None:
                return value
            unreadable = sealed
        self.set_aside(Record(message.partition, message.offset, message.arrival, unreadable))
        return None
