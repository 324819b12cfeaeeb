"""The live commands as users run them, with every service on a server of the test's own."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from copmht.results import Assignment, Rejected, State, StoryResult
from stream.log import LogSettings, open_log
from stream.reading import ResultReader
from tests.feed_servers import Flickr, Inbox, Outlet, Photo, Reply, item, server, wait_for

__all__ = ["server"]

POLL, STEP, GRACE = 1, 2, 1
HOUR, DAY = 3600, 86400

OTHER_NEWS = [
    "Central bank holds interest rates for a third month",
    "Veteran goalkeeper signs for Marlow Rovers",
    "Astronomers photograph a comet with two tails",
    "Teachers vote on a new pension offer",
    "Chip maker delays its factory in Tessaly",
    "Novelist Ida Brandt wins the Corvin prize",
    "Olive harvest is the smallest in a decade",
    "Museum returns bronze masks to Oyelan",
    "Airline orders forty electric planes",
    "Study links short sleep to memory loss",
]
OLD_EVENT = [
    "Ferry Aurelia sinks off Cape Lorn with dozens aboard",
    "Rescuers search for survivors after Aurelia ferry sinks near Cape Lorn",
    "Cape Lorn ferry disaster: the Aurelia sank in minutes, survivors say",
    "Divers reach wreck of the sunken ferry Aurelia at Cape Lorn",
]
FLOOD = [
    "Harwick dam bursts and floods the Elm valley",
    "Thousands flee Elm valley flood after the dam at Harwick bursts",
    "Burst Harwick dam sends flood water through Elm valley villages",
    "Army called to Elm valley as Harwick dam flood spreads",
]
QUAKE = [
    "Strong earthquake shakes Velmora, toppling buildings",
    "Velmora earthquake: buildings collapse and dozens are trapped",
    "Rescuers dig through rubble after earthquake hits Velmora",
]
FIRE = [
    "Wildfire on Mount Karra forces evacuation of Pinedale",
    "Pinedale residents evacuated as Mount Karra wildfire spreads",
    "Firefighters battle Mount Karra wildfire at the edge of Pinedale",
]


def photos(first_id, owners, subject, tags):
    views = ["Morning at", "Crowds watch", "Another look at", "Close to", "Above", "Night at"]
    places = ["from the bridge", "from our roof", "by the school", "near the station"]
    return [
        Photo(first_id + n, time.time(), owner, f"{views[n % 6]} {subject} {places[n // 6]}", tags)
        for n, owner in enumerate(owners)
    ]


class World:
    """Ten outlets with a backlog, Flickr, a webhook, and the commands that use them."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.flickr, self.inbox = Flickr(server), Inbox(server)
        self.outlets = [Outlet() for _ in OTHER_NEWS]
        self.feeds = [server.route(f"/outlet{n}", feed) for n, feed in enumerate(self.outlets)]
        for number, title in enumerate(OTHER_NEWS):
            self.report(number, title, time.time() - (number * 7 % 10) * 7 * HOUR)
        for number, title in enumerate(OLD_EVENT):
            self.report(number, title, time.time() - HOUR - 60 * number)

    def report(self, outlet, title, date=None):
        items = self.outlets[outlet].items
        items.append(item(len(items), title, date or time.time(), site=f"outlet{outlet}.example"))

    def sources(self):
        flags = [flag for url in self.feeds for flag in ("--feed", url)]
        flags += [
            "--flickr-feed-url",
            self.flickr.feed_url,
            "--flickr-api-url",
            self.flickr.api_url,
        ]
        return [*flags, "--poll", f"{POLL}s", "--feed-timeout", "2s"]

    def watch(self, *arguments):
        timing = ["--step", f"{STEP}s", "--grace", f"{GRACE}s"]
        receivers = ["--webhook", self.inbox.url, "--port", "0"]
        return self.running("watch", *arguments, *self.sources(), *timing, *receivers)

    @contextmanager
    def running(self, *arguments):
        """Yields a function that gives the output so far. The command must end cleanly."""
        path = self.folder / f"{arguments[0]}.log"
        with path.open("w") as output:
            process = self._start(*arguments, "--metrics-port", "0", stdout=output, stderr=output)

        def printed():
            assert process.poll() is None, path.read_text()
            return path.read_text()

        try:
            wait_for(lambda: "Metrics: " in printed(), 120)
            yield printed
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0, path.read_text()
        finally:
            process.kill()
            process.wait()
        assert "Traceback" not in path.read_text()

    def run(self, *arguments):
        process = self._start(*arguments, stderr=subprocess.PIPE, text=True)
        return process.communicate(timeout=120)[1], process.returncode

    def _start(self, *arguments, **streams):
        own = {name: value for name, value in os.environ.items() if not name.startswith("COPMHT_")}
        command = [sys.executable, "-m", "stream.cli", *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=own, **streams)

    def results(self):
        with (
            open_log(LogSettings(data=self.folder / "copmht-data")) as log,
            ResultReader(log) as reader,
        ):
            return list(reader.drain())

    def tracked(self):
        return len({result.story for result in self.results() if type(result) is Assignment})

    def wait_until_tracked(self, count):
        """Any alert that these stories raise is then published too."""
        wait_for(lambda: time.sleep(0.2) or self.tracked() >= count, 90)

    def alerts(self, reason="new"):
        return self.inbox.of(type="alert", reason=reason)


BACKLOG = len(OTHER_NEWS) + len(OLD_EVENT)


@pytest.fixture
def world(server, tmp_path):
    return World(server, tmp_path)


def test_one_alert_for_an_event_in_both_domains_despite_bad_servers_and_a_restart(world, server):
    world.outlets[0].failures = [Reply(status=429, headers={"Retry-After": "2"})]
    world.outlets[1].failures = [Reply(status=500)] * 2
    world.feeds.append(server.route("/stalled", server.stall))
    world.feeds.append(server.route("/page", Reply(b"<html><body>Back soon</body></html>")))
    world.report(8, "Chess champion retires at ninety", "the day before yesterday")
    world.report(9, "Lighthouse is sold as a hotel", time.time() + 400 * DAY)

    with world.watch("wildfire", "flood", "ferry") as printed:
        world.wait_until_tracked(BACKLOG + 2)
        for number, title in enumerate(FLOOD[:2]):
            world.report(number, title)
        subject, tags = "the burst Harwick dam in Elm valley", ["flood", "harwick"]
        world.flickr.photos += photos(100, ["ann", "bo", "cy"], subject, tags)
        wait_for(world.alerts, 60)
        world.wait_until_tracked(BACKLOG + 7)
        output = printed()
        metrics = httpx.get(re.search(r"Metrics: (\S+)", output)[1]).text
        page = httpx.get(re.search(r"Web view: (\S+)", output)[1])
    assert page.status_code == 200
    assert re.search(r'copmht_feed_up\{feed="\S+/page"\} 0', metrics)
    assert re.search(r'copmht_feed_up\{feed="\S+/outlet1"\} 1', metrics)
    for cause in ("HTTP 429", "HTTP 500", "an HTML page", "no complete answer"):
        assert output.count(cause) == 1
    assert all(outlet.unchanged for outlet in world.outlets[2:])
    assert not any(request.path.endswith(".jpg") for request in server.requests)  # loopback

    world.report(2, FLOOD[2])
    with world.watch("wildfire", "flood", "ferry"):
        world.report(3, FLOOD[3])
        world.flickr.photos += photos(200, ["di"], "what is left of the Harwick dam", tags)
        world.wait_until_tracked(BACKLOG + 10)

    [alert] = world.alerts()
    assert "Harwick" in alert["text"]
    results = world.results()
    state = [r for r in results if type(r) is State and r.event == alert["event"]][-1]
    assert (state.news.stories, state.social.stories >= 3) == (4, True)
    assert any(type(r) is State and "Aurelia" in r.title for r in results)  # tracked, not alerted
    assert sum(type(result) is StoryResult for result in results) == BACKLOG + 10
    assert not any(type(result) is Rejected for result in results)


def test_a_thin_stream_alerts_in_the_step_of_the_third_outlet_and_looks_for_photos(world, server):
    with world.watch():
        for number, title in enumerate(FIRE[:2]):
            world.wait_until_tracked(BACKLOG + number)
            world.report(number, title)
        world.wait_until_tracked(BACKLOG + 2)
        world.report(2, FIRE[2])
        [alert] = wait_for(world.alerts, 60)
        third = [r for r in world.results() if type(r) is StoryResult and r.title == FIRE[2]]
        assert [story.time for story in third] == [alert["time"]]
        assert (alert["news"], alert["social"]) == (3, 0)

        tags = [word.lower() for word in alert["keywords"]]
        subject = "the Mount Karra wildfire over Pinedale"
        world.flickr.photos += photos(100, ["ann", "bo", "cy"], subject, tags)
        [confirmed] = wait_for(lambda: world.alerts("corroborated"), 60)
    assert confirmed["event"] == alert["event"]
    assert len(world.alerts()) == 1


def test_one_photographer_is_one_witness(world):
    def upload(first_id, owners, subject, tags):
        """In two halves, since the public feed shows only twenty."""
        tracked = world.tracked()
        for number, photo in enumerate(photos(first_id, owners, subject, tags), 1):
            world.flickr.photos.append(photo._replace(time=time.time()))
            if number % 12 == 0:
                world.wait_until_tracked(tracked + number)

    with world.watch("flood"):
        world.wait_until_tracked(BACKLOG)
        upload(100, ["solo"] * 24, "the collapsed Orsk railway viaduct", ["flood", "orsk"])
        upload(200, [f"p{n}" for n in range(24)], "the burst Harwick dam", ["flood", "harwick"])
    [alert] = world.inbox.of(type="alert")
    assert "Harwick" in alert["title"]


def test_follow_mute_and_unfollow_while_it_runs(world):
    assert "There is no watch" in world.run("follow", "Pinedale")[0]
    with world.watch("flood", "earthquake"):
        world.wait_until_tracked(BACKLOG)
        description = "A wildfire on Mount Karra threatens Pinedale"
        assert "other features" in world.run("follow", description, "--text", "words")[0]
        assert world.run("follow", description, "--name", "Karra")[1] == 0
        for change in (["follow", "Lorn"], ["unfollow", "Lorn"], ["mute", "Velmora"]):
            assert world.run(*change)[1] == 0
        assert world.run("mute", "The Harwick dam has burst and the valley is under water")[1] == 0
        later = "Oil leaks from the sunken ferry Aurelia off Cape Lorn"
        for number, title in enumerate([*FLOOD, *QUAKE, FIRE[0], later]):
            world.report(number, title)
        world.wait_until_tracked(BACKLOG + 9)
        [ferry] = {r.event for r in world.results() if type(r) is State and "Aurelia" in r.title}
        assert world.run("follow", ferry)[1] == 0
        world.report(7, "Captain of the sunken ferry Aurelia arrested at Cape Lorn")
        world.wait_until_tracked(BACKLOG + 10)
    sizes = {r.event: r.news.stories for r in world.results() if type(r) is State}
    assert sorted(sizes.values()) == [1, 3, 4, 6]  # the muted events are tracked all the same
    karra, aurelia = world.inbox.of(type="alert")
    assert (karra["reason"], karra["followed"]) == ("watched", "Karra")
    assert (aurelia["reason"], aurelia["followed"]) == ("watched", ferry)


def test_the_parts_as_separate_processes_report_stalls(world):
    def told(kind):
        return wait_for(lambda: world.inbox.of(kind=kind), 60)

    with world.running("alerts", "--webhook", world.inbox.url, "--stall-after", "3s"):
        told("feeds-stalled")
        with ExitStack() as producer:
            producer.enter_context(world.running("produce", "--feeds", *world.sources()))
            told("feeds-resumed"), told("tracker-stalled")
            with world.running("consume", "--step", f"{STEP}s", "--grace", "1s", "--idle", "2s"):
                told("tracker-resumed")
                world.wait_until_tracked(BACKLOG)
                for number, title in enumerate(FIRE):
                    world.report(number, title)
                wait_for(world.alerts, 60)
                world.inbox.messages.clear()
                producer.close()  # the consumer's own idle watermarks are no sign of life
                told("feeds-stalled")
