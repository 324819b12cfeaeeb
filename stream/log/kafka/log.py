"""The log on a Kafka cluster."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from kafka import KafkaProducer, TopicPartition
from kafka.partitioner.default import murmur2

from copmht.records import DOMAINS
from stream.errors import StreamError
from stream.log.base import Log, Member, Message, Reader, Shard, Topic
from stream.log.kafka.clients import Clients, abandon
from stream.log.kafka.group import KafkaMember
from stream.log.kafka.reader import KafkaReader
from stream.log.kafka.topics import ensure_topics
from stream.log.settings import LogSettings


class KafkaLog(Log):
    def __init__(self, settings: LogSettings) -> None:
        self._clients = clients = Clients(settings)
        self.partitions = ensure_topics(clients)
        self._offsets = clients.consumer(group_id=clients.group)  # it never joins the group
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
            found = {p: self._offsets.committed(p, timeout_ms=timeout_ms) for p in partitions}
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
        return KafkaMember(self._clients)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._offsets.close)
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
