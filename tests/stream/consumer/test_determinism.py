"""Same log, same results."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from copmht.records import DOMAINS
from copmht.results import Alert, Assignment, Rejected
from stream.consumer import intake
from stream.log import embedded as embedded_log
from stream.sending import message, send, send_flush
from stream.wire import Flush, Idle, decode_input
from tests.stream.helpers import (
    by_watch,
    consume,
    consumer_of,
    embedded,
    endings,
    of_kind,
    results_of,
    story,
    untidy,
)


@cache
def messages():
    """Two untidy watches, with idle marks and half a flush among their records."""
    stream = untidy(120, ("a", "b"), seed=3, per_day=400)
    for index, record in [(30, Idle()), (31, Idle()), (90, Idle()), (150, Flush()), (200, Idle())]:
        topic, key, value = astuple(stream[index])
        stream.insert(index, message(key.decode(), topic, record, decode_input(value, 2e9)[1] + 20))
    return stream


@cache
def undisturbed():
    with TemporaryDirectory() as folder, embedded(Path(folder)) as log:
        log.send(messages())
        results = consume(log)
    assert all(of_kind(kind, results) for kind in (Alert, Assignment, Rejected))
    return by_watch(results)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    arrivals=st.lists(
        st.tuples(
            st.sampled_from(DOMAINS), st.integers(1, 120), st.sampled_from(["on", "crash", "stop"])
        ),
        max_size=10,
    ),
    batch=st.sampled_from([1, 3, 50, 2000]),
    room=st.sampled_from([4000, 40_000, intake.LANE_BYTES]),
)
def test_interleaving_batch_size_and_restarts_change_nothing(arrivals, batch, room):
    expected = undisturbed()
    topics = {domain: [m for m in messages() if m.topic == domain] for domain in DOMAINS}
    arrivals = [*arrivals, *((domain, len(messages()), "on") for domain in DOMAINS)]
    with (
        pytest.MonkeyPatch.context() as patch,
        TemporaryDirectory() as folder,
        embedded(Path(folder)) as log,
    ):
        patch.setattr(embedded_log, "BATCH_RECORDS", batch)
        patch.setattr(intake, "LANE_BYTES", room)
        while arrivals:
            with consumer_of(log) as consumer:
                then = "on"
                while arrivals and then == "on":
                    domain, count, then = arrivals.pop(0)
                    log.send(topics[domain][:count])
                    del topics[domain][:count]
                    consumer.catch_up()
                if then == "stop":
                    consumer.finish()
        assert by_watch(results_of(log)) == expected


def test_a_watch_far_ahead_is_not_buffered_and_holds_up_no_other(either_log, monkeypatch):
    log = either_log
    monkeypatch.setattr(intake, "LANE_BYTES", 100_000)
    other = next(w for w in "bcdefghij" if log.partition_of(w.encode()) == log.partition_of(b"a"))
    ahead = [story(n, n / 1000, watch="a") for n in range(3000)]
    send(log, [*ahead, story("other", 0, watch=other)])
    send_flush(log, other)
    with consumer_of(log) as consumer:
        consumer.catch_up()
        watch = consumer.partitions[log.partition_of(b"a")].watches["a"].watch
        assert 0 < len(watch.merge.lanes["news"].queue) < 200
        send_flush(log, "a")
        consumer.catch_up()
        consumer.finish()
    results = consume(log)
    assert results[0].watch == other
    assert endings(results) == {one.id: 1 for one in ahead} | {"other": 1}
