"""Real processes, killed and paused at seeded random moments, against an undisturbed run.

`FAULTS=long pytest tests/stream/faults` is the long run; FAULT_SEED picks other moments.
"""

import os
import random
import resource
import signal
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest

from copmht.records import DOMAINS
from copmht.results import Alert, Rejected
from stream.consumer.checkpoint import unread
from stream.errors import CommitFailed
from stream.log import LogSettings, Shard, open_log
from tests.kafka_broker import new_prefix
from tests.stream.helpers import (
    Running,
    by_watch,
    consume,
    copmht,
    endings,
    flags_of,
    of_kind,
    results_of,
    untidy,
    wait_for,
    write_stories,
)

LONG = os.environ.get("FAULTS") == "long"
KILLS = {"embedded": 200, "kafka": 30} if LONG else {"embedded": 6, "kafka": 3}
SIZE = 4 if LONG else 1
STORIES_PER_KILL = 250


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("FAULT_SEED", 0)))


@pytest.fixture
def on_kafka(on_kafka):
    return replace(on_kafka, session_timeout=3, timeout=4)


def consuming(settings):
    return ["consume", "--step", "1h", "--metrics-port", 0, *flags_of(settings)]


def twin(settings):
    """Another log on the same back end."""
    return replace(settings, prefix=new_prefix(), timeout=15, session_timeout=15)


def undisturbed(settings, messages):
    with open_log(twin(settings)) as log:
        log.send(messages)
        results = consume(log)
    assert of_kind(Alert, results)
    assert of_kind(Rejected, results)
    return by_watch(results)


def drained(settings):
    copmht(*consuming(settings), "--drain")
    with open_log(settings) as log:
        return by_watch(results_of(log))


def slices(messages, count):
    size = -(-len(messages) // count)
    return [messages[start : start + size] for start in range(0, len(messages), size)]


def has_read_all(log):
    return not any(waiting for waiting, _ in unread(log).values())


def stored(log):
    return sum(log.ends(*DOMAINS).values())


def wait_for_a_commit(log, before):
    wait_for(lambda: log.consumed() != before, "a commit")


def test_a_consumer_killed_at_random_moments_loses_and_repeats_nothing(either, tmp_path, rng):
    kills = KILLS["kafka" if either.kafka else "embedded"]
    either = replace(either, session_timeout=3)
    messages = untidy(kills * STORIES_PER_KILL, per_day=1200)
    started = time.monotonic()
    expected = undisturbed(either, messages)
    # Kills fall within about the time that one part takes here, commit included.
    longest = min(2.0, 1.5 * (time.monotonic() - started) / kills)
    unfinished, progress = 0, set()
    with open_log(either) as log:
        for number, part in enumerate(slices(messages, kills)):
            log.send(part[: len(part) // 2])
            before = log.consumed()
            with Running(tmp_path, *consuming(either)) as consumer:
                consumer.wait_until_ready()
                if number % 2:  # so that it gets past the replay too, with more left to do
                    wait_for_a_commit(log, before)
                log.send(part[len(part) // 2 :])
                time.sleep(rng.uniform(0, longest))
                assert consumer.process.poll() is None, consumer.stderr
            unfinished += not has_read_all(log)
            progress.add(sum(log.consumed().values()))
    print(f"{kills} kills, {unfinished} with input unread, at {len(progress)} different offsets")
    assert len(progress) >= kills // 2
    assert drained(either) == expected


def test_a_producer_killed_and_rerun_adds_no_duplicates(either, tmp_path, rng):
    count = 1600 * SIZE
    file = write_stories(tmp_path / "stories.jsonl", count)
    with file.open("a") as lines:
        lines.write("not JSON\n")
    with open_log(either) as log:
        for _ in range(8 if LONG else 1):
            before = stored(log)
            with Running(tmp_path, "produce", file, *flags_of(either)):
                wait_for(lambda before=before: stored(log) > before + 1, "stories")
                time.sleep(rng.uniform(0, 0.1))
        for _ in range(2):
            copmht("produce", file, *flags_of(either))
    with open_log(replace(either, session_timeout=15)) as log:
        results = consume(log)
    assert endings(results) == {f"s{i}": 1 for i in range(count)} | {None: 1}

    clean = twin(either)
    copmht("produce", file, *flags_of(clean))
    with open_log(clean) as log:
        assert consume(log) == results


def test_a_signal_commits_and_exits_cleanly(either, tmp_path):
    number = signal.SIGTERM if either.kafka else signal.SIGINT
    messages = untidy(400)
    with open_log(either) as log:
        log.send(messages[:300])
        before = log.consumed()
        with Running(tmp_path, *consuming(either)) as consumer:
            wait_for_a_commit(log, before)
            consumer.process.send_signal(number)
            assert consumer.process.wait(60) == 0
        log.send(messages[300:])
        assert by_watch(consume(log)) == undisturbed(either, messages)


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path):
    settings, messages = LogSettings(data=tmp_path), untidy(800)
    with open_log(settings) as log:
        log.send(messages[:200])
        committed = consume(log)
        log.send(messages[200:])

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    done = copmht(*consuming(settings), "--drain", preexec_fn=no_room, check=False)
    assert done.returncode == 1
    assert "make room on the disk" in done.stderr
    with open_log(settings) as log:
        assert results_of(log)[: len(committed)] == committed
    assert drained(settings) == undisturbed(settings, messages)


def test_a_broker_killed_in_mid_run_changes_nothing(on_kafka, broker, tmp_path, rng):
    messages = untidy(1500 * SIZE, per_day=1200)
    expected = undisturbed(on_kafka, messages)
    with Running(tmp_path, *consuming(on_kafka)) as consumer:
        consumer.wait_until_ready()  # a quiet topic is not a dead broker
        for part in slices(messages, SIZE):
            with open_log(on_kafka) as log, ExitStack() as restart:
                before = log.consumed()
                log.send(part)
                wait_for_a_commit(log, before)
                time.sleep(rng.uniform(0, 0.3))
                restart.callback(broker.start)
                broker.kill()
                wait_for(lambda: consumer.get("/readyz").status_code == 503, "unreadiness")
                assert consumer.get("/healthz").status_code == 200
                assert "copmht_log_up 0.0" in consumer.get("/metrics").text
            consumer.wait_until_ready()
        with open_log(replace(on_kafka, timeout=30)) as log:
            wait_for(lambda: by_watch(results_of(log)) == expected, "the same results")
    assert drained(on_kafka) == expected


def test_a_commit_to_a_stopped_broker_ends_by_its_deadline(on_kafka, broker):
    with ExitStack() as stack:
        log = stack.enter_context(open_log(replace(on_kafka, timeout=3)))
        stack.callback((member := log.join()).close)
        wait_for(member.partitions, "partitions")
        stack.callback((writer := member.writer(0)).close)
        with broker.paused(), pytest.raises(CommitFailed):
            writer.commit([], {Shard("news", 0): 1})  # here the client itself has no time limit


def test_a_consumer_paused_past_its_session_changes_nothing(on_kafka, tmp_path, rng):
    messages = untidy(1200 * SIZE, per_day=1200)
    expected = undisturbed(on_kafka, messages)
    parts = iter(slices(messages, 3 * SIZE))
    with open_log(on_kafka) as log, Running(tmp_path, *consuming(on_kafka)) as sleeper:
        sleeper.wait_until_ready()
        for _ in range(SIZE):
            log.send(next(parts))
            time.sleep(rng.uniform(0.2, 0.8))
            sleeper.process.send_signal(signal.SIGSTOP)
            log.send(next(parts))
            copmht(*consuming(on_kafka), "--drain")  # it gets the watch once the session is over
            assert has_read_all(log)
            sleeper.process.send_signal(signal.SIGCONT)
            log.send(next(parts))
            wait_for(lambda: has_read_all(log), "the sleeper to go on")
        assert sleeper.process.poll() is None
    assert drained(on_kafka) == expected


def test_eight_watches_over_two_consumers_one_killed_and_rejoining(on_kafka, tmp_path, rng):
    settings = replace(on_kafka, partitions=4)
    messages = untidy(150 * SIZE, [f"desk-{n}" for n in range(8)], per_day=600)
    expected = undisturbed(settings, messages)
    first, second, third = slices(messages, 3)

    def share(one, another):
        wait_for(lambda: len(one.partitions()) == len(another.partitions()) == 2, "equal shares")
        assert not one.partitions() & another.partitions()

    with open_log(settings) as log, Running(tmp_path, *consuming(settings)) as steady:
        with Running(tmp_path, *consuming(settings)) as doomed:
            share(steady, doomed)
            log.send(first)
            wait_for(lambda: "copmht_em_iterations{" in doomed.get("/metrics").text, "its work")
            time.sleep(rng.uniform(0, 1))
        log.send(second)
        wait_for(lambda: len(steady.partitions()) == 4, "the takeover")
        with Running(tmp_path, *consuming(settings)) as rejoined:
            share(steady, rejoined)
            log.send(third)
            wait_for(lambda: by_watch(results_of(log)) == expected, "the same results")
    assert len(expected) == 8
    assert drained(settings) == expected
