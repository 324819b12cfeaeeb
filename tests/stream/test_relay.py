"""`produce --from-topic`."""

import random
import time
from contextlib import closing
from dataclasses import replace

from copmht.records import DOMAINS, Story
from copmht.results import Assignment, Rejected
from stream.log import Message, Shard, open_log
from stream.log.kafka.clients import Clients
from stream.wire import decode_input
from tests.stream.helpers import (
    Running,
    consume,
    copmht,
    endings,
    flags_of,
    of_kind,
    wait_for,
    write_stories,
)

COUNT = 3000


def test_a_topic_is_relayed_exactly_once_in_time_order_despite_kills(on_kafka, tmp_path):
    settings, rng = replace(on_kafka, session_timeout=3), random.Random(0)
    clients = Clients(settings)
    topic = clients.topic("mine")
    with closing(clients.admin()) as admin, closing(clients.producer()) as producer:
        admin.create_topics({topic: {"num_partitions": 3}}, wait_for_metadata=True)
        lines = write_stories(tmp_path / "s.jsonl", COUNT).read_bytes().splitlines()
        values = [*lines, b"\xff not JSON", b'{"id": "undated", "text": "x"}', None]
        clients.deliver(producer, [Message("mine", b"%d" % n, v) for n, v in enumerate(values)])

    command = ["produce", "--from-topic", topic, "--metrics-port", 0, *flags_of(settings)]
    with open_log(on_kafka) as log, closing(log.reader()) as reader:

        def relayed(domain):
            records = log.records(Shard(domain, log.partition_of(b"default")), reader)
            inputs = (decode_input(record.value, record.timestamp)[0] for record in records)
            return [story for story in inputs if isinstance(story, Story)]

        with Running(tmp_path, *command):
            wait_for(lambda: any(log.ends("news").values()), "a commit")
            time.sleep(rng.uniform(0, 0.2))
        assert len(relayed("news")) < COUNT / 2
        copmht(*command, "--drain")

        for first, domain in enumerate(DOMAINS):
            assert [story.id for story in relayed(domain)] == [
                f"s{i}" for i in range(first, COUNT, 2)
            ]
        results = consume(log)
    assert endings(results) == {f"s{i}": 1 for i in range(COUNT)} | {"undated": 1, None: 2}
    assert {rejected.topic for rejected in of_kind(Rejected, results)} == {topic}
    assert not any(assignment.late for assignment in of_kind(Assignment, results))


def test_a_topic_that_does_not_exist_is_named(on_kafka):
    flags = ["--metrics-port", 0, *flags_of(on_kafka)]
    done = copmht("produce", "--from-topic", "absent", *flags, check=False)
    assert done.returncode == 1
    assert "There is no topic absent" in done.stderr
