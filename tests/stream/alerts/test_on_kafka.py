import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

from prometheus_client import CollectorRegistry

from copmht.results import EventChange
from stream.alerts.delivery import delivering
from stream.alerts.settings import AlertSettings, Wanted
from stream.log import LogSettings, Message, open_log
from stream.wire import encode_result
from tests.feed_servers import Inbox, wait_for
from tests.kafka_broker import new_prefix
from tests.stream.alerts.samples import alert

EXAMPLE = Path(__file__).parents[3] / "examples" / "subscriber.py"


def test_the_example_and_a_restarted_webhook_get_the_committed_alerts(broker, server):
    inbox, prefix = Inbox(server), new_prefix()
    settings = AlertSettings(webhooks=(inbox.url,))
    with (
        open_log(LogSettings(kafka=broker.address, prefix=prefix, partitions=2)) as log,
        closing(log.join()) as member,
    ):
        wait_for(member.partitions, 60)
        with closing(member.writer(log.partition_of(b"default"))) as writer:

            def commit(*results):
                writer.commit(
                    [Message("results", b"default", encode_result(r)) for r in results], {}
                )

            with delivering(log, Wanted(), settings, CollectorRegistry(), threading.Event()):
                commit(EventChange("default", alert().time, "e1", "born"), alert(1))
                wait_for(lambda: inbox.messages)
            commit(alert(2, title="Red \x1b[31m"))
            with delivering(log, Wanted(), settings, CollectorRegistry(), threading.Event()):
                wait_for(lambda: len(inbox.messages) > 1)
    assert [message["id"] for message in inbox.messages] == ["a1", "a2"]

    command = [sys.executable, EXAMPLE, broker.address, f"{prefix}.results"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        watchdog = threading.Timer(60, example.kill)
        watchdog.start()
        lines = [example.stdout.readline() for _ in range(2)]
        watchdog.cancel()
        example.kill()
    assert lines == ["a1 new: 'Dam fails above the town'\n", "a2 new: 'Red \\x1b[31m'\n"]
