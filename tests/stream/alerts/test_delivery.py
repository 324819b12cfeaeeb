import json
import threading
import time

import pytest
from click.testing import CliRunner
from prometheus_client import CollectorRegistry

from copmht.results import Example
from stream.alerts.delivery import delivering
from stream.alerts.settings import AlertSettings, Wanted
from stream.cli import main
from stream.log import LogSettings, Message, open_log
from tests.feed_servers import Inbox, Reply, wait_for
from tests.stream.alerts.samples import alert, publish


@pytest.fixture
def log(tmp_path):
    with open_log(LogSettings(data=tmp_path)) as log:
        yield log


@pytest.fixture
def inbox(server):
    return Inbox(server)


def deliver(log, *inboxes, stop=None, **settings):
    settings = AlertSettings(webhooks=tuple(inbox.url for inbox in inboxes), **settings)
    return delivering(log, Wanted(), settings, CollectorRegistry(), stop or threading.Event())


def ids(inbox):
    return [message["id"] for message in inbox.messages]


def test_from_now_on_and_once_across_a_restart(log, inbox, server, capsys):
    publish(log, alert(0))
    with deliver(log, inbox):
        log.send([Message("results", b"default", b'{"type":"alert", broken')])
        publish(log, alert(1))
    publish(log, alert(2))
    with deliver(log, inbox):
        publish(log, alert(3))
    assert ids(inbox) == ["a1", "a2", "a3"]
    assert [request.headers["Idempotency-Key"] for request in server.requests] == ids(inbox)
    assert capsys.readouterr().out.count("New: Dam fails") == 2


def test_a_receiver_that_is_down_delays_no_other_and_catches_up(log, inbox, server, caplog):
    other = Inbox(server, "/other")
    inbox.status = 503
    with deliver(log, inbox, other):
        publish(log, alert(1), alert(2))
        wait_for(lambda: inbox.refused > 1 and len(other.messages) == 2)
        inbox.status = 200
        wait_for(lambda: len(inbox.messages) == 2)
    assert ids(inbox) == ids(other) == ["a1", "a2"]
    assert caplog.text.count("Cannot deliver") == 1
    assert "/hook" not in caplog.text


def test_many_delayed_alerts_become_one_digest_but_fresh_ones_do_not(log, inbox):
    inbox.status = 500
    with deliver(log, inbox):
        publish(log, *map(alert, range(8)))
        wait_for(lambda: inbox.refused)
    inbox.status = 200
    with deliver(log, inbox):
        publish(log, *map(alert, range(8, 16)))
    digest, *fresh = inbox.messages
    assert [a["id"] for a in digest["alerts"]] == [f"a{number}" for number in range(8)]
    assert [message["type"] for message in fresh] == ["alert"] * 8


def test_stale_alerts_become_one_digest(log, inbox):
    with deliver(log, inbox):
        pass
    publish(log, alert(1), alert(2))
    time.sleep(0.1)
    with deliver(log, inbox, stale_after=0.1):
        pass
    [digest] = inbox.messages
    assert (digest["type"], len(digest["alerts"])) == ("digest", 2)


def test_a_webhooks_retry_after_is_obeyed(log, inbox, server):
    replies = [Reply(), Reply(status=429, headers={"Retry-After": "2"})]
    server.route("/hook", lambda _: replies.pop())
    with deliver(log, inbox):
        publish(log, alert())
        wait_for(lambda: not replies)
    assert server.requests[1].time - server.requests[0].time >= 2


def test_story_text_stays_text_everywhere(log, inbox, server, capsys):
    text = "\x1b]0;x\x07 <!channel> @everyone <b>bold</b> [here](https://a.example) *now*\r\nBcc: x"
    example = Example("1", "news", text, "https://a.example/<!channel>", text)
    apprise = Inbox(server, "/apprise")
    with deliver(log, inbox, notify=(apprise.url.replace("http", "json"),)):
        publish(log, alert(title=text, keywords=[text], examples=[example], followed=text))
    [posted], [notified] = inbox.messages, apprise.messages
    printed = capsys.readouterr().out
    for received in (json.dumps(posted), notified["title"], notified["message"], printed):
        assert "everyone" in received
        for live in ("\x1b", "\\u001b", "<", "@", "](", "*now", "\nBcc", "\\nBcc"):
            assert live not in received


def test_receivers_are_told_when_the_process_fails(log, inbox):
    with pytest.raises(OSError, match="disk full"), deliver(log, inbox):
        raise OSError("disk full")
    assert [message["kind"] for message in inbox.messages] == ["tracker-stalled"]


def test_a_trial_alert_tries_every_receiver(inbox, server):
    apprise = Inbox(server, "/apprise")
    command = ["alerts", "--test", "--webhook", inbox.url]
    command += ["--notify", apprise.url.replace("http", "json")]
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 0
    assert "Test alert" in result.stdout
    assert inbox.of(type="alert", test=True)

    inbox.status = 403
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 1
    assert "HTTP 403" in result.stderr
    assert len(apprise.messages) == 2


@pytest.mark.parametrize("flag", ["--notify", "--webhook"])
def test_a_bad_address_is_refused_without_showing_it(flag):
    result = CliRunner().invoke(main, ["alerts", "--test", flag, "nosuch://secret"])
    assert result.exit_code != 0
    assert flag in result.stderr
    assert "secret" not in result.output
