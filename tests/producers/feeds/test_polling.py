"""Sources and the poller, against servers on loopback."""

import asyncio
import logging
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate

import httpx
import pytest
from prometheus_client import CollectorRegistry

from copmht.records import Follow, Story
from copmht.results import Activity, EventChange, State, iso_time
from producers.feeds import apart
from producers.feeds.catalogue import sources_for
from producers.feeds.client import Client, Manners, retry_after, service_of
from producers.feeds.cursor import Cursor
from producers.feeds.lookups import Lookups
from producers.feeds.metrics import FeedMetrics
from producers.feeds.page import FeedError
from producers.feeds.poller import Poller
from producers.feeds.settings import FeedSettings
from producers.feeds.store import Store
from stream.log import LogSettings, open_log
from tests.feed_servers import Flickr, Outlet, Photo, Reply, item, rss, wait_for

HOUR, DAY = 3600, 86400


@pytest.fixture
def store(tmp_path):
    with open_log(LogSettings(data=tmp_path)) as log:
        yield Store(log, "test")


@pytest.fixture
def flickr(server):
    return Flickr(server)


@pytest.fixture
def local(server, flickr):
    """Settings in which every address is the test's own server."""
    addresses = {
        "feeds": (),
        "flickr_feed_url": flickr.feed_url,
        "flickr_api_url": flickr.api_url,
        "google_news_url": f"{server.url}/google?hl=en",
    }
    return lambda **changes: FeedSettings(**{"poll": 0.05} | addresses | changes)


class Asker:
    """Polls one source by hand."""

    def __init__(self, source):
        self.source, self.cursor = source, Cursor(since=time.time())
        self.client = Client(Manners(), timeout=20)

    def __call__(self):
        return asyncio.run(self.source.poll(self.client, self.cursor))


class Run:
    def __init__(self):
        self.rounds, self.registry = [], CollectorRegistry()

    @property
    def titles(self):
        return [story.title for stories, _ in self.rounds for story in stories]

    def wait_rounds(self, count):
        target = len(self.rounds) + count
        wait_for(lambda: len(self.rounds) >= target)

    def metric(self, name, url, **labels):
        labels["feed"] = service_of(url)
        return self.registry.get_sample_value(f"copmht_feed_{name}", labels)


@contextmanager
def polling(settings, store):
    run, stop = Run(), threading.Event()
    poller = Poller(sources_for(settings), settings, store, FeedMetrics(run.registry))
    thread = threading.Thread(target=poller.run, args=(lambda *r: run.rounds.append(r), stop))
    thread.start()
    try:
        yield run
    finally:
        stop.set()
        thread.join()


def test_the_backlog_comes_sorted_and_whole_before_the_first_watermark(server, local, store):
    now = time.time()

    def slow(_):
        time.sleep(0.3)
        return Reply(rss([item("2", date=now - 2 * DAY), item("4", date="yesterday-ish")]))

    quick = Outlet(item("3", date=now - HOUR), item("1", date=now - 3 * DAY))
    feeds = server.route("/quick", quick), server.route("/slow", slow)
    with polling(local(feeds=feeds), store) as run:
        run.wait_rounds(1)
        quick.items.append(item("5"))
        wait_for(lambda: "5" in run.titles)
    (backlog, watermark), *later = run.rounds
    assert [(story.title, story.backlog) for story in backlog] == [(t, True) for t in "1234"]
    assert watermark >= now
    assert [(s.title, s.backlog) for stories, _ in later for s in stories] == [("5", False)]


def test_cursors_survive_a_restart(server, local, store):
    outlet = Outlet(item("old"))
    settings = local(feeds=(server.route("/feed", outlet),))
    with polling(settings, store) as run:
        run.wait_rounds(1)
    unchanged = outlet.unchanged
    with polling(settings, store) as run:
        run.wait_rounds(1)
        assert outlet.unchanged > unchanged
        outlet.items.append(item("new"))
        wait_for(lambda: run.titles)
    assert run.titles == ["new"]


def test_a_cursor_does_not_pass_stories_that_were_not_stored(server, local, store):
    settings = local(feeds=(server.route("/feed", Outlet(item("a"))),))

    def fail(*_):
        raise OSError("disk full")

    poller = Poller(sources_for(settings), settings, store, FeedMetrics(CollectorRegistry()))
    with pytest.raises(OSError, match="disk full"):
        poller.run(fail, threading.Event())
    with polling(settings, store) as run:
        run.wait_rounds(1)
    assert run.titles == ["a"]


def test_failing_feeds_stop_no_other_and_get_one_log_line_each(server, local, store, caplog):
    good, broken = Outlet(), Outlet(item("back"), failures=[Reply(status=500)] * 3)
    page = server.route("/page", Reply(b"<html>Maintenance</html>"))
    feeds = [server.route("/good", good), server.route("/broken", broken) + "?key=secret", page]
    feeds.append(server.route("/stalled", server.stall))
    with caplog.at_level(logging.INFO), polling(local(feeds=feeds, feed_timeout=1), store) as run:
        good.items.append(item("news"))
        wait_for(lambda: {"news", "back"} <= set(run.titles) and len(server.asked("/page")) > 2)
    assert run.metric("up", feeds[1]) == 1
    assert run.metric("polls_total", feeds[1], outcome="failed") == 3
    assert run.metric("up", page) == run.metric("up", feeds[3]) == 0
    for cause in ("HTTP 500", "an HTML page", "stalled failed: no complete answer"):
        assert caplog.text.count(cause) == 1
    assert "secret" not in caplog.text
    assert "No feed" not in caplog.text


def test_when_no_feed_answers_it_says_so_backs_off_and_holds_the_clock(
    server, local, store, caplog
):
    with polling(local(feeds=(f"{server.url}/gone",)), store) as run:
        wait_for(lambda: len(server.requests) >= 5)
    assert caplog.text.count("No feed can be reached") == 1
    assert {watermark for _, watermark in run.rounds} == {None}
    assert server.requests[4].time - server.requests[3].time >= 8 * 0.05


def test_a_feed_that_would_take_hours_to_parse_is_given_up(server, local, monkeypatch):
    monkeypatch.setattr(apart, "PARSE_SECONDS", 0.5)
    endless = item("a", extra=f"<author>{'a' * 2_000_000}</author>")
    ask = Asker(*sources_for(local(feeds=(server.route("/feed", Outlet(endless)),))))
    with pytest.raises(FeedError, match="could not be parsed within"):
        ask()
    monkeypatch.undo()
    server.route("/feed", Outlet(item("a")))
    assert len(ask().stories) == 1


def test_retry_after_is_obeyed_also_across_a_restart(server, local, store):
    outlet = Outlet(item("a"), failures=[Reply(status=429, headers={"Retry-After": "1"})])
    settings = local(feeds=(server.route("/feed", outlet),))
    with polling(settings, store) as run:
        run.wait_rounds(1)
    with polling(settings, store) as run:
        wait_for(lambda: len(server.requests) > 1)
    assert server.requests[1].time - server.requests[0].time >= 1


def test_retry_after_as_a_date_or_as_nonsense():
    def seconds(value):
        return retry_after(httpx.Headers({"Retry-After": value}))

    assert seconds(formatdate(time.time() + HOUR)) == pytest.approx(HOUR, abs=60)
    assert [seconds(value) for value in ("soon", "-5", "9" * 400)] == [0, 0, DAY]


def test_a_replys_validators_are_sent_back_as_they_came(server, local):
    stamp = formatdate(0, usegmt=True)
    url = server.route("/feed", Reply(rss([]), headers={"Last-Modified": stamp, "ETag": '"é"'}))
    ask = Asker(*sources_for(local(feeds=(url,))))
    ask(), ask()
    assert [request.headers["If-Modified-Since"] for request in server.requests] == [None, stamp]
    assert server.requests[1].headers["If-None-Match"] == '"é"'


@pytest.mark.parametrize("date", [None, "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_an_item_without_a_believable_date_keeps_the_time_it_was_first_seen(server, local, date):
    outlet = Outlet(item("a", "3 missing", date))
    ask = Asker(*sources_for(local(feeds=(server.route("/feed", outlet),))))
    [first] = ask().stories
    assert ask.cursor.since <= first.time <= time.time()
    outlet.items = [item("a", "9 missing", date)]
    [edit] = ask().stories
    assert (edit.id, edit.time, edit.title) == (first.id, first.time, "9 missing")


def test_a_full_page_of_unknown_items_is_a_possible_gap(server, local):
    outlet = Outlet()
    ask = Asker(*sources_for(local(feeds=(server.route("/feed", outlet),))))
    gaps = []
    for page in (range(20), range(19, 39), range(50, 70), range(80, 83)):
        outlet.items = [item(str(number)) for number in page]
        gaps.append(ask().gap)
    assert gaps == [False, False, True, False]


def test_queries_choose_the_tags_and_searches(server, local):
    server.route("/google", Reply(rss([])))
    for tag in ("flood", "forestfire"):
        server.route(f"/tags/{tag}.rss", Reply(rss([])))
    queries = "flood", "Forest fire"
    assert len(sources_for(local(queries=queries))) == 3  # Google News is opt-in
    for source in sources_for(local(queries=queries, google_news=True, mastodon=(server.url,))):
        Asker(source)()
    assert [r.params for r in server.asked("/google")] == [{"hl": "en", "q": q} for q in queries]
    tags = [request.params["tags"] for request in server.asked("/flickr/feed")]
    assert tags == ["flood", "forestfire", "forest,fire"]
    assert server.asked("/tags/flood.rss") and server.asked("/tags/forestfire.rss")


def search_until_done(ask):
    harvests = [ask()]
    while not ask.cursor.primed:
        harvests.append(ask())
    return [story for harvest in harvests for story in harvest.stories], harvests


def test_a_search_pages_past_the_cap(local, flickr):
    start = time.time() - 2 * HOUR
    flickr.photos = [Photo(n, start + n // 3, "ann", "weir", ["flood"]) for n in range(4600)]
    ask = Asker(*sources_for(local(queries=("flood",), flickr_key=flickr.key)))
    stories, _ = search_until_done(ask)
    assert sorted(story.id for story in stories) == sorted(f"flickr:{n}" for n in range(4600))
    assert all(story.backlog and story.meta == {"query": "flood"} for story in stories)
    flickr.photos.append(Photo(9999, time.time() - 60, "bo", "found late", ["flood"]))
    assert [(story.id, story.backlog) for story in ask().stories] == [("flickr:9999", False)]
    assert ask().stories == []


def test_more_photos_in_one_second_than_the_cap_are_a_gap_not_a_loop(local, flickr):
    start = time.time() - HOUR
    flickr.photos = [Photo(n, start + (n == 4100), "ann", "", ["flood"]) for n in range(4101)]
    ask = Asker(*sources_for(local(queries=("flood",), flickr_key=flickr.key)))
    stories, harvests = search_until_done(ask)
    assert len(stories) == 4001
    assert any(harvest.gap for harvest in harvests)


def test_an_api_error_arrives_as_http_200(local):
    with pytest.raises(FeedError, match=r"^Flickr error 100: Invalid API Key$"):
        Asker(*sources_for(local(queries=("flood",), flickr_key="wrong")))()


def test_the_hourly_limit_holds_until_the_hour_has_passed(server, local, flickr):
    ask = Asker(*sources_for(local(queries=("flood",), flickr_key=flickr.key)))
    ask.client.manners.calls["flickr"] = [time.time() - HOUR / 2] * 3600
    with pytest.raises(FeedError, match="used up"):
        ask()
    assert server.requests == []
    ask.client.manners.calls["flickr"] = [time.time() - HOUR - 1] * 3600
    assert ask().stories == []


def state(event, keywords, rate, age=0):
    news, social = Activity(3, rate, 0.1, 0.1), Activity(0, 0, 0, 1)
    return State("default", iso_time(time.time() - age), event, "", keywords, news, social)


def lookups(settings, store, *changes):
    pending = iter(changes)
    return Asker(Lookups(settings, store, lambda: pending))


@pytest.mark.parametrize("key", [None, "good-key"])
def test_a_rising_event_finds_its_recent_photos(local, store, flickr, key):
    ask = lookups(local(flickr_key=key), store, state("e1", ["Harwick", "dam", "fails"], 5))
    ask.cursor.since -= HOUR
    flickr.photos = [
        Photo(number, time.time() - age, "ann", "Spillway", ["harwick", "dam", "mud"])
        for number, age in enumerate([60, 2 * HOUR, 30 * DAY])
    ]
    found = sorted((story.id, story.text, story.backlog) for story in ask().stories)
    assert found == [("flickr:0", "mud", False), ("flickr:1", "mud", True)]


def test_look_ups_put_followed_events_first_and_keep_to_the_budget(server, local, store):
    example = Story(id="x", time=0, domain="news", words=("ferry", "Lorn", "sinks"))
    ask = lookups(
        local(lookups_per_hour=3, poll=600),
        store,
        *(state(f"e{rate}", [f"rate{rate}"], rate) for rate in (1, 2, 8, 9, 10)),
        state("old", ["old"], 99, age=DAY),
        Follow(action="mute", name="e9"),
        EventChange("default", iso_time(0), "e10", "merged", into="e8"),
        Follow(name="The ferry", example=example),
    )
    harvests = [ask() for _ in range(5)]
    assert [r.params["tags"] for r in server.requests] == ["ferry,lorn", "rate8", "rate2"]
    assert harvests[3:] == [None, None]


def test_what_is_followed_outlives_a_restart_until_it_is_unfollowed(server, local, store):
    lookups(local(), store, Follow(name="ferry"))()
    lookups(local(), store)()
    assert lookups(local(), store, Follow(action="unfollow", name="ferry"))() is None
    assert [request.params["tags"] for request in server.requests] == ["ferry", "ferry"]
