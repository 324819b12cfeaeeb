"""The log of one machine: an SQLite file with a table per topic, and one partition."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby, starmap

from filelock import FileLock, Timeout

from copmht.records import DOMAINS
from stream.errors import StreamError
from stream.log.base import (
    COMPACTED,
    TOPICS,
    Batch,
    Log,
    Member,
    Message,
    Reader,
    Record,
    Shard,
    Topic,
    Writer,
)
from stream.log.settings import LogSettings

BATCH_RECORDS = 2000
BATCH_BYTES = 8 << 20
POLL_SECONDS = 0.05
BUSY_SECONDS = 60.0  # how long to wait for another process's commit


class EmbeddedLog(Log):
    partitions = 1

    def __init__(self, settings: LogSettings, *, durable: bool = True) -> None:
        """A log that is not `durable` is quicker, and may not survive a power cut."""
        self.path = settings.data / f"{settings.prefix}.db"
        self._retention = settings.retention
        self._lock = threading.Lock()
        try:
            settings.data.mkdir(parents=True, exist_ok=True)
            # SQLite does not wait its turn to switch a new file to WAL.
            with FileLock(self.path.with_suffix(".setup")):
                self._db = sqlite3.connect(
                    self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                self._create_tables(durable)
        except (OSError, sqlite3.Error) as error:
            raise StreamError(f"Cannot open the log {self.path}: {error}") from error

    def _create_tables(self, durable: bool) -> None:
        self._db.execute("PRAGMA page_size = 16384")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        self._db.execute("CREATE TABLE IF NOT EXISTS consumed (topic PRIMARY KEY, offset)")
        for topic in TOPICS:
            self._db.execute(
                f"CREATE TABLE IF NOT EXISTS {topic} (offset INTEGER PRIMARY KEY AUTOINCREMENT,"
                f" timestamp REAL, key BLOB {'UNIQUE' if topic in COMPACTED else ''}, value BLOB)"
            )

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                self._db.execute(f"BEGIN {kind}")
                yield self._db
        except sqlite3.Error as error:
            advice = ""
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                advice = " Nothing committed is lost: make room on the disk and start again."
            raise StreamError(f"Cannot use the log {self.path}: {error}.{advice}") from error

    def partition_of(self, key: bytes) -> int:
        return 0

    def send(self, messages: Sequence[Message]) -> None:
        self.commit(messages, {})

    def commit(self, messages: Sequence[Message], consumed: Mapping[Shard, int]) -> None:
        with self._transaction("IMMEDIATE") as db:
            now = time.time()
            for topic, run in groupby(messages, lambda message: message.topic):
                db.executemany(
                    f"REPLACE INTO {topic} (timestamp, key, value) VALUES (?, ?, ?)",
                    [(now, message.key, message.value) for message in run],
                )
            offsets = [(shard.topic, offset) for shard, offset in consumed.items()]
            db.executemany("REPLACE INTO consumed VALUES (?, ?)", offsets)

    def consumed(self) -> dict[Shard, int]:
        with self._transaction() as db:
            offsets = dict(db.execute("SELECT topic, offset FROM consumed"))
        return {Shard(domain, 0): offsets.get(domain, 0) for domain in DOMAINS}

    def ends(self, *topics: Topic) -> dict[Shard, int]:
        with self._transaction() as db:
            return {Shard(topic, 0): _end(db, topic) for topic in topics}

    def starts(self, *topics: Topic) -> dict[Shard, int]:
        starts = {}
        with self._transaction() as db:
            for topic in topics:
                (first,) = db.execute(f"SELECT min(offset) FROM {topic}").fetchone()
                # Offsets begin at 1, so a log that has lost nothing starts at 0.
                starts[Shard(topic, 0)] = 0 if first == 1 else first or _end(db, topic)
        return starts

    def fetch(self, topic: Topic, position: int) -> Batch:
        records, size = [], 0
        with self._transaction() as db:
            rows = db.execute(
                f"SELECT offset, key, value, timestamp FROM {topic}"
                f" WHERE offset >= ? ORDER BY offset",
                (position,),
            )
            for record in starmap(Record, rows):
                records.append(record)
                size += len(record.value or b"")
                if len(records) == BATCH_RECORDS or size >= BATCH_BYTES:
                    rows.close()
                    return Batch(records, record.offset + 1)
            return Batch(records, max(position, _end(db, topic)))

    def latest(self, shard: Shard) -> dict[bytes, bytes]:
        with self._transaction() as db:
            return dict(db.execute(f"SELECT key, value FROM {shard.topic} WHERE value NOT NULL"))

    def expire(self, needed: Mapping[Shard, int]) -> None:
        with self._transaction("IMMEDIATE") as db:
            for (topic, _), offset in needed.items():
                young = db.execute(
                    f"SELECT offset FROM {topic} WHERE offset < ? AND timestamp >= ?"
                    " ORDER BY offset LIMIT 1",
                    (offset, time.time() - self._retention),
                ).fetchone()
                db.execute(f"DELETE FROM {topic} WHERE offset < ?", young or (offset,))

    def reader(self) -> Reader:
        return _Reader(self)

    def join(self) -> Member:
        return _OnlyMember(self)

    def close(self) -> None:
        with self._lock:
            self._db.close()


def _end(db: sqlite3.Connection, topic: Topic) -> int:
    last = db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (topic,)).fetchone()
    return int(last[0]) + 1 if last else 0


class _Reader(Reader):
    def __init__(self, log: EmbeddedLog) -> None:
        self._log = log

    def read(self, positions: Mapping[Shard, int], timeout: float) -> dict[Shard, Batch]:
        deadline = time.monotonic() + timeout
        while True:
            batches = {
                shard: batch
                for shard, position in positions.items()
                if (batch := self._log.fetch(shard.topic, position)).position > position
            }
            if batches or time.monotonic() >= deadline:
                return batches
            time.sleep(min(POLL_SECONDS, timeout))

    def close(self) -> None:
        """The connection is the log's."""


class _OnlyMember(Member):
    """Holds a lock that the system releases when the process ends, however it ends."""

    def __init__(self, log: EmbeddedLog) -> None:
        self._log = log
        self._lock = FileLock(log.path.with_suffix(".consumer"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise StreamError(
                f"Another consumer is running on {log.path}. Stop it, or choose another --data;"
                " several consumers need --kafka."
            ) from None

    def partitions(self) -> set[int]:
        return {0}

    def writer(self, partition: int) -> Writer:
        return _Writer(self._log)

    def close(self) -> None:
        self._lock.release()


class _Writer(Writer):
    def __init__(self, log: EmbeddedLog) -> None:
        self._log = log

    def commit(self, messages: Sequence[Message], consumed: Mapping[Shard, int]) -> None:
        self._log.commit(messages, consumed)

    def close(self) -> None:
        """The connection is the log's."""
