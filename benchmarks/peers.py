"""The methods that we compare with, on unit embeddings in time order. A label of -1 is none."""

from collections.abc import Callable, Iterator

import numpy as np

from copmht.engine.matrices import Floats, Ints, unit_rows

BLOCK = 1024


def nearest_earlier(
    vectors: Floats, times: Floats, span: float, first: int = 0
) -> tuple[Ints, Floats]:
    """Each story's nearest neighbour among those of the last `span` seconds, from `first` on."""
    nearest, cosine = np.zeros(len(vectors), int), np.full(len(vectors), -1.0)
    for start in range(first, len(vectors), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(vectors)))
        for old in range(int(np.searchsorted(times, times[start] - span)), rows[-1], 8 * BLOCK):
            end = min(old + 8 * BLOCK, rows[-1])
            scores = vectors[rows] @ vectors[old:end].T
            if end > start or times[old] < times[rows[-1]] - span:  # a block at either edge
                outside = (np.arange(old, end) >= rows[:, None]) | (
                    times[old:end] < times[rows, None] - span
                )
                scores[outside] = -1
            best = scores.argmax(axis=1)
            score = scores[np.arange(len(rows)), best]
            better = score > cosine[rows]
            nearest[rows[better]], cosine[rows[better]] = old + best[better], score[better]
    return nearest, cosine


def threads(nearest: Ints, cosine: Floats, threshold: float) -> Ints:
    """First story detection: a story joins its nearest neighbour's thread, or starts one."""
    labels = np.arange(len(nearest))
    for row in np.flatnonzero(cosine > threshold):
        labels[row] = labels[nearest[row]]
    return labels


def centroids(vectors: Floats, times: Floats, threshold: float, span: float, size: int) -> Ints:
    """One pass: a story joins the nearest running mean, or starts one.

    Means are refreshed every `size` stories. One that stays a single story for `span` is dropped.
    """
    labels = np.arange(len(vectors))
    names, sums, sizes = labels[:0], vectors[:0], labels[:0]
    for start in range(0, len(vectors), size):
        rows = np.arange(start, min(start + size, len(vectors)))
        block = vectors[rows]
        scores = np.c_[block @ unit_rows(sums).T, np.full(len(rows), -1, block.dtype)]
        slot = scores.argmax(axis=1)
        alone = np.flatnonzero(scores.max(axis=1) <= threshold)
        alike, founders = block[alone] @ block[alone].T, np.zeros(len(alone), bool)
        for index, row in enumerate(alone):  # it may still join a mean that began in this block
            best = (among := alike[index] * founders).argmax()
            founders[index] = among[best] <= threshold
            slot[row] = len(names) + (row if founders[index] else alone[best])
        names, sums, sizes = np.r_[names, rows], np.r_[sums, 0 * block], np.r_[sizes, 0 * rows]
        np.add.at(sums, slot, block)
        np.add.at(sizes, slot, 1)
        labels[rows] = names[slot]
        kept = (sizes > 1) | ((sizes == 1) & (times[names] > times[start] - span))
        names, sums, sizes = names[kept], sums[kept], sizes[kept]
    return labels


def dbstream(vectors: Floats, **settings: float) -> Callable[[Floats], Ints]:
    """river's DBSTREAM learns each story and then predicts it. Returns its final predictor."""
    from river.cluster import DBSTREAM

    model = DBSTREAM(**settings)
    for point in _points(vectors):
        model.learn_one(point)
        model.predict_one(point)
    return lambda asked: np.array([model.predict_one(point) for point in _points(asked)])


def _points(vectors: Floats) -> Iterator[dict[int, float]]:
    return (dict(enumerate(vector.tolist())) for vector in vectors)


def dbstream_offline(vectors: Floats, radius: float) -> Ints:
    """DBSTREAM renumbers its clusters as it goes, so to be scored it predicts at the very end.

    It gets 16 principal components, as its time grows with dimensions times micro-clusters.
    """
    from river.cluster import DBSTREAM
    from sklearn.decomposition import PCA

    reduced = unit_rows(PCA(16, random_state=0).fit_transform(vectors))
    points = list(_points(reduced))
    model = DBSTREAM(radius, fading_factor=1e-5, cleanup_interval=1000)
    for point in points:
        model.learn_one(point)
    return np.array([model.predict_one(point) for point in points])


def umap_hdbscan(vectors: Floats, sizes: tuple[int, ...]) -> list[Ints]:
    """BERTopic's clustering, which sees the whole stream at once, for each least cluster size."""
    from sklearn.cluster import HDBSCAN
    from umap import UMAP

    reducer = UMAP(n_components=5, min_dist=0, metric="cosine", random_state=0, n_jobs=1)
    reduced = reducer.fit_transform(vectors)
    return [
        HDBSCAN(size, min_samples=min(size, 15), copy=True).fit_predict(reduced) for size in sizes
    ]
