"""What holds for any stream: accounting, order, determinism and restarts."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from copmht import Follow, Settings, StoryError, Tracker
from copmht.blocks import dense_block, sparse_block
from copmht.records import Block
from copmht.results import Alert, Assignment, EventChange, State, StoryResult, iso_time
from copmht.snapshot import SnapshotError
from tests.copmht.stories import DAY, HOUR, START, burst, final_events, of, play, story

ORDER = [StoryResult, EventChange, Assignment, State, Alert]
HOURLY = Settings(step=HOUR)


@st.composite
def streams(draw):
    """Mostly in order, with late stories, long gaps, copies, links and shared sources."""
    time, stories = 0, []
    for n in range(draw(st.integers(1, 30))):
        time += draw(st.sampled_from([0, 60, 60, 900, HOUR, 9 * HOUR, 10 * DAY]))
        stories.append(
            story(
                f"s{n}",
                draw(st.sampled_from(["fire", "fire", "flood", None])),
                time - draw(st.sampled_from([0, 0, 0, 2 * HOUR, 5 * DAY])),
                draw(st.sampled_from(["news", "social"])),
                signature=draw(st.sampled_from([None, None, None, "copy"])),
                link=draw(st.sampled_from([None, None, "query"])),
                source=draw(st.sampled_from([None, None, "desk"])),
            )
        )
    return stories


configurations = st.builds(
    Settings,
    step=st.just(HOUR),
    window=st.sampled_from([1, 3]),
    coupling=st.sampled_from([0, 0.5, 1]),
)


@settings(max_examples=40)
@given(streams(), configurations)
def test_every_story_is_shown_once_and_ends_in_one_final_assignment(stories, configuration):
    tracker = Tracker(configuration)
    results = play(tracker, stories)

    ids = Counter(s.id for s in stories)
    assert Counter(r.story for r in of(StoryResult, results)) == ids
    assert Counter(a.story for a in of(Assignment, results) if a.final) == ids
    assert all(a.final for a in {a.story: a for a in of(Assignment, results)}.values())
    assert tracker.flush() == []

    keys = [(r.time, ORDER.index(type(r))) for r in results]
    assert [time for time, _ in keys] == sorted(time for time, _ in keys)
    live, used = set(), set()
    for result in results:
        if isinstance(result, EventChange) and result.change in ("born", "split"):
            assert result.event not in used
            live.add(result.event)
            used.add(result.event)
        elif getattr(result, "event", None):
            assert result.event in live
            if isinstance(result, EventChange) and result.change in ("merged", "ended"):
                live.remove(result.event)


@settings(max_examples=25)
@given(streams(), configurations, st.integers(0, 30))
def test_a_restored_tracker_goes_on_as_if_nothing_had_happened(stories, configuration, cut):
    first = Tracker(configuration)
    before = play(first, stories[:cut], flush=False)
    second = Tracker.restore(first.snapshot(), configuration)
    assert before + play(second, stories[cut:]) == play(Tracker(configuration), stories)


@settings(max_examples=15)
@given(streams())
def test_how_often_advance_is_called_changes_nothing(stories):
    stories.sort(key=lambda s: s.time)
    at_once = Tracker(HOURLY)
    for item in stories:
        at_once.add(item)
    assert at_once.flush() == play(Tracker(HOURLY), stories)


def test_one_advance_gives_its_results_in_the_documented_order():
    results = play(Tracker(HOURLY), [*burst("fire", 0), story("other", None, 5)])
    assert list(dict.fromkeys(map(type, results))) == ORDER
    assert sorted(results, key=lambda r: ORDER.index(type(r))) == results
    assert {r.time for r in results} == {iso_time(START + HOUR)}


def test_without_coupling_the_other_domain_changes_nothing():
    news = burst("fire", 0) + burst("fire", 3 * HOUR, 2) + burst("flood", 4 * HOUR, 2)
    social = burst("fire", 60, 9, "social") + burst("flood", 4 * HOUR, 2, "social")
    mixed = sorted(news + social, key=lambda s: s.time)

    def assigned(stories, coupling):
        events = final_events(play(Tracker(Settings(step=HOUR, coupling=coupling)), stories))
        return [events[s.id] is not None for s in news], set(events.values()) - {None}

    assert assigned(mixed, 0)[0] == assigned(news, 0)[0] == [True] * 6 + [False] * 2
    assert len(assigned(mixed, 0)[1]) == 2  # a fire in each domain
    assert assigned(mixed, 1) == ([True] * 8, {"e1", "e2"})


def test_a_story_older_than_the_window_is_marked_late_and_still_assigned():
    stories = [*burst("fire", 0), story("tick", None, DAY)]
    stories += [story("in-window", "fire", DAY - 2 * HOUR), story("older", "fire", HOUR)]
    finals = {a.story: a for a in of(Assignment, play(Tracker(HOURLY), stories)) if a.final}
    assert (finals["older"].event, finals["older"].late) == ("e1", True)
    assert (finals["in-window"].event, finals["in-window"].late) == ("e1", False)


def test_a_gap_of_a_century_takes_a_handful_of_advances():
    tracker = Tracker(Settings(step=1))
    play(tracker, burst("fire", 0), flush=False)
    assert len({r.time for r in tracker.advance(START + 36500 * DAY)}) < 12


def test_an_edit_changes_the_title_and_adds_no_evidence():
    tracker, stories = Tracker(HOURLY), burst("fire", 0)
    title = of(State, play(tracker, stories))[-1].title
    tracker.edit(replace(next(s for s in stories if s.text == title), title="Corrected"))
    shown, state = tracker.flush()
    assert (shown.title, state.title, state.news.stories) == ("Corrected", "Corrected", 4)


def test_states_carry_their_vectors_on_request():
    stories = burst("fire", 0)
    (state,) = of(State, play(Tracker(Settings(state_vectors=True)), stories))
    meanings = np.array(
        [np.frombuffer(s.features["meaning"].values, "<f2") for s in stories], float
    )
    mean = (meanings / np.linalg.norm(meanings, axis=1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(state.vectors["news"]["meaning"]["values"], mean, atol=1e-3)
    assert state.news.uncertainty == pytest.approx(1 / 4, abs=1e-3)
    assert state.news.prior == pytest.approx(1)


@pytest.mark.parametrize(
    ("features", "reason"),
    [
        ({}, "no usable"),
        ({"meaning": dense_block(np.ones(3))}, "3 dimensions"),
        ({"meaning": dense_block(np.ones(64), "other")}, "foreign fingerprint"),
        ({"meaning": dense_block(np.full(64, np.nan))}, "NaN"),
        ({"meaning": dense_block(np.full(64, -np.inf))}, "infinite"),
        ({"vector": dense_block([1e30], exact=True)}, "too large"),
        ({"meaning": Block("", 64, b"short")}, "wrong number"),
        ({"words": sparse_block([2**16], [1], 2**16)}, "column beyond"),
        ({"vast": sparse_block([1], [1], 2**30)}, "the limit"),
    ],
)
def test_unusable_features_are_refused_and_change_nothing(features, reason):
    tracker = Tracker()
    tracker.add(story("good", None, 0))
    before = tracker.snapshot()
    with pytest.raises(StoryError, match=reason):
        tracker.add(story("bad", None, 0, features=features))
    assert tracker.snapshot() == before


def test_a_snapshot_is_refused_when_damaged_or_of_another_step():
    tracker = Tracker(HOURLY)
    play(tracker, burst("fire", 0))
    with pytest.raises(SnapshotError, match="damaged"):
        Tracker.restore(tracker.snapshot()[:-20], HOURLY)
    with pytest.raises(SnapshotError, match="step"):
        Tracker.restore(tracker.snapshot(), Settings())


def test_new_features_keep_ids_and_raise_no_second_alert():
    def featurize(stories):
        return [
            replace(s, features={"new": story(s.id, s.text.split()[0], 0).features["words"]})
            for s in stories
        ]

    tracker = Tracker(HOURLY)
    before = final_events(play(tracker, burst("fire", 0) + burst("flood", 9)))
    tracker.refeaturize(featurize)
    results = play(tracker, featurize(burst("flood", HOUR) + burst("fire", HOUR + 9)))

    after = final_events(results)
    assert after["fire-news-3609-0"] == before["fire-news-0-0"]
    assert after["flood-news-3600-0"] == before["flood-news-9-0"]
    assert not of(Alert, results) and not of(EventChange, results)


def test_given_events_may_have_names_that_look_like_ids():
    tracker = Tracker(Settings(step=HOUR))
    for name, topic in [("e2", "flood"), ("e1", "fire")]:
        tracker.follow(Follow(name=name, example=story(f"about-{topic}", topic, 0)))
    results = play(tracker, burst("flood", 0) + burst("fire", 100))
    names = {state.event: state.name for state in of(State, results)}
    found = {(id.split("-")[0], names[event]) for id, event in final_events(results).items()}
    assert found == {("flood", "e2"), ("fire", "e1")}
