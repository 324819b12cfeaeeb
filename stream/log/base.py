"""The log that producers, consumer and subscribers share, whichever back end keeps it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Self

from msgspec import Struct

Topic = Literal["news", "social", "results", "checkpoints", "cursors"]
TOPICS: tuple[Topic, ...] = ("news", "social", "results", "checkpoints", "cursors")
COMPACTED: tuple[Topic, ...] = ("checkpoints", "cursors")  # only a key's last value is kept


class Shard(NamedTuple):
    topic: Topic
    partition: int


class Message(Struct, frozen=True, gc=False):
    """On a compacted topic, a value of None deletes the key."""

    topic: Topic
    key: bytes | None
    value: bytes | None


class Record(Struct, frozen=True, gc=False):
    """A message as it is read back."""

    offset: int
    key: bytes | None
    value: bytes | None
    timestamp: float  # when it was sent


class Batch(NamedTuple):
    records: list[Record]
    position: int  # where to read next; offsets have gaps, so it may move with no records


class Reader(ABC):
    """Reads committed records. For one thread."""

    @abstractmethod
    def read(self, positions: Mapping[Shard, int], timeout: float) -> dict[Shard, Batch]:
        """Some records from these offsets on, or from the oldest that is still kept.

        Waits up to `timeout` seconds for the first. Shards with nothing new are left out.
        """

    @abstractmethod
    def close(self) -> None: ...


class Writer(ABC):
    """The one writer of a partition's results and checkpoints."""

    @abstractmethod
    def commit(self, messages: Sequence[Message], consumed: Mapping[Shard, int]) -> None:
        """Writes the messages to its partition and records the offsets: all or nothing.

        When it returns, readers see the results.
        """

    @abstractmethod
    def close(self) -> None: ...


class Member(ABC):
    """One consumer's place in the group that shares out the partitions."""

    @abstractmethod
    def partitions(self) -> set[int] | None:
        """Those that it owns, or None until the group agrees. Each call is a sign of life."""

    @abstractmethod
    def writer(self, partition: int) -> Writer:
        """Fences the partition's earlier writers, and settles what they left unfinished."""

    @abstractmethod
    def close(self) -> None: ...


class Log(ABC):
    """Safe to share between threads."""

    partitions: int  # of every topic

    @abstractmethod
    def partition_of(self, key: bytes) -> int: ...

    @abstractmethod
    def send(self, messages: Sequence[Message]) -> None:
        """Appends each to its key's partition, and returns once all are stored."""

    @abstractmethod
    def ends(self, *topics: Topic) -> dict[Shard, int]:
        """The position of a reader that has caught up. Also proves that the log is alive."""

    @abstractmethod
    def starts(self, *topics: Topic) -> dict[Shard, int]:
        """Records before these offsets have expired."""

    @abstractmethod
    def consumed(self) -> dict[Shard, int]:
        """How far the consumers had read the story topics at their last commits. It may lag a
        moment behind a commit.
        """

    @abstractmethod
    def reader(self) -> Reader: ...

    @abstractmethod
    def join(self) -> Member: ...

    @abstractmethod
    def expire(self, needed: Mapping[Shard, int]) -> None:
        """Lets records before these offsets go, once they are older than the retention."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def latest(self, shard: Shard) -> dict[bytes, bytes]:
        """The value of every key on one partition of a compacted topic."""

    def records(self, shard: Shard, reader: Reader) -> Iterator[Record]:
        """All that one partition holds now."""
        position, end = 0, self.ends(shard.topic)[shard]
        while position < end:
            if batch := reader.read({shard: position}, 0.1).get(shard):
                yield from batch.records
                position = batch.position
            else:
                self.ends(shard.topic)  # fails if the broker is gone

    def save_cursor(self, name: str, value: bytes | None) -> None:
        """Keeps a producer's or subscriber's place across restarts. None forgets it."""
        self.send([Message("cursors", name.encode(), value)])

    def load_cursor(self, name: str) -> bytes | None:
        key = name.encode()
        return self.latest(Shard("cursors", self.partition_of(key))).get(key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
