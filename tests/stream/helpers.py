"""Featurized streams, and ways to run the pipeline on them in a thread or a process."""

import itertools
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager

import httpx
import numpy as np
import orjson
from msgspec.structs import replace

from copmht.blocks import dense_block
from copmht.records import DOMAINS, Story
from copmht.results import Assignment, Rejected
from copmht.settings import DAY, HOUR, Settings
from copmht.simulate import START, busy_stream
from stream.consumer.loop import Consumer
from stream.consumer.settings import Tracking
from stream.log import LogSettings, Message
from stream.log.embedded import EmbeddedLog
from stream.monitor import Monitor
from stream.reading import ResultReader
from stream.sending import message
from stream.wire import Flush, Watermark

HOURLY = Tracking(tracker=Settings(step=HOUR), grace=60)
PATIENCE = 240  # seconds; only a failing test waits this long


def story(id, hours, domain="news", **fields):
    """Unlike any other, `hours` after the start."""
    vector = np.random.default_rng(list(str(id).encode())).standard_normal(16)
    defaults = {"text": f"story {id}", "features": {"vector": dense_block(vector, "own")}}
    return Story(id=str(id), time=START + hours * HOUR, domain=domain, **defaults | fields)


def simulated(count, watch="default", seed=0, per_day=480):
    stream = busy_stream(count / per_day, per_day, live_events=3, seed=seed)
    return [replace(story, watch=watch) for story, _ in stream]


def untidy(count, watches=("default",), seed=0, per_day=480):
    """Messages as a replay sends them, with late, resent, edited, misdated and broken ones."""
    rng, ticks = random.Random(seed), itertools.count()
    messages = []

    def put(watch, domain, record):
        messages.append(message(watch, domain, record, START + 365 * DAY + next(ticks)))

    streams = [simulated(count, watch, seed + i, per_day) for i, watch in enumerate(watches)]
    for watch in watches:
        put(watch, "news", Watermark(replay=True))
    for index in range(count):
        for watch, stories in zip(watches, streams, strict=True):
            new, old = stories[index], stories[rng.randint(0, index)]
            put(watch, new.domain, new)
            odd = [
                old,
                replace(old, text="edited"),
                replace(old, id=f"late{index}"),
                replace(new, id=f"ahead{index}", time=new.time + 3 * DAY),
                replace(new, id=f"future{index}", time=new.time + 5000 * DAY),
                replace(new, id=f"bare{index}", features={}),
            ]
            if (draw := rng.randrange(100)) < len(odd):
                put(watch, odd[draw].domain, odd[draw])
            elif draw == 99:
                messages.append(Message(new.domain, watch.encode(), broken(START)))
            if index % 50 == 49:
                for domain in DOMAINS:
                    put(watch, domain, Watermark(new.time, replay=True))
    for watch in watches:
        for domain in DOMAINS:
            put(watch, domain, Flush())
    return messages


def broken(sent):
    return orjson.dumps({"type": "story", "format": 1, "sent": sent, "id": None})


def embedded(folder, **settings):
    return EmbeddedLog(LogSettings(data=folder, **settings), durable=False)


@contextmanager
def consumer_of(log, tracking=HOURLY, monitor=None):
    """Leaving the block is a crash: there is no last snapshot."""
    with closing(Consumer(log, tracking, monitor or Monitor())) as consumer:
        yield consumer


def consume(log, tracking=HOURLY):
    """Catches up and stops cleanly. Returns all results."""
    with consumer_of(log, tracking) as consumer:
        consumer.catch_up()
        consumer.finish()
    return results_of(log)


def results_of(log):
    with ResultReader(log) as reader:
        return list(reader.drain())


def by_watch(results):
    watches = defaultdict(list)
    for result in results:
        watches[result.watch].append(result)
    return dict(watches)


def of_kind(kind, results):
    return [result for result in results if isinstance(result, kind)]


def endings(results):
    """For each story, how many final assignments and rejections it has."""
    return Counter(
        result.story
        for result in results
        if isinstance(result, Rejected) or (isinstance(result, Assignment) and result.final)
    )


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def write_stories(path, count, start=0, **fields):
    """A file of stories with their own vectors, so that no model is needed."""
    rng, centres = np.random.default_rng(start), np.random.default_rng(0).standard_normal((3, 32))
    with path.open("wb") as file:
        for i in range(start, start + count):
            row = {
                "id": f"s{i}",
                "time": START + 60 * i,
                "domain": DOMAINS[i % 2],
                "text": f"{['Harbour fire', 'River flood', 'Rail strike'][i % 3]} report {i}",
                "vector": (centres[i % 3] + 0.5 * rng.standard_normal(32)).round(3).tolist(),
            }
            file.write(orjson.dumps(row | fields) + b"\n")
    return path


def flags_of(settings):
    if not settings.kafka:
        return ["--data", settings.data, "--prefix", settings.prefix]
    return [
        *("--kafka", settings.kafka, "--prefix", settings.prefix),
        *("--partitions", settings.partitions),
        *("--session-timeout", settings.session_timeout, "--kafka-timeout", settings.timeout),
    ]


def _invocation(arguments, env):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("COPMHT_")}
    command = [sys.executable, "-m", "stream.cli", *map(str, arguments)]
    return {"args": command, "env": inherited | (env or {})}


def copmht(*arguments, env=None, check=True, **options):
    done = subprocess.run(
        **_invocation(arguments, env), capture_output=True, text=True, timeout=1800, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not (check and done.returncode), done.stderr
    return done


class Running:
    """A command in the background; it is killed on leaving the block."""

    def __init__(self, folder, *arguments):
        self._output = folder / f"stderr-{random.getrandbits(64):x}"
        with self._output.open("w") as file:
            self.process = subprocess.Popen(**_invocation(arguments, None), stderr=file)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        assert "Traceback" not in self.stderr, self.stderr

    @property
    def stderr(self):
        return self._output.read_text()

    def get(self, path):
        def address():
            found = re.search(r"Metrics: (\S+)/metrics", self.stderr)
            assert found or self.process.poll() is None, self.stderr
            return found

        url = wait_for(address, "the metrics' address")[1]
        with httpx.Client(trust_env=False, verify=False, timeout=60) as client:  # plain HTTP
            return client.get(url + path)

    def wait_until_ready(self):
        wait_for(lambda: self.get("/readyz").status_code == 200, "readiness")

    def partitions(self):
        text = self.get("/metrics").text
        return set(re.findall(r'^copmht_consumer_lag_records{partition="(\d+)"', text, re.M))
