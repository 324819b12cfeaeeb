"""From a picture's patches to one code: soft assignment, max pooling and a spatial pyramid."""

import numpy as np
from numpy.typing import NDArray

from producers.images.sift import Patches

NEIGHBOURS = 5  # k of eq. 27
ALPHA = 20.0
CELLS = 5  # the whole picture, then its four quarters


def soft_assign(
    descriptors: NDArray[np.float32], words: NDArray[np.float32]
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Eq. 27: each descriptor's nearest words, and a softmax of -ALPHA * squared distance on them.

    Both results are descriptors x NEIGHBOURS.
    """
    # Half the squared distance, negated, but for the descriptor's own length, which cancels.
    nearness = descriptors @ words.T
    nearness -= np.einsum("wd,wd->w", words, words) / 2
    rows = np.arange(len(descriptors))
    nearest = np.empty((len(rows), NEIGHBOURS), np.intp)
    scores = np.empty((len(rows), NEIGHBOURS), np.float32)
    for rank in range(NEIGHBOURS):  # several times faster than argpartition, for so few
        best = nearest[:, rank] = nearness.argmax(axis=1)
        scores[:, rank] = nearness[rows, best]
        nearness[rows, best] = -np.inf
    weights = np.exp(2 * ALPHA * (scores - scores[:, :1]))
    return nearest, weights / weights.sum(axis=1, keepdims=True)


def pyramid(patches: Patches, words: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each word's largest weight in each cell: CELLS x words, flattened."""
    nearest, weights = soft_assign(patches.descriptors, words)
    quarter = 1 + (patches.places >= 0.5) @ (1, 2)
    pooled = np.zeros((CELLS, len(words)), np.float32)
    np.maximum.at(pooled, (quarter[:, None], nearest), weights)
    pooled[0] = pooled.max(axis=0)
    return pooled.ravel()
