"""The log on a Kafka cluster."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.partitioner.default import murmur2

from copmht.records import DOMAINS
from stream.errors import CommitFailed, StreamError
from stream.log.base import Log, Member, Message, Reader, Shard, Topic, Writer
from stream.log.kafka.clients import Clients, abandon
from stream.log.kafka.group import Group, Transactions
from stream.log.kafka.reader import KafkaReader
from stream.log.kafka.topics import ensure_topics
from stream.log.settings import LogSettings


class KafkaLog(Log):
    def __init__(self, settings: LogSettings) -> None:
        self._clients = clients = Clients(settings)
        self.partitions = ensure_topics(clients)
        self._offsets = clients.consumer()
        self._onlooker: KafkaConsumer | None = None  # of the group, which it never joins
        self._producer: KafkaProducer | None = None
        self._table_reader: Reader | None = None
        self._asking, self._sending, self._reading = (threading.Lock() for _ in range(3))

    def partition_of(self, key: bytes) -> int:
        return (murmur2(key) & 0x7FFFFFFF) % self.partitions

    def send(self, messages: Sequence[Message]) -> None:
        with self._sending:
            producer = self._producer = self._producer or self._clients.producer()
            try:
                with self._clients.translating():
                    self._clients.deliver(producer, messages)
            except StreamError:
                self._producer = None  # what it still holds must not arrive after a resend
                abandon(producer)
                raise

    def ends(self, *topics: Topic) -> dict[Shard, int]:
        return self._ask(self._offsets.end_offsets, topics)

    def starts(self, *topics: Topic) -> dict[Shard, int]:
        return self._ask(self._offsets.beginning_offsets, topics)

    def consumed(self) -> dict[Shard, int]:
        def committed(
            partitions: list[TopicPartition], timeout_ms: int
        ) -> Mapping[TopicPartition, int]:
            # It sees committed offsets only. At the other level it would also wait, for minutes,
            # on the transaction of a consumer that died in mid-commit.
            self._onlooker = onlooker = self._onlooker or self._clients.consumer(
                "read_uncommitted", group_id=self._clients.group
            )
            found = {p: onlooker.committed(p, timeout_ms=timeout_ms) for p in partitions}
            return {p: offset if isinstance(offset, int) else 0 for p, offset in found.items()}

        return self._ask(committed, DOMAINS)

    def latest(self, shard: Shard) -> dict[bytes, bytes]:
        values = {}
        with self._reading:
            self._table_reader = self._table_reader or self.reader()
            for record in self.records(shard, self._table_reader):
                values[record.key] = record.value
        return {key: value for key, value in values.items() if key and value is not None}

    def expire(self, needed: Mapping[Shard, int]) -> None:
        """The broker does this by each topic's retention."""

    def reader(self) -> Reader:
        return KafkaReader(self._clients)

    def join(self) -> Member:
        return _Member(self, self._clients)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._offsets.close)
            if self._onlooker:
                stack.callback(self._onlooker.close)
            if self._table_reader:
                stack.callback(self._table_reader.close)
            if self._producer:
                abandon(self._producer)

    def _ask(
        self,
        question: Callable[[list[TopicPartition], int], Mapping[TopicPartition, int]],
        topics: Sequence[Topic],
    ) -> dict[Shard, int]:
        shards = {
            TopicPartition(self._clients.topic(topic), partition): Shard(topic, partition)
            for topic in topics
            for partition in range(self.partitions)
        }
        with self._asking, self._clients.translating():
            answer = question(list(shards), self._clients.timeout_ms)
        return {shard: answer[partition] for partition, shard in shards.items()}


class _Member(Member):
    """The range assignor gives it the same partitions of both story topics."""

    def __init__(self, log: Log, clients: Clients) -> None:
        self._log, self._clients = log, clients
        self._group = Group(clients, clients.group, [clients.topic(domain) for domain in DOMAINS])

    def partitions(self) -> set[int] | None:
        assignment = self._group.assignment()
        return set(assignment.partitions) if assignment else None

    def writer(self, partition: int) -> Writer:
        return _Writer(self._log, self._clients, self._group, partition)

    def close(self) -> None:
        self._group.close()


class _Writer(Writer):
    def __init__(self, log: Log, clients: Clients, group: Group, partition: int) -> None:
        self._log, self._clients, self._group, self._partition = log, clients, group, partition
        self._transactions = Transactions(clients, clients.topic(f"tracker.{partition}"))

    def commit(self, messages: Sequence[Message], consumed: Mapping[Shard, int]) -> None:
        offsets = {TopicPartition(self._clients.topic(t), p): at for (t, p), at in consumed.items()}
        generation = self._group.generation()
        written = self._transactions.commit(messages, offsets, generation, self._partition)
        if "results" in written:
            self._wait_until_readable(written["results"])

    def close(self) -> None:
        self._transactions.close()

    def _wait_until_readable(self, offset: int) -> None:
        """The broker confirms a commit a moment before its readers can see it."""
        deadline = time.monotonic() + self._clients.delivery_seconds
        while self._log.ends("results")[Shard("results", self._partition)] <= offset:
            if time.monotonic() > deadline:
                raise CommitFailed("Kafka confirmed a commit, but does not show its results.")
            time.sleep(0.005)
