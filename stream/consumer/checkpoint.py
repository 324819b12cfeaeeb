"""What restores a partition: a snapshot per watch, and one small record of progress.

Every commit rewrites the progress; a snapshot is rewritten only now and then. A restart reads on
from the snapshots, and holds back the results of the moves that the progress counts as committed.
"""

import struct
from typing import TypeVar

import msgspec
from msgspec import Struct, field, msgpack
from xxhash import xxh3_64_intdigest

from copmht.records import DOMAINS, Domain
from stream.errors import StreamError
from stream.log import Log, Message, Shard

FORMAT = 1
CHUNK_BYTES = 512 << 10
_HEADER = struct.Struct("<HQ")  # format, checksum
_PROGRESS = b"progress"

T = TypeVar("T")


class WatchProgress(Struct, array_like=True):
    moves: int = 0  # whose results are committed
    chunks: int = 0  # of its snapshot
    checksum: int = 0


class Progress(Struct):
    resume: dict[Domain, int] = field(default_factory=lambda: dict.fromkeys(DOMAINS, 0))
    read: dict[Domain, int] = field(default_factory=lambda: dict.fromkeys(DOMAINS, 0))
    watches: dict[str, WatchProgress] = {}


class Checkpoint:
    """A partition's committed checkpoint. Read it after fencing the earlier writers."""

    def __init__(self, log: Log, partition: int) -> None:
        self._partition = partition
        self._values = log.latest(Shard("checkpoints", partition))
        self.exists = bool(self._values)
        self.progress = Progress()
        if self.exists:
            self.progress = self._open(self._values.get(_PROGRESS, b""), Progress)

    def snapshot(self, watch: str, kind: type[T]) -> T:
        entry = self.progress.watches[watch]
        data = b"".join(self._values.pop(_chunk_key(watch, i), b"") for i in range(entry.chunks))
        if xxh3_64_intdigest(data) != entry.checksum:
            raise self.damaged(f"the snapshot of watch {watch!r} fails its checksum")
        return self._open(data, kind)

    def damaged(self, how: str) -> StreamError:
        return StreamError(
            f"The checkpoint of partition {self._partition} is damaged: {how}. Restore the log from"
            " a backup, or start afresh with another --data or --prefix. Nothing was overwritten."
        )

    def _open(self, data: bytes, kind: type[T]) -> T:
        if len(data) < _HEADER.size:
            raise self.damaged("a record is missing or cut short")
        version, checksum = _HEADER.unpack_from(data)
        body = memoryview(data)[_HEADER.size :]
        if xxh3_64_intdigest(body) != checksum:
            raise self.damaged("a record fails its checksum")
        if version != FORMAT:
            raise StreamError(
                f"The checkpoint has format {version}, and this version of copmht reads {FORMAT}."
                " Run the version that wrote it, or start afresh with another --data or --prefix."
                " Nothing was overwritten."
            )
        try:
            return msgpack.decode(body, type=kind)
        except msgspec.DecodeError as error:
            raise self.damaged(str(error)) from error


def progress_message(progress: Progress) -> Message:
    return Message("checkpoints", _PROGRESS, _seal(progress))


def snapshot_messages(watch: str, state: Struct, entry: WatchProgress) -> list[Message]:
    """Also notes the snapshot in `entry`, and deletes the chunks that it no longer needs."""
    data = _seal(state)
    chunks = [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
    values = [*chunks, *[None] * (entry.chunks - len(chunks))]
    entry.chunks, entry.checksum = len(chunks), xxh3_64_intdigest(data)
    return [Message("checkpoints", _chunk_key(watch, i), value) for i, value in enumerate(values)]


def unread(log: Log) -> dict[int, tuple[int, int]]:
    """By partition: how many records the consumer has yet to read, and how many it has read."""
    consumed, ends, counts = log.consumed(), log.ends(*DOMAINS), {}
    for partition in range(log.partitions):
        read = sum(consumed[Shard(domain, partition)] for domain in DOMAINS)
        counts[partition] = (sum(ends[Shard(d, partition)] for d in DOMAINS) - read, read)
    return counts


def _seal(value: Struct) -> bytes:
    body = msgpack.encode(value)
    return _HEADER.pack(FORMAT, xxh3_64_intdigest(body)) + body


def _chunk_key(watch: str, index: int) -> bytes:
    return f"snapshot/{index}/{watch}".encode()
