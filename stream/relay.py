"""Featurizing the plain JSON stories of a user's own Kafka topic, exactly once."""

import logging
import math
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import islice
from typing import NamedTuple

from kafka import TopicPartition
from prometheus_client import Counter

from copmht.records import DOMAINS, Follow, Story, StoryError
from producers.featurizer import Featurizer
from producers.stories import Defaults, parse_object, stated_id, to_story
from stream.consumer.clock import WITNESSES
from stream.consumer.settings import given_to
from stream.errors import LogUnavailable, StreamError
from stream.features import ImageFailures, SameFeatures
from stream.log import Log, LogSettings, Message, Record
from stream.log.kafka.clients import Clients
from stream.log.kafka.group import Assignment, Group, Transactions
from stream.log.kafka.reader import PartitionReader
from stream.log.kafka.topics import partition_counts
from stream.monitor import Monitor
from stream.replay import BATCH
from stream.sending import flush_messages, is_watch, message, messages_of
from stream.wire import Unusable, printable

logger = logging.getLogger(__name__)


class Item(NamedTuple):
    offset: int
    content: Story | Unusable


class Source:
    """One partition of the user's topic."""

    def __init__(self, position: int) -> None:
        self.position = position
        self.items: deque[Item] = deque()

    def time(self) -> float:
        """The least of a few, so that one wrong date does not hold the partition back."""
        first = (content for _, content in islice(self.items, WITNESSES))
        return min((item.time for item in first if isinstance(item, Story)), default=-math.inf)

    def offset(self) -> int:
        return self.items[0].offset if self.items else self.position


class Relay:
    """Several relays of one topic share its partitions, as the group `GROUP.TOPIC`."""

    def __init__(
        self,
        log: Log,
        settings: LogSettings,
        topic: str,
        featurizer: Featurizer,
        defaults: Defaults,
        given: Sequence[Follow],
        monitor: Monitor,
    ) -> None:
        self._clients = clients = Clients(settings)
        self._topic, self._featurize = topic, SameFeatures(log, featurizer)
        self._defaults, self._given = defaults, given
        self._watches: set[str] = set()
        self._outage: str | None = None
        self._relayed = Counter(
            "copmht_relayed", "Messages taken from the user's topic", registry=monitor.registry
        )
        ImageFailures(featurizer, monitor.registry)
        monitor.ready.append(lambda: self._outage)
        with closing(clients.admin()) as admin, clients.translating():
            if not partition_counts(admin, [topic]):
                raise StreamError(f"There is no topic {topic} at {settings.kafka}.")

    def run(self, stop: threading.Event, *, drain: bool, flush: bool) -> None:
        name = f"{self._clients.group}.{self._topic}"
        with closing(Group(self._clients, name, [self._topic])) as group:
            while not stop.wait(0.05):
                try:
                    if (assignment := group.assignment()) is None:
                        continue
                    if self._serve(group, assignment, stop, drain, flush):
                        return
                except LogUnavailable as error:
                    if not self._outage:
                        logger.warning("%s Trying again.", error)
                    self._outage = str(error)
                    stop.wait(1.0)

    def _serve(
        self, group: Group, assignment: Assignment, stop: threading.Event, drain: bool, flush: bool
    ) -> bool:
        """For one generation of the group, which fences its commits. True once it has drained."""
        if not assignment.partitions:
            return drain
        with ExitStack() as stack:
            name = self._clients.topic(f"relay.{self._topic}.{min(assignment.partitions)}")
            transactions = stack.enter_context(closing(Transactions(self._clients, name)))
            reader = stack.enter_context(closing(PartitionReader(self._clients)))
            partitions = [TopicPartition(self._topic, number) for number in assignment.partitions]
            sources = {partition: Source(group.committed(partition)) for partition in partitions}
            while not stop.is_set() and group.assignment() is assignment:
                ends = group.ends(partitions)
                self._outage = None
                self._read(reader, sources)
                items = _in_time_order(sources, ends)
                messages = self._messages(items)
                watches = self._watches | {s.watch for s in items if isinstance(s, Story)}
                drained = drain and all(s.offset() >= ends[p] for p, s in sources.items())
                if drained and flush:
                    messages += flush_messages(filter(is_watch, watches | {self._defaults.watch}))
                if messages:
                    offsets = {partition: s.offset() for partition, s in sources.items()}
                    transactions.commit(messages, offsets, assignment.generation)
                    self._watches = watches
                    self._relayed.inc(len(items))
                if drained:
                    return True
        return False

    def _read(self, reader: PartitionReader, sources: dict[TopicPartition, Source]) -> None:
        wanted = {p: s.position for p, s in sources.items() if len(s.items) < BATCH}
        for partition, batch in reader.read(wanted, 0.2 * (len(wanted) == len(sources))).items():
            sources[partition].position = batch.position
            sources[partition].items += (
                Item(record.offset, self._parse(partition, record)) for record in batch.records
            )

    def _parse(self, partition: TopicPartition, record: Record) -> Story | Unusable:
        story = None
        try:
            fields = parse_object(record.value or b"null")
            story = stated_id(fields)
            return to_story(fields, self._defaults)
        except StoryError as error:
            return Unusable(
                printable(str(error)),
                story and printable(story),
                topic=partition.topic,
                partition=partition.partition,
                offset=record.offset,
            )

    def _messages(self, items: list[Story | Unusable]) -> list[Message]:
        stories = self._featurize([item for item in items if isinstance(item, Story)])
        new = {story.watch for story in stories} - self._watches
        follows = [follow for watch in sorted(new) for follow in given_to(watch, self._given)]
        watch = self._defaults.watch
        bad = [message(watch, DOMAINS[0], item) for item in items if isinstance(item, Unusable)]
        return messages_of([*follows, *stories]) + bad


def _in_time_order(
    sources: dict[TopicPartition, Source], ends: dict[TopicPartition, int]
) -> list[Story | Unusable]:
    """A backlog read partition by partition would make most of its stories late."""
    taken: list[Story | Unusable] = []
    while len(taken) < BATCH:
        waiting = [source for source in sources.values() if source.items]
        if not waiting or any(not s.items and s.position < ends[p] for p, s in sources.items()):
            break
        taken.append(min(waiting, key=Source.time).items.popleft().content)
    return taken
