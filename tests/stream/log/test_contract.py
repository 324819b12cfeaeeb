"""What both back ends promise."""

from contextlib import closing

from stream.log import Message, Shard, open_log
from stream.reading import ResultReader
from tests.stream.helpers import wait_for


def stored(log, shard):
    with closing(log.reader()) as reader:
        return list(log.records(shard, reader))


def test_records_keep_their_order_and_outlive_the_process(either):
    values = [b"", b"\xff\x00", None, *(b"%d" % n for n in range(5000))]
    with open_log(either) as log:
        log.send([Message("news", b"desk", value) for value in values])
    with open_log(either) as log:
        partition = log.partition_of(b"desk")
        assert [record.value for record in stored(log, Shard("news", partition))] == values
        assert stored(log, Shard("social", partition)) == []
        assert set(log.starts("news").values()) == {0}


def test_a_reader_goes_back_and_reads_only_what_it_is_asked_for(either_log):
    log = either_log
    log.send([Message(topic, b"k", b"%d" % n) for topic in ("news", "social") for n in range(9)])
    shard = Shard("news", log.partition_of(b"k"))
    with closing(log.reader()) as reader:
        records = list(log.records(shard, reader))
        again = wait_for(lambda: reader.read({shard: records[4].offset}, 0.2), "records")
        assert again == {shard: (records[4:], log.ends("news")[shard])}
        assert reader.read({shard: again[shard].position}, 0.1) == {}


def test_a_commit_writes_results_checkpoints_and_offsets(either_log):
    log = either_log
    with closing(log.join()) as member:
        assert wait_for(member.partitions, "partitions") == set(range(log.partitions))
        with closing(member.writer(0)) as writer:
            first = [Message("checkpoints", key, b"old") for key in (b"a", b"b", b"c")]
            writer.commit([Message("results", b"w", b"1"), *first], {Shard("news", 0): 3})
            assert len(stored(log, Shard("results", 0))) == 1
            second = [Message("checkpoints", b"a", b"new"), Message("checkpoints", b"b", None)]
            writer.commit([Message("results", b"w", b"2"), *second], {Shard("news", 0): 7})
        with closing(member.writer(0)):
            assert log.latest(Shard("checkpoints", 0)) == {b"a": b"new", b"c": b"old"}
    assert [record.value for record in stored(log, Shard("results", 0))] == [b"1", b"2"]
    wait_for(lambda: log.consumed()[Shard("news", 0)] == 7, "the offset")


def test_cursors_are_kept_replaced_and_forgotten(either_log):
    assert either_log.load_cursor("feed") is None
    for value in (b"one", b"two", None):
        either_log.save_cursor("feed", value)
        assert either_log.load_cursor("feed") == value


def test_results_are_read_from_the_start_from_now_or_from_a_saved_place(either_log):
    log = either_log

    def lines(reader):
        return [line for batch in reader.drain_lines() for line in batch]

    log.send([Message("results", b"w", b"1")])
    with ResultReader(log, "now") as reader:
        log.send([Message("results", b"w", b"2")])
        assert not reader.caught_up()
        assert lines(reader) == [b"2"]
        assert reader.caught_up()
    log.send([Message("results", b"w", b"3")])
    with ResultReader(log, reader.positions) as resumed, ResultReader(log) as whole:
        assert lines(resumed) == [b"3"]
        assert lines(whole) == [b"1", b"2", b"3"]
