"""Reading chosen partitions from chosen offsets, outside any group."""

from collections.abc import Mapping

from kafka import TopicPartition

from stream.log.base import Batch, Reader, Record, Shard
from stream.log.kafka.clients import Clients

_LAST_TIMESTAMP = 2.0**37  # older brokers take any number, and a date must be printable


class PartitionReader:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._consumer = clients.consumer()
        self._positions: dict[TopicPartition, int] = {}

    def read(
        self, wanted: Mapping[TopicPartition, int], timeout: float
    ) -> dict[TopicPartition, Batch]:
        if not wanted and not timeout:
            return {}
        consumer, batches = self._consumer, {}
        with self._clients.translating():
            if new := wanted.keys() - self._positions.keys():
                # Assigning afresh may forget positions, so all are sought again.
                self._positions = dict.fromkeys([*self._positions, *new], -1)
                consumer.assign(list(self._positions))
            consumer.pause(*self._positions.keys() - wanted.keys())
            consumer.resume(*wanted)
            for partition, offset in wanted.items():
                if self._positions[partition] != offset:
                    consumer.seek(partition, offset)
                self._positions[partition] = -1  # unknown, should the poll fail
            found = consumer.poll(int(timeout * 1000))
            for partition, offset in wanted.items():
                records = [
                    Record(r.offset, r.key, r.value, min(r.timestamp / 1000, _LAST_TIMESTAMP))
                    for r in found.get(partition, ())
                ]
                # Transaction markers use up offsets, so this may lie beyond the last record.
                position = consumer.position(partition, timeout_ms=0)
                if position is None:
                    position = records[-1].offset + 1 if records else offset
                self._positions[partition] = position
                if records or position != offset:
                    batches[partition] = Batch(records, position)
        return batches

    def close(self) -> None:
        self._consumer.close()


class KafkaReader(Reader):
    def __init__(self, clients: Clients) -> None:
        self._topic = clients.topic
        self._reader = PartitionReader(clients)

    def read(self, positions: Mapping[Shard, int], timeout: float) -> dict[Shard, Batch]:
        shards = {TopicPartition(self._topic(s.topic), s.partition): s for s in positions}
        wanted = {partition: positions[shard] for partition, shard in shards.items()}
        return {shards[p]: batch for p, batch in self._reader.read(wanted, timeout).items()}

    def close(self) -> None:
        self._reader.close()
