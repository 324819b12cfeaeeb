from contextlib import closing

import pytest

from stream.consumer import loop
from stream.errors import StreamError
from stream.log import Message, Shard
from stream.sending import send, send_flush
from stream.wire import decode_result
from tests.stream.helpers import consume, consumer_of, embedded, endings, simulated

NEWS = Shard("news", 0)


def test_a_second_consumer_is_refused_while_producers_and_readers_run(tmp_path):
    with embedded(tmp_path) as first, embedded(tmp_path) as second:
        with closing(first.join()):
            with pytest.raises(StreamError, match="Another consumer is running"):
                second.join()
            second.send([Message("news", b"k", b"v")])
            assert first.fetch("news", 0).records[0].value == b"v"
        second.join().close()


def test_a_commit_that_fails_half_way_leaves_nothing(tmp_path):
    with embedded(tmp_path) as log:
        with pytest.raises(StreamError):
            log.commit(
                [Message("results", b"k", b"v"), Message("checkpoints", b"k", [])], {NEWS: 5}
            )
        assert log.fetch("results", 0).records == []
        assert log.consumed()[NEWS] == 0


@pytest.mark.parametrize(
    ("retention", "kept"), [(0, [b"3", b"4"]), (3600, [b"1", b"2", b"3", b"4"])]
)
def test_records_expire_when_both_old_and_consumed(tmp_path, retention, kept):
    with embedded(tmp_path, retention=retention) as log:
        log.send([Message("news", b"k", b"%d" % n) for n in range(1, 5)])
        log.expire({NEWS: 3})
        assert [record.value for record in log.fetch("news", 0).records] == kept


def test_expiry_spares_what_a_restart_must_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "EXPIRE_SECONDS", -1)
    stories, results = simulated(200), []
    with embedded(tmp_path, retention=0) as log:
        commit = log.commit

        def noting(messages, consumed):
            results.extend(decode_result(m.value) for m in messages if m.topic == "results")
            commit(messages, consumed)

        monkeypatch.setattr(log, "commit", noting)
        for part in (stories[:70], stories[70:140], stories[140:]):
            send(log, part)
            with consumer_of(log) as consumer:
                consumer.catch_up()
        send_flush(log, "default")
        consume(log)
        assert consume(log) == []
        assert log.starts("news", "social") == log.ends("news", "social")
    assert endings(results) == {story.id: 1 for story in stories}


def test_a_file_that_is_no_log_is_left_alone(tmp_path):
    (tmp_path / "copmht.db").write_text("something else entirely" * 100)
    with pytest.raises(StreamError, match="Cannot open the log"):
        embedded(tmp_path)
    assert (tmp_path / "copmht.db").read_text().startswith("something else")
