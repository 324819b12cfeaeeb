"""What is measured in a picture: SIFT descriptors with their places, and its colours."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from producers.images.loading import Picture

VERSION = "sift-1"  # of everything here and in `loading` that changes what is measured
DESCRIPTOR_WIDTH = 128
MAX_KEYPOINTS = 300
_CONTRAST = 0.02  # half OpenCV's default, for smoke, fog and night
_GRID = ((3, 14), (6, 24))  # keypoint size and spacing, in pixels
_LAB_EDGES = ((40, 90, 150, 210), (113, 124, 131, 140, 156), (108, 122, 131, 140, 156))
_COLOUR_BINS = tuple(len(edges) + 1 for edges in _LAB_EDGES)
COLOURS = int(np.prod(_COLOUR_BINS))


class Patches(NamedTuple):
    places: NDArray[np.float32]  # patches x (x, y), from 0 to 1
    descriptors: NDArray[np.float32]  # patches x DESCRIPTOR_WIDTH, unit length


def patches(picture: Picture) -> Patches:
    """Upright SIFT at keypoints, which survive a crop, and on a grid, which covers sky and water.

    Photos are taken upright, so a patch's angle is evidence that rotating it would throw away.
    """
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    height, width = grey.shape
    sift = cv2.SIFT.create(MAX_KEYPOINTS, contrastThreshold=_CONTRAST)
    # The detector doubles its input, which is most of SIFT's cost, so it gets half the picture.
    half = cv2.resize(grey, (width // 2 or 1, height // 2 or 1), interpolation=cv2.INTER_AREA)
    found = {(*point.pt, point.size, point.octave) for point in sift.detect(half)}
    keypoints = [
        cv2.KeyPoint(2 * x, 2 * y, 2 * size, 0, 0, _octave_above(int(octave)))
        for x, y, size, octave in sorted(found)[: 2 * MAX_KEYPOINTS]  # ties can pass the limit
    ]
    keypoints += [
        cv2.KeyPoint(x, y, size, 0)
        for size, spacing in _GRID
        for y in range(spacing // 2, height, spacing)
        for x in range(spacing // 2, width, spacing)
    ]
    if not keypoints:
        return Patches(np.empty((0, 2), np.float32), np.empty((0, DESCRIPTOR_WIDTH), np.float32))
    kept, histograms = sift.compute(grey, keypoints)
    totals = histograms.sum(axis=1)
    textured = totals > 0
    places = np.array([point.pt for point in kept]) / (width, height)
    roots = np.sqrt(histograms[textured] / totals[textured, None])  # RootSIFT
    return Patches(places[textured].astype(np.float32), roots.astype(np.float32))


def _octave_above(packed: int) -> int:
    """OpenCV keeps the octave in the low byte, as a signed number."""
    return packed & ~0xFF | (packed + 1) & 0xFF


def colours(picture: Picture) -> NDArray[np.float32]:
    """The square root of a Lab histogram, unit length. SIFT cannot tell fire from fog."""
    small = cv2.resize(picture, (32, 32), interpolation=cv2.INTER_AREA)
    channels = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).reshape(-1, 3).T
    bins = [np.digitize(values, edges) for values, edges in zip(channels, _LAB_EDGES, strict=True)]
    counts = np.bincount(np.ravel_multi_index(bins, _COLOUR_BINS), minlength=COLOURS)
    return np.asarray(np.sqrt(counts / counts.sum()), np.float32)
