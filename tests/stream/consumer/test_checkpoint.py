import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from copmht.records import Follow
from copmht.results import EventChange, State
from stream.consumer import checkpoint
from stream.errors import StreamError
from stream.log import Message, Shard
from stream.log.base import TOPICS
from stream.sending import send, send_flush
from tests.stream.helpers import (
    HOURLY,
    consume,
    consumer_of,
    embedded,
    endings,
    of_kind,
    results_of,
    simulated,
    untidy,
)
from tests.stream.stored import AFTER, BEFORE, FOLDER

CHECKPOINTS = Shard("checkpoints", 0)


def changed(**settings):
    return replace(HOURLY, tracker=replace(HOURLY.tracker, **settings))


def test_a_snapshot_spans_many_messages_and_restores_the_window(either_log, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "CHUNK_BYTES", 20_000)
    log, stories = either_log, simulated(300)
    with embedded(tmp_path / "whole") as whole:
        send(whole, stories)
        send_flush(whole, "default")
        expected = consume(whole)
    send(log, stories[:200])
    consume(log)
    assert len(log.latest(Shard("checkpoints", log.partition_of(b"default")))) > 3
    send(log, stories[200:])
    send_flush(log, "default")
    assert consume(log) == expected


def test_a_smaller_snapshot_deletes_the_chunks_it_does_not_need(monkeypatch):
    monkeypatch.setattr(checkpoint, "CHUNK_BYTES", 1000)
    entry = checkpoint.WatchProgress(chunks=3)
    messages = checkpoint.snapshot_messages("w", checkpoint.Progress(), entry)
    assert [message.value is None for message in messages] == [False, True, True]


def test_commits_do_not_rewrite_the_snapshot(log, monkeypatch):
    monkeypatch.setattr("stream.consumer.partition.MIN_REPLAY_SECONDS", 1e9)
    stories = simulated(200)
    with consumer_of(log) as consumer:
        send(log, stories[:20])
        consumer.catch_up()
        before = log.latest(CHECKPOINTS)
        send(log, stories[20:])
        consumer.catch_up()
    after = log.latest(CHECKPOINTS)
    assert {key for key in after if after[key] != before.get(key)} == {b"progress"}


def flipped(value):
    return value[:-1] + bytes([value[-1] ^ 1])


@pytest.mark.parametrize(
    "damage",
    [
        lambda values: {b"progress": flipped(values[b"progress"])},
        lambda values: {b"progress": None},
        lambda values: {b"snapshot/0/default": flipped(values[b"snapshot/0/default"])},
        lambda values: {b"snapshot/0/default": None},
        lambda values: dict.fromkeys(values),
        lambda values: {b"progress": b"\x63" + values[b"progress"][1:]},
    ],
    ids=["progress", "no progress", "snapshot", "no snapshot", "nothing left", "a later format"],
)
def test_a_damaged_checkpoint_stops_the_consumer_and_nothing_is_overwritten(log, damage):
    messages = untidy(100)
    log.send(messages[:80])
    consume(log)
    log.send([Message("checkpoints", *pair) for pair in damage(log.latest(CHECKPOINTS)).items()])
    log.send(messages[80:])
    before = log.ends(*TOPICS)
    with pytest.raises(StreamError, match=r"(damaged|format 99).*another --data"):
        consume(log)
    assert log.ends(*TOPICS) == before


def test_another_step_is_refused_unless_nobody_chose_it(log):
    stories = simulated(100)
    send(log, stories[:50])
    consume(log)
    send(log, stories[50:])
    send_flush(log, "default")
    before = log.ends(*TOPICS)
    with pytest.raises(StreamError, match=r"step.*Start with the settings"):
        consume(log, changed(step=300.0))
    assert log.ends(*TOPICS) == before
    results = consume(log, replace(changed(step=300.0), keep_step=True))
    assert {result.time[-6:] for result in results} == {"00:00Z"}
    assert endings(results) == {story.id: 1 for story in stories}


def test_new_settings_begin_where_the_committed_results_end(log, tmp_path):
    """The replay after a crash must use the old settings, or it would not be a replay."""
    stories, outcomes = simulated(300), []
    later = replace(changed(state_vectors=True, window=3), grace=2 * 3600)
    for crash in (True, False):
        with embedded(tmp_path / str(crash)) as log:
            with consumer_of(log) as consumer:
                for part in (stories[:10], stories[10:150]):
                    send(log, part)
                    consumer.catch_up()
                if not crash:
                    consumer.finish()
            committed = len(results_of(log))
            send(log, stories[150:])
            send_flush(log, "default")
            outcomes.append(consume(log, later))
    assert outcomes[0] == outcomes[1]
    assert endings(outcomes[0]) == {story.id: 1 for story in stories}
    assert all(state.vectors for state in of_kind(State, outcomes[0][committed:]))


def test_given_events_come_before_the_first_story_and_only_once(log):
    stories = simulated(100)
    tracking = replace(HOURLY, given=(Follow(name="Ours", example=stories[-1]),))
    for part in (stories[:50], stories[50:]):
        send(log, part)
        changes = of_kind(EventChange, consume(log, tracking))
    assert [(change.change, change.time) for change in changes if change.name == "Ours"] == [
        ("born", results_of(log)[0].time)
    ]


def test_every_format_has_a_stored_log():
    stored = {path.name for path in FOLDER.glob("*.db")}
    assert stored == {f"format-{version}.db" for version in range(1, checkpoint.FORMAT + 1)}


@pytest.mark.parametrize("stored", sorted(FOLDER.glob("*.db")), ids=lambda path: path.name)
def test_a_stored_log_goes_on(stored: Path, tmp_path):
    shutil.copy(stored, tmp_path / "copmht.db")
    with embedded(tmp_path) as log:
        earlier = results_of(log)
        send(log, AFTER)
        send_flush(log, "default")
        results = consume(log)
    assert endings(results) == {story.id: 1 for story in BEFORE + AFTER}
    born = [change.event for change in of_kind(EventChange, results) if change.change == "born"]
    assert len(born) == len(set(born))
    going_on = {state.event for state in of_kind(State, results[len(earlier) :])}
    assert going_on & {state.event for state in of_kind(State, earlier)}
