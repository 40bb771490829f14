"""The stream on SQLite: one file and one partition for each topic, so that a full topic never blocks the other."""

import logging
import shutil
import threading
import time
from collections.abc import Mapping, Sequence

from filelock import FileLock, Timeout

from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.keys import Keys
from groundwatch_core.settings import Settings
from groundwatch_core.stream import Batch, Consumer, Record, Topic, rules
from groundwatch_core.stream.sealing import Sealer
from groundwatch_core.stream.topic_file import TopicFile

log = logging.getLogger(__name__)

_UPKEEP_SECONDS = 5
_OTHER_PROCESS_SECONDS = 0.5  # how often a waiting consumer looks for records that another process appended
_DISK_RESERVE_BYTES = 64 * 2**20


class EmbeddedStream:
    def __init__(self, settings: Settings, keys: Keys) -> None:
        self._folder = settings.data / "stream"
        self._max_bytes = settings.stream_max_mb * 10**6
        self._sealer = Sealer(keys)
        try:
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._files = {topic: TopicFile(self._folder, topic) for topic in rules.GROUPS}
        except OSError as error:
            raise InputError(f"cannot keep the stream in {self._folder}: {error.strerror}") from None
        self._appended = {(topic, group): threading.Event() for topic in self._files for group in rules.GROUPS[topic]}
        self._closed = threading.Event()
        self.tidy(time.time())
        self._upkeep = threading.Thread(target=self._keep_tidy, name="stream-upkeep", daemon=True)
        self._upkeep.start()

    def partitions(self, topic: Topic) -> int:
        return 1

    def append(self, topic: Topic, values: Sequence[tuple[int, bytes]]) -> None:
        if not values:
            return
        # New data stops short of a full disk, or the stages could not write what it takes to drain it.
        if topic == "spans" and shutil.disk_usage(self._folder).free < _DISK_RESERVE_BYTES:
            raise UnavailableError("the disk that holds the stream is full")
        self._files[topic].append([self._sealer.seal(value) for _, value in values], self._max_bytes)
        for group in rules.GROUPS[topic]:
            self._appended[topic, group].set()

    def consumer(self, topic: Topic, group: str) -> Consumer:
        return _EmbeddedConsumer(self._files[topic], topic, group, self._sealer, self._appended[topic, group])

    def backlog(self, topic: Topic, group: str) -> int:
        committed = self._files[topic].committed(group)
        return self._files[topic].end() - committed

    def tidy(self, now: float) -> None:
        """Delete expired records, and shrink the files."""
        for topic, file in self._files.items():
            try:
                for group, lost in file.expire(now + _UPKEEP_SECONDS - rules.RETENTION_SECONDS).items():
                    rules.count_gap(topic, group, lost)
                file.shrink()
            except UnavailableError as error:
                log.warning("%s", error)

    def close(self) -> None:
        if self._closed.is_set():
            return
        self._closed.set()
        self._upkeep.join()
        self.tidy(time.time())
        for file in self._files.values():
            file.close()

    def _keep_tidy(self) -> None:
        while not self._closed.wait(_UPKEEP_SECONDS):
            self.tidy(time.time())


class _EmbeddedConsumer:
    """The member that holds the group's lock file owns the partition. Others stand by until it ends or dies."""

    def __init__(self, file: TopicFile, topic: Topic, group: str, sealer: Sealer, appended: threading.Event) -> None:
        self._file = file
        self._topic = topic
        self._group = group
        self._sealer = sealer
        self._appended = appended
        self._ownership = FileLock(file.path.with_name(f"{topic}.{group}.lock"), mode=0o600, thread_local=False)
        self._position: int | None = None
        self._committed = self._delivered = 0
        self._lag = rules.LAG.labels(topic, group)
        rules.expose_counters(topic, group)

    def poll(self, timeout: float) -> Batch:
        deadline = time.monotonic() + timeout
        while True:
            batch = self._read()
            wait = min(deadline - time.monotonic(), _OTHER_PROCESS_SECONDS)
            if batch.records or wait <= 0:
                return batch
            if self._position is None:
                time.sleep(wait)
            elif batch.drained and not self._appended.wait(wait) and time.monotonic() >= deadline:
                return batch

    def _read(self) -> Batch:
        if self._position is None:
            try:
                self._ownership.acquire(blocking=False)
            except Timeout:
                return Batch()
            self._position = self._committed = self._file.committed(self._group)
        self._appended.clear()
        position, end = self._position, self._file.end()
        rows = self._file.read(position) if position < end else []
        records, size, delivered = [], 0, self._delivered
        for offset, arrival, sealed in rows:
            if (value := self._sealer.open(sealed)) is None:
                self._set_aside(offset, arrival, sealed)
            else:
                records.append(Record(0, offset, arrival, value))
                size += len(value)
                delivered = offset + 1
            position = offset + 1
            if size >= rules.BATCH_BYTES:
                break
        self._position, self._delivered = position if rows else end, delivered
        if not records:
            self.commit({})
        self._lag.set(max(end - self._committed, 0))
        return Batch(records, drained=frozenset({0} if self._position >= end else ()))

    def commit(self, offsets: Mapping[int, int]) -> None:
        if self._position is None:
            return
        done = max(offsets.get(0, 0), self._committed)
        if done >= self._delivered:  # then the stage has also finished with the damaged records that it never saw
            done = self._position
        if done > self._committed:
            self._file.commit(self._group, done)
            self._committed = done

    def set_aside(self, record: Record) -> None:
        self._set_aside(record.offset, record.arrival, self._sealer.seal(record.value))

    def _set_aside(self, offset: int, arrival: float, sealed: bytes) -> None:
        if self._file.set_aside(self._group, offset, arrival, sealed):
            rules.count_set_aside(self._topic, self._group, 0, offset)

    def close(self) -> None:
        self._position = None
        self._lag.set(0)
        self._ownership.release(force=True)
