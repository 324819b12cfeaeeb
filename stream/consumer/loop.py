"""The consumer's loop: own partitions, read, track, commit."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from copmht.records import DOMAINS
from stream.consumer.metrics import Metrics
from stream.consumer.partition import Partition
from stream.consumer.settings import Tracking
from stream.errors import LogUnavailable, StreamError
from stream.log import Log, Shard
from stream.monitor import Monitor

logger = logging.getLogger(__name__)

TURN_SECONDS = 0.2  # the longest that one partition works, or a read waits
JOIN_SECONDS = 0.05
LOOK_SECONDS = 0.5  # between looks at the topics' ends
STALE_LOOK_SECONDS = 5.0
COMMIT_SECONDS = 1.0  # results wait no longer than this in a busy consumer
EXPIRE_SECONDS = 30.0
STUCK_SECONDS = 600.0  # longer than any advance, restore or commit


class Look(NamedTuple):
    """What the story topics held at one moment, so the broker was alive then."""

    time: float
    ends: dict[Shard, int]


class Consumer:
    """For one thread. Without `snapshots` it is quicker, and its log cannot be resumed."""

    def __init__(
        self, log: Log, tracking: Tracking, monitor: Monitor, *, snapshots: bool = True
    ) -> None:
        self._log, self._tracking, self._snapshots = log, tracking, snapshots
        self._metrics = Metrics(monitor.registry)
        self._member = log.join()
        self._reader = log.reader()
        self.partitions: dict[int, Partition] = {}
        self._look = Look(0.0, {})
        self._goals: dict[int, Look] = {}  # for each partition to catch up with
        self._settled: set[int] = set()  # caught up, with no silence left to write
        self._joined = False
        self._outage: str | None = None
        self._turned = self._committed = time.monotonic()
        self._expired = -math.inf
        monitor.alive.append(self._stuck)
        monitor.ready.append(lambda: self._outage or (None if self._joined else "joining"))

    def run(self, stop: threading.Event, *, drain: bool = False) -> None:
        """Until `stop` is set or, with `drain`, it has caught up. It outlasts a broker's outage."""
        while not stop.is_set():
            try:
                self._turn()
                if drain and self._joined and self._settled >= self.partitions.keys():
                    self._commit()
                    return
            except LogUnavailable as error:
                self._note_outage(error)
                stop.wait(1.0)

    def catch_up(self) -> None:
        """Tracks and commits all that the log holds now. It must be the only consumer."""
        self._own_everything()
        self._look = Look(time.time(), self._log.ends(*DOMAINS))
        while not all(p.has_reached(self._look.ends) for p in self.partitions.values()):
            self._work()
            self._own_everything()
        self._commit()

    def finish(self) -> None:
        """Commits with fresh snapshots, so that the next start has nothing to replay."""
        if self._outage:
            logger.warning("Stopping without a last commit; the next start redoes that work.")
            return
        for partition in self.partitions.values():
            partition.commit(leaving=True, snapshots=self._snapshots)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._member.close)
            stack.callback(self._reader.close)
            for number in list(self.partitions):
                self._drop(number)

    def waiting(self) -> int:
        """How many records are not tracked yet."""
        return sum(partition.lag(self._look.ends) for partition in self.partitions.values())

    def step_of(self, name: str) -> float:
        """The step that a watch has, or will have."""
        partition = self.partitions[self._log.partition_of(name.encode())]
        tracked = partition.watches.get(name)
        return tracked.watch.step if tracked else self._tracking.tracker.step

    def _turn(self) -> None:
        self._turned = time.monotonic()
        if self._outage or not 0 <= time.time() - self._look.time < LOOK_SECONDS:
            self._look = Look(time.time(), self._log.ends(*DOMAINS))
            self._metrics.log_up.set(1)
            if self._outage:
                logger.info("The log answers again.")
            self._outage = None
            for number, partition in self.partitions.items():
                self._metrics.lag.labels(number).set(partition.lag(self._look.ends))
        self._joined = self._take_partitions()
        if not self._joined:
            time.sleep(JOIN_SECONDS)  # a commit would be refused now
            return
        self._work()
        self._write_silences()
        self._metrics.progressed.set_to_current_time()

    def _own_everything(self) -> None:
        while not self._take_partitions():
            self._log.ends(*DOMAINS)  # fails if the broker is gone
            time.sleep(JOIN_SECONDS)
        if len(self.partitions) < self._log.partitions:
            raise StreamError("Other consumers are running on these topics. Stop them first.")

    def _take_partitions(self) -> bool:
        """Returns whether the group has settled who owns what."""
        owned = self._member.partitions()
        if owned is None:
            return False
        for number in self.partitions.keys() - owned:
            # Its new owner may have fenced us already, and redoes what is not committed.
            self._drop(number)
        if new := sorted(owned - self.partitions.keys()):
            with ThreadPoolExecutor(8) as pool:  # opening one is mostly waiting for the broker
                opening = {number: pool.submit(self._open, number) for number in new}
            self.partitions |= {
                n: job.result() for n, job in opening.items() if not job.exception()
            }
            for job in opening.values():
                job.result()  # raises, once the others are ours to close
        return True

    def _open(self, number: int) -> Partition:
        writer = self._member.writer(number)
        try:
            return Partition(self._log, number, writer, self._tracking, self._metrics)
        except BaseException:
            writer.close()
            raise

    def _work(self) -> None:
        partitions = self.partitions.values()
        wanted = {
            shard: position
            for partition in partitions
            if not partition.busy
            for shard, position in partition.wanted(self._look.ends).items()
        }
        busy = any(partition.busy for partition in partitions)
        # A broker holds a request for idle shards open, and the next one would wait behind it.
        unread = {shard: at for shard, at in wanted.items() if at < self._look.ends[shard]}
        batches = self._reader.read(unread if unread or busy else wanted, TURN_SECONDS * (not busy))
        for domain in DOMAINS:
            for number, partition in self.partitions.items():
                if batch := batches.get(shard := Shard(domain, number)):
                    partition.receive(domain, wanted[shard], batch)
        for partition in partitions:
            partition.work(TURN_SECONDS)
        if not (batches or busy) or time.monotonic() - self._committed > COMMIT_SECONDS:
            self._commit()

    def _commit(self) -> None:
        for number, partition in list(self.partitions.items()):
            try:
                partition.commit(snapshots=self._snapshots)
            except LogUnavailable:
                # It may have gone through. Only the log knows, so the partition is read afresh.
                self._drop(number)
                raise
        self._committed = time.monotonic()
        if self._committed - self._expired > EXPIRE_SECONDS:
            self._expired = self._committed
            self._log.expire(self._needed())

    def _needed(self) -> dict[Shard, int]:
        return self._log.ends("results") | {
            Shard(domain, number): offset
            for number, partition in self.partitions.items()
            for domain, offset in partition.progress.resume.items()
        }

    def _write_silences(self) -> None:
        """Only for a partition that has caught up with a recent look."""
        for number, partition in self.partitions.items():
            goal = self._goals.setdefault(number, self._look)
            if self._look.time - goal.time > STALE_LOOK_SECONDS:
                goal = self._goals[number] = self._look
            if not partition.has_reached(goal.ends):
                self._settled.discard(number)
                continue
            if self._tracking.idle and (messages := partition.silences(goal.time)):
                self._log.send(messages)
                self._look = Look(time.time(), self._log.ends(*DOMAINS))
                self._settled.discard(number)
            else:
                self._settled.add(number)
            self._goals[number] = self._look

    def _drop(self, number: int) -> None:
        partition = self.partitions.pop(number)
        self._goals.pop(number, None)
        self._settled.discard(number)
        self._metrics.release(number, partition.watches)
        partition.writer.close()

    def _note_outage(self, error: LogUnavailable) -> None:
        if not self._outage:
            logger.warning("%s Trying again.", error)
        self._outage = str(error)
        self._metrics.log_up.set(0)
        self._metrics.failures.inc()

    def _stuck(self) -> str | None:
        seconds = time.monotonic() - self._turned
        return f"the consumer is stuck for {seconds:.0f} s" if seconds > STUCK_SECONDS else None


@contextmanager
def consuming(
    log: Log, tracking: Tracking, monitor: Monitor, stop: threading.Event
) -> Iterator[None]:
    """Runs a consumer in a thread. If it fails, `stop` is set, and leaving the block raises."""

    def run(consumer: Consumer) -> None:
        try:
            consumer.run(stop)
            consumer.finish()
        finally:
            stop.set()

    with closing(Consumer(log, tracking, monitor)) as consumer, ThreadPoolExecutor(1) as thread:
        running = thread.submit(run, consumer)
        try:
            yield
        finally:
            stop.set()
            running.result()
