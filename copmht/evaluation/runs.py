"""One pass of a tracker over a sample, scored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from statistics import fmean

import numpy as np
from msgspec import Struct

from copmht.engine.matrices import Floats
from copmht.evaluation.measures import (
    BCubed,
    Confusion,
    average_precision,
    b_cubed,
    chance_precision,
    confusion,
)
from copmht.evaluation.membership import last_events
from copmht.evaluation.sample import Key, Sample, key
from copmht.records import DOMAINS, Domain, Follow, Story
from copmht.results import EventChange, Result
from copmht.settings import Settings
from copmht.tracker import Tracker

_ROUNDING = 1e-6  # of a sum of single-precision weights


class Discovery(Struct):
    """How well the tracker finds the events by itself."""

    overall: BCubed | None
    domains: dict[Domain, BCubed | None]
    events: int


class Retrieval(Struct):
    """How well it follows each event from a seed."""

    map: dict[Domain, float]
    chance: dict[Domain, float]  # the expected MAP of a random order
    confusion: dict[Domain, Confusion]
    weight_changes: list[list[float]]  # for each advance, by iteration


def discover(sample: Sample, settings: Settings) -> Discovery:
    tracker = Tracker(settings)
    results = [result for step in _advances(tracker, sample.stories, {}) for result in step]
    results += tracker.flush()
    found = {(domain, story): event for (_, domain, story), event in last_events(results).items()}

    def score(domains: Sequence[Domain]) -> BCubed | None:
        keys = [k for k in map(key, sample.stories) if k in sample.labels and k[0] in domains]
        return b_cubed([sample.labels[k] for k in keys], [found.get(k) for k in keys])

    events = len(set(found.values()))
    return Discovery(score(DOMAINS), {domain: score([domain]) for domain in DOMAINS}, events)


def retrieve(sample: Sample, settings: Settings, seeds: Mapping[str, list[Story]]) -> Retrieval:
    """Each event starts from its seeds at the step of its first story.

    Its average precision ranks a domain's other stories by their last weight for it.
    """
    starts: dict[str | None, int] = {}
    for story in sample.stories:
        starts.setdefault(sample.labels.get(key(story)), int(story.time // settings.step))
    follows: dict[int, list[Follow]] = defaultdict(list)
    for label, examples in seeds.items():
        follows[starts[label]] += [Follow(name=label, example=story) for story in examples]
    given = {key(story) for examples in seeds.values() for story in examples}
    stories = [story for story in sample.stories if key(story) not in given]

    tracker = Tracker(settings)
    names: dict[str, str] = {}
    weights: dict[Key, dict[str, float]] = {}
    changes = []
    for results in _advances(tracker, stories, follows):
        names |= {r.event: r.name for r in results if isinstance(r, EventChange) and r.name}
        if tracker.take_reports():
            weights |= tracker.weights()
            changes.append([float(iteration.weight_change) for iteration in tracker.trace])

    outcome = Retrieval({}, {}, {}, changes)
    for domain in DOMAINS:
        keys = [k for k in map(key, stories) if k in sample.labels and k[0] == domain]
        labels = [sample.labels[k] for k in keys]
        truth = np.array(labels, object)[:, None] == np.array(list(names.values()), object)
        if not len(scored := np.flatnonzero(truth.any(axis=0))):
            continue
        odds = _odds(np.array([[weights.get(k, {}).get(e, 0.0) for e in names] for k in keys]))
        outcome.map[domain] = fmean(average_precision(truth[:, m], odds[:, m]) for m in scored)
        outcome.chance[domain] = fmean(
            chance_precision(truth[:, m].sum(), len(keys)) for m in scored
        )
        choices = [*names.values(), None]
        outcome.confusion[domain] = confusion(labels, [choices[m] for m in odds.argmax(axis=1)])
    return outcome


def _odds(weights: Floats) -> Floats:
    """(stories, events + 1) each weight over the sum of the others; the last column is clutter.

    That is the weights' own order, but it still tells apart those that have rounded to 1.
    """
    clutter = 1 - weights.sum(axis=1)
    weights = np.c_[weights, np.where(clutter > _ROUNDING, clutter, 0)]
    others = weights @ (1 - np.eye(weights.shape[1]))
    return np.asarray(weights / np.maximum(others, 1e-300))


def _advances(
    tracker: Tracker, stories: Sequence[Story], follows: Mapping[int, list[Follow]]
) -> Iterator[list[Result]]:
    """The results of each step that has stories or follows."""
    length = tracker.settings.step
    steps = {step: list(group) for step, group in groupby(stories, lambda s: int(s.time // length))}
    for step in sorted(steps.keys() | follows.keys()):
        quiet = tracker.advance(step * length)  # first, or an event would start too early
        for follow in follows.get(step, []):
            tracker.follow(follow)
        for story in steps.get(step, []):
            if story.features:  # or else it is scored as being in no event
                tracker.add(story)
        yield quiet + tracker.advance((step + 1) * length)
