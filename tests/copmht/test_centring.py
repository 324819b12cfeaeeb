import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copmht import Settings, Story, Tracker
from copmht.blocks import dense_block
from copmht.engine.matrices import unit_rows
from tests.copmht.stories import HOUR, START, final_events, play

WIDTH = 256


def stream(events, offset, seed=0, count=240):
    """Story i is of event i % events. `offset` is the length of what all have in common."""
    rng = np.random.default_rng(seed)
    common, *centres = unit_rows(rng.normal(size=(1 + events, WIDTH)))
    noise = unit_rows(rng.normal(size=(count, WIDTH)))
    return stories_of(offset * common + centres[i % events] + noise[i] for i in range(count))


def stories_of(vectors):
    return [
        Story(id=str(i), time=START + 90 * i, domain="news", features={"vector": dense_block(v)})
        for i, v in enumerate(vectors)
    ]


def assert_tracked(results, events):
    found = {(int(story) % events, event) for story, event in final_events(results).items()}
    assert len(found) == len({event for _, event in found} - {None}) == events


@settings(max_examples=8)
@given(events=st.integers(2, 6), offset=st.floats(1, 6), seed=st.integers(0, 10**6))
def test_events_are_told_apart_in_embeddings_that_all_point_one_way(events, offset, seed):
    assert_tracked(play(Tracker(Settings(step=HOUR)), stream(events, offset, seed)), events)


@pytest.mark.parametrize("offset", [0, 3])
def test_a_stream_of_one_event_keeps_it(offset):
    assert_tracked(play(Tracker(Settings(step=HOUR)), stream(1, offset)), 1)


@settings(max_examples=8)
@given(seed=st.integers(0, 10**6))
def test_a_lone_event_with_facets_and_stray_reports_stays_whole(seed):
    rng = np.random.default_rng(seed)
    centre, *facets = unit_rows(rng.normal(size=(5, WIDTH)))
    noise, typical = unit_rows(rng.normal(size=(240, WIDTH))), rng.uniform(0.6, 2, 240)
    vectors = (typical[i] * centre + 0.5 * facets[i % 4] + noise[i] for i in range(240))

    assert_tracked(play(Tracker(Settings(step=HOUR)), stories_of(vectors)), 1)


def test_the_centre_survives_a_snapshot():
    stories, tracker = stream(3, 3), Tracker(Settings(step=HOUR))
    play(tracker, stories[:170], flush=False)
    restored = Tracker.restore(tracker.snapshot(), tracker.settings)
    assert play(restored, stories[170:]) == play(tracker, stories[170:])
