"""Listening in on topics beside the consumer, without decoding what is of no interest."""

from collections.abc import Iterator, Sequence
from typing import Self

from stream.log import Log, Record, Shard
from stream.log.base import Topic

Bookmark = list[tuple[Shard, int]]  # positions, in a shape that JSON can hold


def type_of(record: Record) -> str:
    """A record's `type`, which our own encoders write first."""
    return (record.value or b"")[:32].removeprefix(b'{"type":"').split(b'"')[0].decode("latin-1")


class Tap:
    """The records of some topics, from now on or from an earlier bookmark. For one thread."""

    def __init__(self, log: Log, *topics: Topic, start: Sequence[tuple[Shard, int]] = ()) -> None:
        self._log, self._topics = log, topics
        saved = dict(start)
        # A place beyond the end belongs to a topic that has since been made anew.
        self._positions = {s: min(end, saved.get(s, end)) for s, end in log.ends(*topics).items()}
        self._reader = log.reader()

    def bookmark(self) -> Bookmark:
        return list(self._positions.items())

    def drain(self) -> Iterator[Record]:
        """All that has been stored since the last call. Raises `LogUnavailable`."""
        ends = self._log.ends(*self._topics)
        while behind := {s: at for s, at in self._positions.items() if at < ends[s]}:
            batches = self._reader.read(behind, timeout=0.5)
            for shard, batch in batches.items():
                self._positions[shard] = batch.position
                yield from batch.records
            if not batches:
                self._log.ends(*self._topics)  # fails if the broker is gone

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
