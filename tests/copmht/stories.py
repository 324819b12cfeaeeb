"""Stories with plain features, for tests of the tracker that need no text model."""

import numpy as np

from copmht import Story, Tracker
from copmht.blocks import dense_block, sparse_block
from copmht.results import Assignment, EventChange

START = 1_700_006_400.0
MINUTE, HOUR, DAY = 60, 3600, 86400


def story(name, topic, time, domain="news", **fields):
    """A story with five words and a meaning of its topic's, if it has one, and some of its own."""
    own = np.random.default_rng(list(name.encode()))
    shared = np.random.default_rng(list(topic.encode())) if topic else own
    columns = np.unique([*shared.integers(2**16, size=5), *own.integers(2**16, size=3)])
    meaning = shared.normal(size=64) + own.normal(size=64)
    meaning[0] = 0  # neither report nor chatter
    features = {
        "words": sparse_block(columns, np.full(len(columns), len(columns) ** -0.5), 2**16),
        "meaning": dense_block(meaning),
    }
    defaults = {"text": f"{topic} {name}", "words": (topic or name,), "features": features}
    return Story(id=name, time=START + time, domain=domain, **defaults | fields)


def burst(topic, time, count=4, domain="news", **fields):
    return [
        story(f"{topic}-{domain}-{time}-{n}", topic, time + n, domain, **fields)
        for n in range(count)
    ]


def play(tracker: Tracker, stories, flush=True):
    results = []
    for item in stories:
        results += tracker.advance(item.time)
        tracker.add(item)
    return results + (tracker.flush() if flush else [])


def of(kind, results):
    return [result for result in results if isinstance(result, kind)]


def changes(results):
    return [(change.event, change.change) for change in of(EventChange, results)]


def final_events(results):
    return {a.story: a.event for a in of(Assignment, results) if a.final}
