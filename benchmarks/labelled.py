"""Labelled streams, featurized once, and the tracker's score on them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from copmht import Settings, Story, Tracker
from copmht.blocks import stack
from copmht.engine.matrices import Floats
from copmht.evaluation.measures import b_cubed
from copmht.evaluation.membership import last_events
from copmht.results import Result
from copmht.settings import HOUR
from copmht.simulate import busy_stream
from producers.featurizer import Featurizer
from producers.files import read_stories


class Stream(NamedTuple):
    name: str
    stories: list[Story]  # in time order
    labels: dict[str, str | None]  # None is known noise; a story not in here is not scored

    @property
    def times(self) -> Floats:
        return np.array([story.time for story in self.stories])

    @property
    def embeddings(self) -> Floats:
        return embeddings(self.stories)

    def f1(self, found: Iterable[str | int | None]) -> float:
        """B-cubed, for one cluster a story. None or -1 is no cluster."""
        scored = [
            (self.labels[story.id], None if cluster in (None, -1) else str(cluster))
            for story, cluster in zip(self.stories, found, strict=True)
            if story.id in self.labels
        ]
        score = b_cubed(*zip(*scored, strict=True))
        return score.f1 if score else 0.0

    def f1_of_results(self, results: Iterable[Result]) -> float:
        events = last_events(results)
        return self.f1(events.get((s.watch, s.domain, s.id)) for s in self.stories)


def load(path: Path) -> Stream:
    """A JSON Lines file whose stories have ids."""
    rows = map(orjson.loads, path.read_bytes().splitlines())
    labels = {row["id"]: row["label"] for row in rows if "label" in row}
    stories = [story for story in read_stories([path]) if isinstance(story, Story)]
    featurized = [story for story in Featurizer()(stories) if story.features]
    return Stream(path.stem, sorted(featurized, key=lambda story: story.time), labels)


def embeddings(stories: Sequence[Story]) -> Floats:
    blocks = [story.features.get("meaning") for story in stories]
    return np.asarray(stack(blocks, next(filter(None, blocks))))


def replay(stories: Iterable[Story], settings: Settings) -> Iterator[Result]:
    tracker = Tracker(settings)
    for story in stories:
        yield from tracker.advance(story.time)
        tracker.add(story)
    yield from tracker.flush()


def warm_up() -> None:
    """Load the compiled loops, which like an import happens once in a process."""
    stories = (story for story, _ in busy_stream(0.5, stories_per_day=2000, live_events=10))
    list(replay(stories, Settings(step=HOUR)))
