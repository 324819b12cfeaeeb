"""Real text through the default features and settings, in streams of a few stories."""

import random

import pytest

from copmht import Settings, Story, Tracker
from producers.featurizer import Featurizer
from tests.copmht.stories import DAY, HOUR, START, changes, final_events, play

UNRELATED = [
    "Central bank leaves interest rates unchanged",
    "Novelist wins the top prize for her debut",
    "Scientists map the genome of the garden snail",
    "Carmaker recalls 40,000 hatchbacks over faulty brakes",
    "Veteran goalkeeper retires after twenty seasons",
    "Museum returns a bronze mask taken a century ago",
    "New rules will cap the fees of mobile phone roaming",
    "Farmers expect a record olive harvest",
    "Teachers vote to accept a pay offer",
    "Streaming service raises its monthly price again",
]
BRIDGE = [
    "Motorway bridge collapses near Tallinn, several cars in the river",
    "Divers search the river after Tallinn bridge gives way",
    "Estonia: four missing as a bridge outside Tallinn falls",
]
FIRES = {
    "Lisbon": [
        "Fire tears through a warehouse in Lisbon",
        "Firefighters battle a huge blaze at the Lisbon docks",
        "Lisbon warehouse fire forces hundreds from their homes",
        "Smoke from the fire drifts over central Lisbon",
        "Two firefighters injured in Lisbon blaze",
    ],
    "Osaka": [
        "Fire breaks out in an Osaka apartment block",
        "Firefighters rescue residents from a blaze in Osaka",
        "Three injured in Osaka high-rise fire",
        "Osaka fire: residents evacuated as smoke fills the tower",
        "Cause of the Osaka apartment blaze is still unknown",
    ],
}
SUBJECTS = "heron tram orchid lighthouse violin glacier market staircase tractor fox canal statue"
SCENES = ["at dawn", "in the rain", "from above", "up close", "after dark", "in winter", "in fog"]
MOODS = ["Quiet", "Old", "Lonely", "Golden", "Rusty", "Tiny", "Blue"]

STEPS = pytest.mark.parametrize("step", [300, HOUR])


@pytest.fixture(scope="module")
def featurize():
    return Featurizer()


def track(featurize, texts, step, domain="news", span=DAY / 2):
    shuffled = random.Random(0).sample(texts, len(texts))
    stories = [
        Story(id=text, time=START + span * n / len(texts), domain=domain, text=text)
        for n, text in enumerate(shuffled)
    ]
    return play(Tracker(Settings(step=step)), featurize(stories))


@STEPS
def test_three_rewordings_among_ten_others_are_one_event(featurize, step):
    events = final_events(track(featurize, BRIDGE + UNRELATED, step))
    assert events == dict.fromkeys(BRIDGE, "e1") | dict.fromkeys(UNRELATED)


@STEPS
def test_ten_unrelated_stories_are_none(featurize, step):
    assert changes(track(featurize, UNRELATED, step)) == []


@pytest.mark.parametrize("step", [300, HOUR, DAY])
def test_fires_in_two_cities_stay_apart(featurize, step):
    events = final_events(track(featurize, [*FIRES["Lisbon"], *FIRES["Osaka"]], step))
    found = [{events[text] for text in texts} for texts in FIRES.values()]
    assert sorted(map(sorted, found), key=str) == [["e1"], ["e2"]]


@STEPS
@pytest.mark.parametrize("tag", ["#nikond750", "#FujifilmX100", "Canon EOS 5D", "#zorki"])
def test_captions_that_share_a_cameras_tag_are_no_event(featurize, step, tag):
    captions = [
        f"{m} {s} {scene} {tag}" for m in MOODS for s in SUBJECTS.split() for scene in SCENES
    ]
    events = final_events(track(featurize, captions[:500], step, "social"))
    assert set(events.values()) == {None}
