from contextlib import closing
from dataclasses import replace

import pytest
from kafka import OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, NewPartitions

from copmht.results import Rejected
from stream.errors import CommitFailed, StreamError
from stream.log import Message, Shard, open_log
from stream.log.base import TOPICS
from stream.log.kafka.clients import Clients
from stream.sending import messages_of, send, send_flush
from tests.stream.helpers import consume, endings, of_kind, story, wait_for

RESULT = Message("results", b"w", b"result")
READ = {Shard("news", 0): 1}


def create(settings, topic, partitions, policy="delete"):
    with closing(Clients(settings).admin()) as admin:
        spec = {"num_partitions": partitions, "configs": {"cleanup.policy": policy}}
        admin.create_topics({f"{settings.prefix}.{topic}": spec}, wait_for_metadata=True)


def results(log):
    with closing(log.reader()) as reader:
        return [record.value for record in log.records(Shard("results", 0), reader)]


def test_new_topics_take_the_settings_and_the_partitions_of_existing_ones(on_kafka):
    create(on_kafka, "news", 3)
    settings = replace(on_kafka, retention=7200, replication=1)
    with open_log(settings) as log, closing(Clients(settings).admin()) as admin:
        assert log.partitions == 3
        name = f"{settings.prefix}.results"
        found = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
        assert found["topic"][name]["retention.ms"]["value"] == "7200000"


@pytest.mark.parametrize(
    ("topics", "complaint"),
    [
        ([("news", 2), ("social", 3)], "equal numbers of partitions"),
        ([("checkpoints", 2)], "needs cleanup.policy=compact"),
        ([("news", 2, "compact")], "needs cleanup.policy=delete"),
    ],
)
def test_topics_made_beforehand_are_checked(on_kafka, topics, complaint):
    for topic in topics:
        create(on_kafka, *topic)
    with pytest.raises(StreamError, match=complaint):
        open_log(on_kafka)


def test_more_replicas_than_brokers_is_a_clear_error(on_kafka):
    with pytest.raises(StreamError, match=r"Kafka refused.*InvalidReplicationFactor"):
        open_log(replace(on_kafka, replication=3))


def test_a_new_writer_fences_the_old_one(on_kafka):
    with open_log(on_kafka) as log, closing(log.join()) as member:
        wait_for(member.partitions, "partitions")
        with closing(member.writer(0)) as stale, closing(member.writer(0)) as current:
            with pytest.raises(CommitFailed):
                stale.commit([Message("results", b"w", b"stale")], {Shard("social", 0): 9})
            current.commit([RESULT], READ)
        with closing(member.writer(0)):
            assert results(log) == [b"result"]
        wait_for(lambda: {s: at for s, at in log.consumed().items() if at} == READ, "the offsets")


@pytest.mark.parametrize(
    "undeliverable",
    [Message("results", b"w", b"x" * 2_000_000), Message("checkpoints", None, b"needs a key")],
    ids=["refused by the client", "refused by the broker"],
)
def test_a_commit_never_goes_through_with_a_record_missing(on_kafka, undeliverable):
    with open_log(on_kafka) as log, closing(log.join()) as member:
        wait_for(member.partitions, "partitions")
        with closing(member.writer(0)) as writer, pytest.raises(StreamError):
            writer.commit([RESULT, undeliverable], READ)
        with closing(member.writer(0)):
            assert results(log) == []
        assert not any(log.consumed().values())


def test_offsets_can_be_read_while_a_dead_consumer_has_a_commit_open(on_kafka):
    clients = Clients(on_kafka)
    with open_log(on_kafka) as log, closing(clients.producer(transactional_id="dying")) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        pending = {TopicPartition(clients.topic("news"), 0): OffsetAndMetadata(5, "", -1)}
        producer.send_offsets_to_transaction(pending, clients.group)
        try:
            assert log.consumed()[Shard("news", 0)] == 0
        finally:
            producer.commit_transaction()
        wait_for(lambda: log.consumed()[Shard("news", 0)] == 5, "the offset")


def test_other_producers_may_compress_and_a_misplaced_record_is_rejected(on_kafka):
    clients = Clients(on_kafka)
    codecs = ["gzip", "lz4", "snappy", "zstd"]
    with open_log(on_kafka) as log, closing(clients.producer()) as producer:
        for codec in codecs:
            with closing(clients.producer(compression_type=codec)) as compressing:
                clients.deliver(compressing, messages_of([story(codec, 0, text="again " * 99)]))
        elsewhere = 1 - log.partition_of(b"default")
        clients.deliver(producer, messages_of([story("misplaced", 0)]), elsewhere)
        send_flush(log, "default")
        found = consume(log)
    assert endings(found) == dict.fromkeys([*codecs, "misplaced"], 1)
    (rejected,) = of_kind(Rejected, found)
    assert "wrong partition" in rejected.reason


def test_added_partitions_stop_the_consumer_instead_of_splitting_a_watch(on_kafka):
    with open_log(on_kafka) as log:
        send(log, [story(watch, 0, watch=watch) for watch in "abcdef"])
        consume(log)
    with closing(Clients(on_kafka).admin()) as admin:
        names = [f"{on_kafka.prefix}.{topic}" for topic in TOPICS]
        admin.create_partitions({name: NewPartitions(3) for name in names})
        wait_for(
            lambda: all(len(t["partitions"]) == 3 for t in admin.describe_topics(names)), "metadata"
        )
    with open_log(on_kafka) as log, pytest.raises(StreamError, match="more partitions"):
        consume(log)
