"""One partition: the unit of ownership, of checkpoints and of transactions."""

import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from copmht.records import DOMAINS, Domain
from copmht.results import Rejected, Result, State, iso_time
from stream.consumer.checkpoint import (
    Checkpoint,
    WatchProgress,
    progress_message,
    snapshot_messages,
)
from stream.consumer.idle import silences
from stream.consumer.intake import Intake
from stream.consumer.merge import Lane
from stream.consumer.metrics import Metrics
from stream.consumer.settings import Tracking
from stream.consumer.watch import Watch, WatchState
from stream.errors import StreamError
from stream.log import Log, Message, Record, Shard
from stream.log.base import Batch, Writer
from stream.wire import MAX_MESSAGE_BYTES, encode_result, other, story_id, watch_named

logger = logging.getLogger(__name__)

MAX_WATCHES = 1000
# A watch is snapshot once a replay would take this many times as long as the snapshot does.
REPLAY_PER_SNAPSHOT = 20
MIN_REPLAY_SECONDS = 1.0
SNAPSHOT_BYTES_PER_SECOND = 100e6  # roughly, to write
MAX_SNAPSHOT_AGE = 300.0  # so that a quiet watch does not make a restart read far back


@dataclass
class Tracked:
    """A watch, and what has happened to it since its snapshot."""

    watch: Watch
    progress: WatchProgress
    first_merged: dict[Domain, int] = field(default_factory=dict)
    seconds: float = 0.0
    patience: float = MIN_REPLAY_SECONDS
    saved_at: float = field(default_factory=time.monotonic)
    silenced: tuple[int, float] = (-1, 0.0)  # its moves, and the time, at the last silence
    must_save: bool = False  # a replay could not do again what was done

    def needs_snapshot(self, leaving: bool) -> bool:
        old = time.monotonic() - self.saved_at > MAX_SNAPSHOT_AGE
        worthwhile = leaving or old or self.seconds > self.patience
        return self.must_save or (worthwhile and bool(self.first_merged))


class Partition:
    def __init__(
        self, log: Log, number: int, writer: Writer, tracking: Tracking, metrics: Metrics
    ) -> None:
        self.number, self.writer = number, writer
        self._log, self._tracking, self._metrics = log, tracking, metrics
        self._opened = time.time()
        checkpoint = Checkpoint(log, number)
        self.progress = checkpoint.progress
        self._intakes = {domain: Intake(self.progress.resume[domain]) for domain in DOMAINS}
        self.watches: dict[str, Tracked] = {}
        self._runnable: deque[Tracked] = deque()
        self.outbox: list[Message] = []
        if checkpoint.exists:
            self._check_topics()
        elif _holds_records(log, Shard("results", number)):
            raise checkpoint.damaged("it is missing, though results have been published")
        for name in self.progress.watches:
            self._open_watch(name, checkpoint.snapshot(name, WatchState))
        self._committed = self._mark()

    @property
    def busy(self) -> bool:
        """Whether there are records that can be merged without reading more."""
        return bool(self._runnable)

    def wanted(self, ends: dict[Shard, int]) -> dict[Shard, int]:
        """Where to read next."""
        awaited = [tracked.watch.merge.next_lane() for tracked in self.watches.values()]
        wanted = {}
        for domain, intake in self._intakes.items():
            lanes = [lane for lane in awaited if lane.domain == domain]
            position = intake.position(lanes, self._unread(other(domain), ends) > 0)
            if position is not None:
                wanted[self._shard(domain)] = position
        return wanted

    def receive(self, domain: Domain, start: int, batch: Batch) -> None:
        self._intakes[domain].sort(start, batch, partial(self._new_key, domain))
        self._runnable = deque(
            tracked for tracked in self.watches.values() if tracked.watch.merge.next_lane().queue
        )

    def work(self, seconds: float) -> None:
        """Merges and tracks for about this long. The watches take turns."""
        deadline = time.monotonic() + seconds
        while self._runnable and time.monotonic() < deadline:
            tracked = self._runnable.popleft()
            if self._run(tracked, deadline):
                self._runnable.append(tracked)

    def has_reached(self, ends: dict[Shard, int]) -> bool:
        """Whether all that can be done with the records before `ends` is done."""
        lanes = (tracked.watch.merge.next_lane() for tracked in self.watches.values())
        return not (
            any(self._unread(domain, ends) for domain in DOMAINS)
            or any(lane.queue or lane.skipping for lane in lanes)
        )

    def lag(self, ends: dict[Shard, int]) -> int:
        return sum(self._unread(d, ends) + intake.backlog() for d, intake in self._intakes.items())

    def silences(self, now: float) -> list[Message]:
        messages = []
        for tracked in self.watches.values():
            moves, written = tracked.silenced
            if moves == tracked.watch.state.moves and now - written < self._tracking.idle:
                continue  # the last is not back yet: another's open transaction can hide it
            if due := silences(tracked.watch, self._tracking.idle, now, self._opened):
                tracked.silenced = (tracked.watch.state.moves, now)
                messages += due
        return messages

    def change(self, action: Callable[[Watch], list[Result]]) -> None:
        """Does to every watch something that is not in the log."""
        for tracked in self.watches.values():
            self._publish(tracked.watch.name, action(tracked.watch))
            tracked.must_save = True

    def commit(self, *, leaving: bool = False, snapshots: bool = True) -> None:
        """One transaction, in this order: results, snapshots, progress, the group's offsets."""
        messages, self.outbox = self.outbox, []
        for tracked in self.watches.values():
            tracked.progress.moves = max(tracked.progress.moves, tracked.watch.state.moves)
            if snapshots and tracked.needs_snapshot(leaving):
                messages += self._snapshot(tracked)
        for domain, intake in self._intakes.items():
            unsaved = [
                t.first_merged[domain] for t in self.watches.values() if domain in t.first_merged
            ]
            self.progress.resume[domain] = min([intake.unmerged(), *unsaved])
            self.progress.read[domain] = max(self.progress.read[domain], intake.scanned)
        if messages or self._mark() != self._committed:
            messages.append(progress_message(self.progress))
            read = {self._shard(domain): at for domain, at in self.progress.read.items()}
            with self._metrics.commit_seconds.time():
                self.writer.commit(messages, read)
            self._committed = self._mark()

    def _mark(self) -> list[int]:
        moves = (watch.moves for watch in self.progress.watches.values())
        return [*self.progress.resume.values(), *self.progress.read.values(), *moves]

    def _run(self, tracked: Tracked, deadline: float) -> bool:
        """Returns whether the watch could go on."""
        watch, next_lane = tracked.watch, tracked.watch.merge.next_lane
        started = now = time.monotonic()
        while (lane := next_lane()).queue and now < deadline:
            offset = lane.queue[0].offset
            replaying = (
                watch.state.moves < tracked.progress.moves
                and offset < self.progress.read[lane.domain]
            )
            if not replaying and (adopted := watch.adopt_settings()) is not None:
                self._publish(watch.name, adopted)
                tracked.must_save = True
            tracked.first_merged.setdefault(lane.domain, offset)
            results = watch.move()
            before, now = now, time.monotonic()
            if replaying:
                watch.tracker.take_reports()
                watch.stories_in = dict.fromkeys(DOMAINS, 0)
            elif results:
                self._publish(watch.name, results)
                self._metrics.advanced(watch, watch.tracker.take_reports(), now - before)
        self._metrics.advanced(watch, watch.tracker.take_reports(), None)
        tracked.seconds += now - started
        return bool(lane.queue)

    def _publish(self, watch: str, results: list[Result]) -> None:
        self._metrics.published(watch, results)
        key = watch.encode()
        self.outbox += [Message("results", key, _encode(result)) for result in results]

    def _snapshot(self, tracked: Tracked) -> list[Message]:
        started = time.monotonic()
        messages = snapshot_messages(tracked.watch.name, tracked.watch.save(), tracked.progress)
        size = sum(len(message.value or b"") for message in messages)
        self._metrics.snapshot_bytes.labels(tracked.watch.name).set(size)
        tracked.saved_at = time.monotonic()
        cost = tracked.saved_at - started + size / SNAPSHOT_BYTES_PER_SECOND
        tracked.patience = max(MIN_REPLAY_SECONDS, REPLAY_PER_SNAPSHOT * cost)
        tracked.first_merged, tracked.seconds, tracked.must_save = {}, 0.0, False
        return messages

    def _new_key(self, domain: Domain, record: Record) -> Lane | None:
        """Opens the record's watch, or rejects a record that can have none."""
        name = watch_named(record.key)
        if name is None:
            reason = "the message's key must be the name of a watch"
        elif self._log.partition_of(name.encode()) != self.number:
            reason = "on the wrong partition: use the murmur2 partitioner, as Java clients do"
        elif len(self.watches) >= MAX_WATCHES:
            reason = f"too many watches: the limit is {MAX_WATCHES:,} a partition"
        else:
            return self._open_watch(name).merge.lanes[domain]
        if record.offset >= max(self.progress.read[domain], self._intakes[domain].scanned):
            rejected = Rejected(
                name or "",
                iso_time(record.timestamp),
                reason,
                story_id(record.value or b""),
                topic=domain,
                partition=self.number,
                offset=record.offset,
            )
            self._publish("", [rejected])
        return None

    def _open_watch(self, name: str, saved: WatchState | None = None) -> Watch:
        watch = Watch(name, self._tracking, saved)
        self._metrics.open(name)
        progress = self.progress.watches.setdefault(name, WatchProgress())
        self.watches[name] = Tracked(watch, progress, must_save=saved is None)
        for domain, lane in watch.merge.lanes.items():
            self._intakes[domain].lanes[name.encode()] = lane
        return watch

    def _check_topics(self) -> None:
        """They may have changed since the checkpoint was written."""
        starts, ends = self._log.starts(*DOMAINS), self._log.ends(*DOMAINS)
        moved = any(
            self._log.partition_of(w.encode()) != self.number for w in self.progress.watches
        )
        if moved or any(ends[self._shard(d)] < self.progress.read[d] for d in DOMAINS):
            raise StreamError(
                "The story topics were recreated or given more partitions, so the checkpoint does"
                " not fit them. Start afresh with another --prefix. Nothing was overwritten."
            )
        for domain, offset in self.progress.resume.items():
            if (start := starts[self._shard(domain)]) > offset:
                logger.warning(
                    "Offsets %d to %d of %s, partition %d, expired before they were tracked."
                    " Raise the topic's retention.",
                    *(offset, start - 1, domain, self.number),
                )

    def _unread(self, domain: Domain, ends: dict[Shard, int]) -> int:
        return max(0, ends[self._shard(domain)] - self._intakes[domain].scanned)

    def _shard(self, domain: Domain) -> Shard:
        return Shard(domain, self.number)


def _encode(result: Result) -> bytes:
    """A result too large for a message would stop the partition for good."""
    value = encode_result(result)
    if len(value) <= MAX_MESSAGE_BYTES:
        return value
    if isinstance(result, State) and result.vectors:
        return _encode(replace(result, vectors=None))
    reason = f"a {result.__struct_config__.tag} result is too large to publish"
    return encode_result(Rejected(result.watch, result.time, reason))


def _holds_records(log: Log, shard: Shard) -> bool:
    if not log.ends(shard.topic)[shard]:
        return False
    with closing(log.reader()) as reader:
        return any(log.records(shard, reader))  # aborted ones use up offsets too
