"""Measures of agreement with the labels. A label of None is known noise."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

Label = str | None


class BCubed(Struct, frozen=True):
    f1: float
    precision: float
    recall: float


class Confusion(Struct, frozen=True):
    labels: list[Label]  # of the rows
    events: list[str | None]  # of the columns; None is no event
    counts: list[list[int]]


class Spread(Struct, frozen=True):
    mean: float
    deviation: float  # standard
    values: list[float]


def b_cubed(labels: Sequence[Label], found: Sequence[str | None]) -> BCubed | None:
    """Means over the stories of true events; None if there are none.

    Noise lowers the precision of the event that it joins. A story in no event stands alone.

    >>> b_cubed(["a", "a", None], ["x", None, "x"])
    BCubed(f1=0.6, precision=0.75, recall=0.5)
    """
    clusters = [index if event is None else event for index, event in enumerate(found)]
    cluster_size, label_size = Counter(clusters), Counter(labels)
    members = [pair for pair in zip(labels, clusters, strict=True) if pair[0] is not None]
    if not members:
        return None
    shared = Counter(members)
    precision = fmean(shared[label, cluster] / cluster_size[cluster] for label, cluster in members)
    recall = fmean(shared[label, cluster] / label_size[label] for label, cluster in members)
    return BCubed(2 * precision * recall / (precision + recall), precision, recall)


def average_precision(relevant: ArrayLike, scores: ArrayLike) -> float:
    """Stories with equal scores all rank last among them, so their order cannot help.

    >>> average_precision([True, False, True, False], [0.9, 0.5, 0.1, 0.1])
    0.75
    """
    everything = np.sort(-np.asarray(scores))
    hits = np.sort(-np.asarray(scores)[np.asarray(relevant)])
    found, ranked = (np.searchsorted(among, hits, side="right") for among in (hits, everything))
    return float(np.mean(found / ranked))


def chance_precision(relevant: int, stories: int) -> float:
    """The expected average precision of a random order, a little above the relevant share."""
    others = (relevant - 1) / max(stories - 1, 1)
    return float(others + (1 - others) * np.mean(1 / np.arange(1, stories + 1)))


def confusion(labels: Sequence[Label], found: Sequence[str | None]) -> Confusion:
    """Each label's stories by the event that they went to, where events are named by labels."""
    counts = Counter(zip(labels, found, strict=True))
    names = sorted({name for name in (*labels, *found) if name is not None})
    rows: list[Label] = [*names, None] if None in labels else [*names]
    columns: list[str | None] = [*names, None]
    return Confusion(rows, columns, [[counts[row, column] for column in columns] for row in rows])


def spread(values: Sequence[float]) -> Spread:
    return Spread(fmean(values), stdev(values) if len(values) > 1 else 0.0, list(values))
