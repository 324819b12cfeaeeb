import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from copmht.results import Place, StoryResult
from stream.alerts.defuse import defuse, defuse_url
from stream.alerts.filters import Filter
from stream.alerts.messages import alert_message, digest_message
from stream.alerts.settings import Wanted
from tests.stream.alerts.samples import alert


def test_an_alert_reads_on_a_phone():
    message = alert_message(alert(place=Place(51.05, -114.07)), "https://desk.example/")
    assert message.text.splitlines() == [
        "New: Dam fails above the town",
        "Calgary, Canada · 3 news, 1 social · 2027-01-15 12:05 UTC",
        "dam, spillway",
        "• herald.example: Dam fails above the town",
        "https://herald.example/dam",
        "• ann: The spillway",
        "https://photos.example/7",
        "https://desk.example/events/e1?watch=default",
    ]
    assert message.record["place_name"] == "Calgary, Canada"


def test_a_long_digest_stays_short_but_its_record_is_whole():
    alerts = [alert_message(alert(number), None) for number in range(40)]
    digest = digest_message(alerts)
    assert digest.body.count("•") == 15
    assert digest.body.endswith("and 25 more events")
    assert [record["id"] for record in digest.record["alerts"]] == [f"a{n}" for n in range(40)]
    assert digest.record["id"] == digest_message(alerts).record["id"]


@settings(derandomize=True)
@given(st.text(st.characters() | st.sampled_from("@<>[]*`~_&;#\x1b\x9b\u202e\n")))
def test_defused_text_is_one_inert_line(text):
    line = defuse(text, 50)
    assert len(line) <= 50
    assert len(line.splitlines()) <= 1
    assert not set(line) & set("@<>[]*`~\u202e")
    assert all(unicodedata.category(character) not in ("Cc", "Cs") for character in line)


@pytest.mark.parametrize(
    "text", ["AT&T’s $5 plan: 3% (or more?)", "#Flood in 東京", "k_putt", "می‌رود"]
)
def test_ordinary_text_is_left_alone(text):
    assert defuse(text) == text


def test_links_cannot_break_out():
    assert defuse_url("https://a.example/x)|<!here>?q=1&r=%20") == (
        "https://a.example/x%29%7C%3C%21here%3E?q=1&r=%20"
    )
    assert defuse_url("javascript:alert(1)") is None


@pytest.mark.parametrize(
    ("queries", "title", "passes"),
    [
        (["wildfire", "flood"], "Flooding closes roads", True),
        (["wildfire", "flood"], "New floodlights at the stadium", False),
        (["forest fire"], "Fires spread through the forest", True),
        (["forest fire"], "Fire at the docks", False),
        (["valparaiso"], "Incendio en VALPARAÍSO", True),
        (["地震"], "東京で地震が発生", True),
    ],
)
def test_queries_are_alternatives(queries, title, passes):
    assert Filter(Wanted(queries=tuple(queries)), []).passes(alert(title=title)) is passes


def test_an_event_found_by_a_query_passes_from_then_on():
    flood = Filter(Wanted(queries=("flood",)), [])
    assert not flood.passes(alert())
    flood.observe(StoryResult("default", "", "flickr:7", "social", "", meta={"query": "flood"}))
    assert flood.passes(alert())
    restarted = Filter(Wanted(queries=("flood",)), flood.matched, flood.passed)
    assert restarted.passes(alert(examples=[], reason="surge"))
    assert not restarted.passes(alert(2, examples=[]))


def test_a_flood_of_stories_does_not_make_it_forget_an_event():
    flood = Filter(Wanted(queries=("flood",)))
    assert flood.passes(alert(title="Flood"))
    for number in range(5000):
        flood.observe(StoryResult("default", "", str(number), "social", "", text="Flood"))
    assert flood.passes(alert(reason="surge"))


def test_another_watchs_stories_do_not_make_it_forget_its_own():
    flood = Filter(Wanted("default", ("flood",)))
    flood.observe(StoryResult("default", "", "flickr:7", "social", "", text="Flood"))
    for number in range(5000):
        flood.observe(StoryResult("other", "", str(number), "social", "", text="Flood"))
    assert flood.passes(alert())


def test_filters_by_watch_and_reason_and_lets_followed_events_through():
    wanted = Filter(Wanted("default", ("flood",), ("watched", "surge")), [])
    followed = alert(reason="watched")
    assert wanted.passes(followed)
    assert not wanted.passes(replace(followed, watch="sport"))
    assert not wanted.passes(alert(title="Flood"))
