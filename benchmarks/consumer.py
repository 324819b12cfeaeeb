"""The pipeline against the parts that it is made of. Every figure is a ratio within one run.

\b
python -m benchmarks.consumer kafka          the consumer through real Kafka, and its restart
python -m benchmarks.consumer scale          two consumers against one
python -m benchmarks.consumer track FILE     `copmht track` against featurizer plus tracker
python -m benchmarks.consumer memory         `copmht track` on a large file against a small one

A figure in brackets is by processor time, which other work on the machine disturbs less.
"""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import orjson
from kafka import OffsetAndMetadata, TopicPartition
from msgspec import structs
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.labelled import warm_up
from copmht import Settings, Tracker
from copmht.records import DOMAINS, Story
from copmht.results import Result
from copmht.settings import HOUR, step_for
from copmht.simulate import START, busy_stream
from producers.featurizer import Featurizer
from producers.files import SortedStories, read_stories
from stream.consumer.checkpoint import unread
from stream.consumer.loop import Consumer
from stream.consumer.settings import Tracking
from stream.log import Log, LogSettings, open_log
from stream.log.kafka.clients import Clients
from stream.monitor import Monitor
from stream.replay import BATCH
from stream.sending import send, send_flush, send_watermark
from stream.wire import encode_result
from tests.kafka_broker import Broker, new_prefix

TRACKING = Tracking(tracker=Settings(step=HOUR))
Seconds = NDArray[np.float64]  # by the wall clock, and by processor time
PROGRAM = [sys.executable, "-m", "stream.cli"]


@click.group(help=__doc__)
def main() -> None:
    threadpool_limits(1, "blas")  # as in the `copmht` program
    warm_up()


@main.command()
@click.option("--days", default=1.0, help="Of the busy stream.")
def kafka(days: float) -> None:
    stories = [story for story, _ in busy_stream(days)]
    tracked: list[Result] = []
    tracker = seconds(lambda: tracked.extend(track_alone(stories, HOUR)))
    results = [encode_result(result) for result in tracked]
    with new_broker() as settings, open_log(settings) as log:
        load(log, stories)
        copy = seconds(lambda: bare_loop(settings, len(stories), None))
        same = seconds(lambda: bare_loop(settings, len(stories), results))
        with closing(Consumer(log, TRACKING, Monitor())) as consumer:
            ours = seconds(lambda: consumer.run(threading.Event(), drain=True))
        # That was a crash: it left its periodic snapshots, and no last one.
        with closing(Consumer(log, TRACKING, Monitor())) as consumer:
            crashed = seconds(consumer.catch_up)
            stopping = seconds(consumer.finish)
        with closing(Consumer(log, TRACKING, Monitor())) as consumer:
            clean = seconds(consumer.catch_up)
    ours += stopping
    print(f"{len(stories):,} stories, {len(results):,} results; tracker alone {both(tracker, 1)} s")
    print(f"consumer {both(ours, 1)} s, {both(len(stories) / ours, 0)} stories/s")
    for name, bare in [("one message for each it reads", copy), ("the same results", same)]:
        print(f"  {both(ours / (bare + tracker))} x tracker + a bare loop that writes {name}")
    for name, took in [("a crash", crashed), ("a clean stop", clean)]:
        print(f"restart after {name}: {both(took, 1)} s, {both(took / ours)} x tracking it again")


@main.command()
@click.option("--stories", default=10_000, help="In each of eight watches.")
def scale(stories: int) -> None:
    with new_broker() as base:
        took = {}
        for count in (1, 2):
            settings = replace(base, prefix=new_prefix())
            with open_log(settings) as log:
                for watch in one_watch_per_partition(log):
                    stream = busy_stream(
                        1, stories, stories // 100, log.partition_of(watch.encode())
                    )
                    load(log, [structs.replace(story, watch=watch) for story, _ in stream])
                took[count] = seconds(partial(run_consumers, settings, log, count))
            print(f"{count} consumer(s): {both(8 * stories / took[count], 0)} stories/s")
    print(f"two against one: {both(took[1] / took[2])} x, with the broker on the same cores")


@main.command()
@click.argument("file", type=click.Path(exists=True))
def track(file: str) -> None:
    with SortedStories(read_stories([file])) as stories:
        raw, step = list(stories), step_for(stories.times.tolist())
    Featurizer()(raw[:1])  # any download happens here
    featurized: list[Story] = []

    def featurize() -> None:
        featurizer = Featurizer()
        for batch in batches(raw):
            featurized.extend(featurizer(batch))

    featurizer, tracker = seconds(featurize), seconds(lambda: track_alone(featurized, step))
    whole = seconds(lambda: peak_megabytes("track", file))
    for name, took in [("featurizer", featurizer), ("tracker", tracker), ("copmht track", whole)]:
        print(f"{name}: {both(took, 1)} s")
    print(f"{both(whole / (featurizer + tracker))} x their sum, start-up and output included")


@main.command()
def memory() -> None:
    width, rng, peaks = 384, np.random.default_rng(0), {}
    with TemporaryDirectory() as folder:
        for count in (30_000, 150_000):
            centres = rng.standard_normal((20, width))
            with (path := Path(folder) / "stories.jsonl").open("wb") as file:
                for i in range(count):
                    vector = (centres[i % 20] + rng.standard_normal(width)).round(2)
                    row = {"id": i, "time": START + 20 * i, "domain": DOMAINS[i // 20 % 2]}
                    line = orjson.dumps(row | {"vector": vector.tolist()})
                    file.write(line + b"\n")
            peaks[count] = peak_megabytes("track", str(path))
            features = count * width * 4 / 1e6
            print(f"{count:,} stories, {features:.0f} MB of features: peak {peaks[count]:.0f} MB")
    print(f"5 x the stories: {peaks[150_000] / peaks[30_000]:.2f} x the memory")


def seconds(work: Callable[[], object]) -> Seconds:
    gc.collect()
    gc.freeze()  # or the collector's walks through this script's own data would be counted
    started = clocks()
    work()
    return clocks() - started


def clocks() -> Seconds:
    times = os.times()
    cpu = times.user + times.system + times.children_user + times.children_system
    return np.array([time.perf_counter(), cpu])


def both(values: Seconds, digits: int = 2) -> str:
    return f"{values[0]:,.{digits}f} ({values[1]:,.{digits}f})"


def batches(stories: Iterable[Story]) -> Iterator[list[Story]]:
    remaining = iter(stories)
    return iter(lambda: list(islice(remaining, BATCH)), [])


def track_alone(stories: list[Story], step: float) -> list[Result]:
    tracker, results = Tracker(Settings(step=step)), []
    for batch in batches(stories):
        for story in batch:
            if story.features:
                tracker.add(story)
        results += tracker.advance(batch[-1].time)
    return results + tracker.flush()


@contextmanager
def new_broker() -> Iterator[LogSettings]:
    with TemporaryDirectory() as folder, Broker(folder) as broker:
        yield LogSettings(kafka=broker.address)


def load(log: Log, stories: list[Story]) -> None:
    for batch in batches(stories):
        send(log, batch)
        send_watermark(log, batch[0].watch, batch[-1].time)
    send_flush(log, stories[0].watch)


def bare_loop(settings: LogSettings, count: int, results: list[bytes] | None) -> None:
    """With the consumer's own client settings and a commit a second. Without `results`, it writes
    back what it reads.
    """
    clients, name = Clients(settings), new_prefix()
    with ExitStack() as stack:
        admin = stack.enter_context(closing(clients.admin()))
        admin.create_topics({name: {"num_partitions": 1}}, wait_for_metadata=True)
        consumer = stack.enter_context(closing(clients.consumer(group_id=name)))
        producer = stack.enter_context(closing(clients.producer(transactional_id=name)))
        topics = [clients.topic(domain) for domain in DOMAINS]
        consumer.assign([TopicPartition(t, p) for t in topics for p in range(settings.partitions)])
        producer.init_transactions()
        read = written = 0
        while read < count:
            producer.begin_transaction()
            offsets, deadline = {}, time.monotonic() + 1
            while read < count and time.monotonic() < deadline:
                for partition, records in consumer.poll(200).items():
                    decoded = [orjson.loads(record.value) for record in records]
                    read += sum(fields["type"] == "story" for fields in decoded)
                    due = len(results or ()) * read // count
                    for value in results[written:due] if results else map(orjson.dumps, decoded):
                        producer.send(name, value, b"default", partition=0)
                    written = due
                    offsets[partition] = OffsetAndMetadata(records[-1].offset + 1, "", -1)
            producer.flush()
            producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
            producer.commit_transaction()


def one_watch_per_partition(log: Log) -> list[str]:
    names = (f"desk-{number}" for number in range(1000))
    return list({log.partition_of(name.encode()): name for name in names}.values())


def run_consumers(settings: LogSettings, log: Log, count: int) -> None:
    flags = ["--kafka", str(settings.kafka), "--prefix", settings.prefix, "--metrics-port", "0"]
    with ExitStack() as stack:
        for _ in range(count):
            command = [*PROGRAM, "consume", "--step", "1h", "--drain", *flags]
            stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    assert not any(waiting for waiting, _ in unread(log).values())


def peak_megabytes(*arguments: str) -> float:
    process = subprocess.Popen(
        [*PROGRAM, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    main()
