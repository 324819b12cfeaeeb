import pytest

from copmht import Follow, Settings, StoryError, Tracker
from copmht.results import Alert
from copmht.tracker import MAX_FOLLOWED
from tests.copmht.stories import DAY, HOUR, MINUTE, burst, of, play, story


def alerts(stories, *follows, **settings):
    tracker = Tracker(Settings(**settings))
    for follow in follows:
        tracker.follow(follow)
    return of(Alert, play(tracker, stories))


def reasons(*arguments, **settings):
    return [alert.reason for alert in alerts(*arguments, **settings)]


def test_the_third_outlet_raises_one_alert_with_examples():
    stories = [story(f"s{n}", "fire", n * HOUR, source=f"outlet{n}", url=f"u{n}") for n in range(6)]
    (alert,) = alerts(stories)
    assert (alert.reason, alert.news, alert.keywords) == ("new", 3, ["fire"])
    assert {example.url for example in alert.examples} == {"u0", "u1", "u2"}


def test_a_trickle_of_posts_is_no_alert_but_a_burst_is():
    assert reasons([story(f"s{n}", "fire", n * DAY, "social") for n in range(8)]) == []
    assert reasons(burst("fire", 0, 8, "social")) == ["new"]


def test_sensitivity_sets_the_evidence_needed():
    assert reasons(burst("fire", 0, 4), sensitivity=0.5) == []
    assert reasons(burst("fire", 0, 6), sensitivity=0.5) == ["new"]
    assert reasons(burst("fire", 0, 4, "social")) == []
    assert reasons(burst("fire", 0, 4, "social"), sensitivity=2) == ["new"]


def test_the_second_domain_corroborates_once():
    photos = burst("fire", HOUR, 3, "social") + burst("fire", 2 * HOUR, 3, "social")
    assert reasons(burst("fire", 0) + photos) == ["new", "corroborated"]
    assert reasons(burst("fire", 0) + burst("fire", HOUR, 24, "social", source="one")) == ["new"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({}, ["new", "surge"]), ({"signature": "wire"}, ["new"]), ({"source": "one"}, ["new"])],
)
def test_only_independent_stories_make_a_surge(fields, expected):
    steady = [story(f"s{n}", "fire", n * HOUR) for n in range(24)]
    assert reasons(steady + burst("fire", DAY, 30, **fields)) == expected


def test_a_steady_flood_of_stories_is_no_surge():
    steady = [story(f"s{n}", "fire", n * 4 * MINUTE) for n in range(300)]
    assert reasons(steady, step=HOUR) == ["new"]


def test_a_backlog_alerts_nobody_then_or_later():
    assert reasons(burst("fire", 0, backlog=True) + burst("fire", HOUR, 1)) == []


def test_a_followed_story_alerts_at_once_and_then_on_developments_only():
    given = Follow(name="The fire", example=story("example", "fire", 0))
    stories = burst("fire", 0, 1) + burst("fire", 10 * MINUTE, words=("fire", "arson"))
    stories += burst("fire", 2 * HOUR, words=("fire", "arrest")) + burst("fire", 4 * HOUR)
    watched = [alert for alert in alerts(stories, given) if alert.reason == "watched"]
    assert [(alert.followed, alert.news) for alert in watched] == [("The fire", 1), ("The fire", 9)]


def test_keywords_can_be_followed_muted_and_released():
    stories = burst("fire", 0) + burst("flood", HOUR)
    follow, mute = Follow(name="Fire"), Follow(name="flood", action="mute")
    assert [(a.event, a.reason) for a in alerts(stories, follow, mute)] == [
        ("e1", "new"),
        ("e1", "watched"),
    ]
    releases = [Follow(name=name, action="unfollow") for name in ("Fire", "flood")]
    assert reasons(stories, follow, mute, *releases) == ["new", "new"]


def test_an_event_can_be_muted_by_its_id():
    tracker = Tracker()
    play(tracker, burst("fire", 0))
    tracker.follow(Follow(name="e1", action="mute"))
    assert not of(Alert, play(tracker, burst("fire", HOUR, domain="social")))


def test_following_has_a_limit():
    tracker = Tracker()
    for n in range(MAX_FOLLOWED):
        tracker.follow(Follow(name=f"word{n}"))
    with pytest.raises(StoryError, match="at most"):
        tracker.follow(Follow(name="one more"))
