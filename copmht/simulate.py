"""Seeded streams with known answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from copmht.blocks import dense_block, sparse_block
from copmht.engine.matrices import Floats, Ints, unit_rows
from copmht.records import Story
from copmht.settings import DAY, HOUR

START = 1_700_006_400.0  # a midnight
WORDS_WIDTH, MEANING_WIDTH = 2**16, 384
THEMES = 40
OWN_WORDS = 12  # of an event; a story uses some of them, the first ones most
LIFE = 2 * DAY  # of an event, on average


class TwoDomains(NamedTuple):
    """Arguments for `COPMHT`, and the truth. Each list has the news first."""

    X: list[Floats]
    times: list[Ints]
    seeds: list[Floats]
    pairs: Ints
    noise: list[float]
    labels: Ints  # of the pairs
    states: list[Floats]  # (steps, events, width)


def two_domains(seed: int = 0, events: int = 5, steps: int = 20, per_step: int = 20) -> TwoDomains:
    """The paper's setting: pairs of a clear news story and a noisy social one, of other widths."""
    rng = np.random.default_rng(seed)
    times = np.repeat(np.arange(steps), per_step)
    labels = rng.integers(events, size=len(times))
    noise, X, seeds, states = [1.0, 6.0], [], [], []
    for width, variance in zip((12, 20), noise, strict=True):
        start = rng.standard_normal((events, width))
        path = start + 0.1 * rng.standard_normal((steps, events, width)).cumsum(axis=0)
        X.append(rng.normal(path[times, labels], np.sqrt(variance)))
        seeds.append(rng.normal(start, np.sqrt(variance)))
        states.append(path)
    pairs = np.repeat(np.arange(len(times))[:, None], 2, axis=1)
    return TwoDomains(X, [times, times], [*seeds], pairs, noise, labels, states)


def busy_stream(
    days: float = 3, stories_per_day: int = 100_000, live_events: int = 1000, seed: int = 0
) -> Iterator[tuple[Story, str | None]]:
    """Stories in time order, each with its true event, or None for the third that is clutter.

    Features have the size, sparsity and similarities of real ones: about a dozen words of which
    the common ones follow Zipf's law, and a meaning that is part theme, part event, most noise.
    Events differ in size, and each that ends is replaced by a new one.
    """
    rng = np.random.default_rng(seed)
    themes = _directions(rng, THEMES)
    serial, centre = np.zeros(live_events, int), np.zeros((live_events, MEANING_WIDTH))
    vocabulary, size = np.zeros((live_events, OWN_WORDS), int), np.zeros(live_events)
    ends = np.full(live_events, -np.inf)
    made = 0
    for start in np.arange(0, days * DAY, HOUR):
        new = np.flatnonzero(ends <= start)
        serial[new] = serial.max() + 1 + np.arange(len(new))
        theme = themes[rng.integers(THEMES, size=len(new))]
        centre[new] = 0.3 * theme + 0.5 * _directions(rng, len(new))
        vocabulary[new] = rng.integers(1000, WORDS_WIDTH, (len(new), OWN_WORDS)) | 1  # names
        size[new] = rng.lognormal(0, 0.7, len(new))
        ends[new] = start + LIFE * rng.uniform(0.25, 1.75, len(new))

        end = min(start + HOUR, days * DAY)
        count = round(stories_per_day * end / DAY) - made
        event = rng.choice(live_events, count, p=size / size.sum())
        clutter = rng.random(count) < 1 / 3
        base = np.where(
            clutter[:, None], 0.2 * themes[rng.integers(THEMES, size=count)], centre[event]
        )
        meaning = unit_rows(base + 0.75 * _directions(rng, count))
        own = (rng.random((count, OWN_WORDS)) < 0.9 / np.arange(1, OWN_WORDS + 1)) & ~clutter[
            :, None
        ]
        common = np.exp(rng.uniform(np.log(30), np.log(WORDS_WIDTH), (count, 9))).astype(int)
        times = START + np.sort(rng.uniform(start, end, count))
        news = rng.random(count) < 0.4
        for i in range(count):
            columns, values = _words(vocabulary[event[i], own[i]], common[i])
            words = tuple(f"w{column}" for column in columns[np.argsort(-values)[:8]].tolist())
            story = Story(
                id=f"s{made + i}",
                time=float(times[i]),
                domain="news" if news[i] else "social",
                text=" ".join(words),
                features={
                    "words": sparse_block(columns, values, WORDS_WIDTH, "simulated"),
                    "meaning": dense_block(meaning[i], "simulated"),
                },
                words=words,
                signature=f"{seed}-{made + i:014x}",
            )
            yield story, None if clutter[i] else f"event-{serial[event[i]]}"
        made += count


def _directions(rng: np.random.Generator, count: int) -> Floats:
    return np.asarray(unit_rows(rng.standard_normal((count, MEANING_WIDTH))))


def _words(own: Ints, common: Ints) -> tuple[Ints, Floats]:
    """A word's number is its rank, so its rarity is about the logarithm. Own words are names."""
    columns, first = np.unique(np.r_[own, common], return_index=True)
    values = np.minimum(np.log10(columns) - 1, 3.5) * np.where(first < len(own), 2.0, 1.0)
    return columns, values / np.linalg.norm(values)
