from msgspec.structs import replace

from copmht import Follow, Settings, Tracker
from copmht.blocks import dense_block
from copmht.evaluation.measures import b_cubed
from copmht.results import Assignment, EventChange, State
from copmht.simulate import busy_stream
from tests.copmht.stories import (
    DAY,
    HOUR,
    START,
    burst,
    changes,
    final_events,
    of,
    play,
    story,
)


def track(stories, *follows, **settings):
    tracker = Tracker(Settings(**{"step": HOUR} | settings))
    for follow in follows:
        tracker.follow(follow)
    return play(tracker, stories)


def test_an_event_sleeps_revives_under_its_id_and_ends():
    stories = [*burst("fire", 0), *burst("fire", 3 * DAY, 1), *burst("fire", 60 * DAY)]
    assert changes(track(stories)) == [
        ("e1", "born"),
        ("e1", "dormant"),
        ("e1", "revived"),
        ("e1", "dormant"),
        ("e1", "ended"),
        ("e2", "born"),
    ]


def test_stories_a_day_apart_found_an_event_however_short_the_window():
    stories = [story(f"day{n}", "fire", n * DAY) for n in range(3)]
    assert set(final_events(track(stories, step=300, window=1)).values()) == {"e1"}


def test_an_unassigned_story_becomes_final_after_three_days():
    tracker = Tracker()
    tracker.add(story("alone", None, 0))
    assert [a.final for a in of(Assignment, tracker.advance(START + 2 * DAY))] == [False]
    assert [a.final for a in of(Assignment, tracker.advance(START + 4 * DAY))] == [True]


def test_copies_keep_their_assignment_but_found_nothing():
    copies = burst("fire", 0, 5, signature="wire")
    assert changes(track(copies)) == []

    finals = [a for a in of(Assignment, track(copies + burst("fire", 9, 2))) if a.final]
    assert {a.event for a in finals} == {"e1"}
    assert [a.duplicate_of for a in finals] == [None, *[copies[0].id] * 4, None, None]


def test_one_source_and_old_photos_found_nothing():
    assert changes(track(burst("fire", 0, 24, "social", source="one"))) == []
    assert changes(track(burst("fire", 0, 24, "social", taken=START - 30 * DAY))) == []
    assert changes(track(burst("fire", 0, 24, "social", taken=START - HOUR))) == [("e1", "born")]


def test_two_events_that_turn_out_to_be_one_merge_into_the_older():
    def both(n):
        a, b = (story(f"both{n}", topic, (2 + n // 10) * HOUR) for topic in ("north", "south"))
        words = a.features["words"], b.features["words"]
        joined = {
            "columns": words[0].columns + words[1].columns,
            "values": words[0].values + words[1].values,
        }
        return replace(a, features={"words": replace(words[0], **joined)})

    results = track([*burst("north", 0), *burst("south", HOUR), *map(both, range(30))])
    (merge,) = [change for change in of(EventChange, results) if change.change == "merged"]
    assert (merge.event, merge.into) == ("e2", "e1")
    assert set(final_events(results).values()) == {"e1"}
    assert of(State, results)[-1].news.stories == 38


def test_a_story_is_tracked_on_the_blocks_it_has():
    def only(block):
        whole = story(f"only-{block}", "fire", 60)
        return replace(whole, features={block: whole.features[block]})

    events = final_events(track([*burst("fire", 0), only("words"), only("meaning")]))
    assert events["only-words"] == events["only-meaning"] == "e1"


def test_a_like_picture_helps_alone_but_cannot_outvote_the_text():
    def pictured(item, text=True):
        return replace(
            item, features=(item.features if text else {}) | {"image": dense_block([1, 2, 3])}
        )

    stories = [*map(pictured, burst("fire", 0)), pictured(story("unrelated", "chess", 60))]
    events = final_events(track([*stories, pictured(story("wordless", None, 61), text=False)]))
    assert (events["unrelated"], events["wordless"]) == (None, "e1")


def test_a_partner_decides_for_a_story_that_says_nothing():
    pair = [story("clear", "fire", 60, link="q"), story("vague", None, 60, "social", link="q")]
    stories = burst("fire", 0) + pair
    assert final_events(track(stories))["vague"] == "e1"
    assert final_events(track(stories, coupling=0))["vague"] is None

    later = replace(pair[1], time=START + DAY)  # its partner has left the window
    assert final_events(track([*stories[:-1], later]))["vague"] is None


def test_the_results_of_one_query_are_pooled():
    query = [story("clear", "fire", 60, link="q"), story("vague", None, 61, link="q")]
    assert final_events(track(burst("fire", 0) + query))["vague"] == "e1"


def test_a_given_event_takes_its_first_story_and_never_ends():
    given = Follow(name="The fire", example=story("example", "fire", 0))
    stories = [
        story("first", "fire", 0, "social"),
        *burst("flood", 9),
        story("late", "fire", 900 * DAY),
    ]

    results = track(stories, given)
    assert final_events(results)["first"] == final_events(results)["late"] == "e1"
    assert {s.name for s in of(State, results) if s.event == "e1"} == {"The fire"}
    assert ("e2", "born") in changes(results)
    assert set(final_events(track(stories, given, discover=False)).values()) == {"e1", None}


def test_a_given_event_keeps_its_name_when_it_merges_with_an_older_one():
    tracker = Tracker(Settings(step=HOUR))
    play(tracker, burst("fire", 0))
    tracker.follow(Follow(name="The fire", example=story("example", "fire", 0)))
    results = play(tracker, burst("fire", HOUR))
    assert changes(results) == [("e2", "born"), ("e1", "merged")]
    assert [(s.name, s.news.stories) for s in of(State, results)] == [("The fire", 8)]


def test_the_papers_model_gives_every_story_to_a_given_event():
    follows = [
        Follow(name=topic, example=story("example", topic, 0)) for topic in ("fire", "flood")
    ]
    stories = [*burst("fire", 0), *burst("flood", 9, domain="social"), story("chatter", None, 20)]
    events = final_events(track(stories, *follows, model="paper", discover=False))
    assert [events[s.id] for s in stories[:8]] == ["e1"] * 4 + ["e2"] * 4
    assert events["chatter"] is not None


def test_a_small_busy_stream_is_tracked_well():
    stories, labels = zip(*busy_stream(0.5, 6000, 60), strict=True)
    events = final_events(track(stories))
    assert b_cubed(labels, [events[s.id] for s in stories]).f1 > 0.9
