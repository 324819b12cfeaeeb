"""Membership of a consumer group, and transactions on its behalf."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.structs import ConsumerGroupMetadata

from stream.errors import CommitFailed, LogUnavailable, StreamError
from stream.log.base import Message, Topic
from stream.log.kafka.clients import Clients, abandon

T = TypeVar("T")

TRANSACTION_SECONDS = 120  # after which the broker aborts what a dead process left open
_MESSAGES_PER_SECOND = 1000  # a commit is given time for its size, at this slow rate


class Assignment(NamedTuple):
    partitions: frozenset[int]
    generation: ConsumerGroupMetadata


class Group(ConsumerRebalanceListener):
    """Only learns which partitions are ours; it reads none of them.

    It polls on a thread of its own, because the client starts a join again if one completes
    between two polls.
    """

    def __init__(self, clients: Clients, group: str, topics: list[str]) -> None:
        self._clients = clients
        self._assignment: Assignment | None = None
        self._failure: StreamError | None = None
        self._closing = threading.Event()
        session_ms = int(clients.settings.session_timeout * 1000)
        self._consumer = clients.consumer(
            group_id=group,
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 5, 2000),
        )
        self._consumer.subscribe(topics, listener=self)
        with ExitStack() as on_failure:
            on_failure.callback(self._consumer.close)
            # This loads the topics' metadata. Without it the first assignment would be empty,
            # and a drain would take that for the end of its work.
            self.ends([TopicPartition(topic, 0) for topic in topics])
            on_failure.pop_all()
        self._thread = threading.Thread(target=self._poll, daemon=True)
        self._thread.start()

    def assignment(self) -> Assignment | None:
        if self._failure:
            raise self._failure
        return self._assignment

    def generation(self) -> ConsumerGroupMetadata:
        generation: ConsumerGroupMetadata = self._consumer.group_metadata()  # type: ignore[no-untyped-call]
        return generation

    def ends(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        with self._clients.translating():
            return dict(self._consumer.end_offsets(partitions, self._clients.timeout_ms))

    def committed(self, partition: TopicPartition) -> int:
        """It waits for an open transaction that may yet move the offset."""
        with self._clients.translating():
            offset = self._consumer.committed(partition, timeout_ms=self._clients.timeout_ms)
        return offset if isinstance(offset, int) else 0

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._assignment = None

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self._assignment = Assignment(frozenset(p.partition for p in assigned), self.generation())

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2.0)
        self._consumer.close(timeout_ms=2000)

    def _poll(self) -> None:
        while not self._closing.is_set():
            try:
                with self._clients.translating():
                    self._consumer.poll(300)
            except LogUnavailable:
                self._closing.wait(0.5)
            except Exception as error:  # it must reach the thread that can report it
                self._failure = StreamError(f"Cannot stay in the consumer group: {error}")
                return


class Transactions:
    """Opening it fences the earlier holders of the id, and settles their open transaction."""

    def __init__(self, clients: Clients, transactional_id: str) -> None:
        self._clients = clients
        self._producer = clients.producer(
            transactional_id=transactional_id, transaction_timeout_ms=TRANSACTION_SECONDS * 1000
        )
        with ExitStack() as on_failure, clients.translating():
            on_failure.callback(self.close)
            self._producer.init_transactions()
            on_failure.pop_all()

    def commit(
        self,
        messages: Sequence[Message],
        offsets: Mapping[TopicPartition, int],
        generation: ConsumerGroupMetadata,
        partition: int | None = None,
    ) -> dict[Topic, int]:
        """Returns what `deliver` does. After a failure, close this and ask the log what holds."""
        producer = self._producer

        def transact() -> dict[Topic, int]:
            producer.begin_transaction()
            # With a record still in flight, the client can commit without it, or not at all,
            # and report success.
            written = self._clients.deliver(producer, messages, partition)
            positions = {p: OffsetAndMetadata(offset, "", -1) for p, offset in offsets.items()}
            producer.send_offsets_to_transaction(positions, generation)
            producer.commit_transaction()
            return written

        seconds = self._clients.delivery_seconds + len(messages) / _MESSAGES_PER_SECOND
        try:
            with self._clients.translating(CommitFailed):
                return _in_background(transact).result(seconds)
        except TimeoutError:
            raise CommitFailed(f"Kafka did not confirm a commit in {seconds:.0f} s.") from None

    def close(self) -> None:
        abandon(self._producer)


def _in_background(call: Callable[[], T]) -> Future[T]:
    """On a daemon thread, since the client waits for ever for a broker that is down."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
