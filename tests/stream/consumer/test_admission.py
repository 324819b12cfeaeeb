import math
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import orjson
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from copmht.blocks import dense_block
from copmht.records import DOMAINS, Follow
from copmht.results import Rejected
from stream.consumer import admission, partition
from stream.consumer.admission import Seen
from stream.log import Message
from stream.sending import send, send_flush
from stream.wire import Flush, Idle, Unusable, Watermark
from tests.stream.helpers import consume, embedded, endings, of_kind, simulated, story


def fields_of(record):
    return msgspec.to_builtins(record) | {"format": 1}


def raw(**changes):
    return orjson.dumps(fields_of(story("bad", 1)) | changes)


def with_vector(values, fingerprint="own"):
    return raw(features=msgspec.to_builtins({"vector": dense_block(values, fingerprint)}))


def nested(depth):
    return raw()[:-1] + b',"meta":' + b"[" * depth + b"]" * depth + b"}"


BAD = {
    "broken JSON": (raw()[:-9], "not a valid record"),
    "invalid UTF-8": (raw(text="@@").replace(b"@@", b"\xff\xfe"), "not a valid record"),
    "no value": (None, "no value"),
    "null": (b"null", "not a valid record"),
    "a null field": (raw(time=None), "$.time"),
    "an unknown type": (raw(type="poem"), "poem"),
    "wrong dimensions": (with_vector([1.0] * 5), "dimensions"),
    "NaN": (with_vector([math.nan] * 16), "NaN"),
    "infinity": (with_vector([math.inf] * 16), "infinite"),
    "a foreign fingerprint": (with_vector([1.0] * 16, "theirs"), "fingerprint"),
    "a foreign format": (raw(format=2), "format version 2"),
    "oversized": (raw(text="x" * 950_000), "too large"),
    "no features": (raw(features={}), "no usable"),
    "the wrong topic": (raw(domain="social"), "on the news topic"),
    "another watch": (raw(watch="other"), "key"),
    "no place on earth": (raw(lat=91, lon=0), "out of range"),
    "the dawn of time": (raw(time=-1e300), "too old"),
    "deep meta": (nested(300), "meta"),
    "bottomless meta": (nested(100_000), "not a valid record"),
}


def test_each_bad_record_is_rejected_with_its_cause_and_the_stream_goes_on(either_log):
    log = either_log
    send(log, [story("before", 0)])
    for index, (value, _) in enumerate(BAD.values()):
        numbered = value and value.replace(b'"bad"', b'"bad%d"' % index)
        log.send([Message("news", b"default", numbered)])
    send(log, [story("after", 2)])
    send_flush(log, "default")
    results = consume(log)
    for rejected, (name, (_, cause)) in zip(of_kind(Rejected, results), BAD.items(), strict=True):
        assert cause in rejected.reason, name
        assert rejected.story or rejected.offset, name
    assert (endings(results)["before"], endings(results)["after"]) == (1, 1)


def test_a_producer_sends_the_reason_in_place_of_what_cannot_travel(log):
    bad = [
        story("huge", 0, text="x" * 2_000_000),
        story("surrogate", 0, text="\ud800"),
        story("nameless", 0, watch=""),
    ]
    send(log, bad)
    send_flush(log, "default")
    assert [r.story for r in of_kind(Rejected, consume(log))] == [one.id for one in bad]


def test_a_rejection_is_not_repeated_and_a_corrected_story_is_taken(log):
    send(log, [story("a", 0, features={})] * 3)
    send_flush(log, "default")
    assert len(consume(log)) == 1
    send(log, [story("a", 0)])
    send_flush(log, "default")
    assert endings(consume(log)) == {"a": 2}


def test_a_message_without_a_watch_is_rejected_once_across_restarts(log):
    log.send([Message("news", key, raw()) for key in (None, b"\xff", b"x" * 300)])
    consume(log)
    assert [(r.watch, r.story, r.offset) for r in consume(log)] == [
        ("", "bad", n) for n in (1, 2, 3)
    ]


def test_watches_past_the_limit_are_refused(log, monkeypatch):
    monkeypatch.setattr(partition, "MAX_WATCHES", 2)
    send(log, [story(watch, 0, watch=watch) for watch in "abc"])
    (rejected,) = consume(log)
    assert (rejected.watch, rejected.story) == ("c", "c")
    assert "too many watches" in rejected.reason


def test_ids_are_forgotten_past_the_horizon_but_never_within_it(monkeypatch):
    monkeypatch.setattr(admission, "ALWAYS_REMEMBERED", 2000)
    seen = Seen([])
    for n in range(30_000):
        seen.remember(n, n, math.inf if n == 5 else n)
        if n % 100 == 0:
            seen.forget(n - 5000)
            assert len(seen.contents) < 8500
    assert set(range(25_000, 30_000)) <= seen.contents.keys()
    assert Seen(seen.save()).contents == seen.contents


SAMPLES = [
    *simulated(20)[:2],
    replace(simulated(20)[2], link="pair", taken=0.0, lat=1.0, lon=2.0, images=("a",), source="s"),
    Follow(name="given", example=simulated(20)[3]),
    Follow(name="word", action="mute"),
    Watermark(1.7e9),
    Unusable("why", line=3),
    Idle(),
    Flush(),
]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(max_size=3), SCALARS)


@st.composite
def nearly_valid(draw):
    """Random bytes seldom get past the decoder; these reach the code behind it."""
    fields = table = fields_of(draw(st.sampled_from(SAMPLES))) | {"sent": 1.75e9, "meta": 1}
    while isinstance(table[key := draw(st.sampled_from(sorted(table)))], dict) and table[key]:
        table = table[key]
    like = {int: st.integers(), float: st.floats(), str: st.text(max_size=8)}
    table[key] = draw(like.get(type(table[key]), VALUES) | VALUES)
    return fields.get("domain"), msgspec.json.encode(fields)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.just(b"default") | st.none() | st.binary(max_size=3),
            st.sampled_from(DOMAINS),
            nearly_valid() | st.tuples(st.none(), st.none() | st.binary(max_size=40)),
        ),
        min_size=1,
        max_size=12,
    )
)
def test_arbitrary_bytes_never_crash_the_consumer(noise):
    good = [replace(one, id=f"good-{one.id}") for one in simulated(20)[4:10]]
    with TemporaryDirectory() as folder, embedded(Path(folder)) as log:
        send(log, good[:3])
        for key, topic, (domain, value) in noise:
            log.send([Message(domain if domain in DOMAINS else topic, key, value)])
        consume(log)
        send(log, good[3:])
        send_flush(log, "default")
        send_flush(log, "default")  # the noise may have held half of one
        counts = endings(consume(log))
    assert [counts[one.id] for one in good] == [1] * 6
