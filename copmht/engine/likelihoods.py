"""How well an event's state explains a story."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copmht.engine.dynamics import States
from copmht.engine.matrices import (
    Floats,
    Ints,
    Mask,
    dense,
    is_sparse,
    row_dots,
    squared_norms,
)
from copmht.engine.sparse import Sparse
from copmht.engine.window import Window

WORDS_EMPHASIS = 2.0  # against meaning: words name an event, meaning only its kind
IMAGE_EMPHASIS = 0.35
OTHER_NAMES, SHARED_NAMES = 0.16, 0.03


@dataclass
class Comparison:
    """Stories beside states: item i is story `rows[i]` against event `events[i]` at its step."""

    window: Window
    rows: Ints
    events: Ints
    states: States
    cells: Ints  # the row of `states` for each item

    @cached_property
    def own_share(self) -> Floats:
        """How many times the story itself is in the state's total."""
        return self.window.share_of(self.rows, self.events)

    def products(self, block: str) -> tuple[Floats, Floats, Floats]:
        """z.z, z.s and s.s for each item, where z is the story and s the state's total."""
        totals, zz = self.states.totals[block], self.window.energy[block][self.rows]
        zs = row_dots(self.window.blocks[block], self.rows, totals, self.cells, where=zz > 0)
        return zz, zs, squared_norms(totals)[self.cells]

    def residuals(self, block: str) -> Floats:
        """(items, width) z - H x. Dense, so for narrow blocks."""
        means = dense(self.states.totals[block]) / self.states.counts[:, None]
        residuals = means.take(self.cells, axis=0)  # for narrow rows, far faster than indexing
        stories = dense(self.window.blocks[block]).take(self.rows, axis=0)
        return np.subtract(stories, residuals, out=residuals)


Likelihood = Callable[[Comparison], Floats]  # logarithms; against clutter's, if there is clutter


@dataclass(frozen=True)
class Gaussian:
    """log N(z; H x, R) of eq. 11, less its constant. R is a variance, or a matrix per block."""

    noise: float | Mapping[str, float | Floats]

    def __call__(self, comparison: Comparison) -> Floats:
        count = comparison.states.counts[comparison.cells]
        distance = np.zeros(len(count))
        for block, energy in comparison.window.energy.items():
            noise = self.noise[block] if isinstance(self.noise, Mapping) else self.noise
            if isinstance(noise, np.ndarray):
                whitening = np.linalg.inv(np.linalg.cholesky(noise))
                distance += squared_norms(comparison.residuals(block) @ whitening.T)
            else:
                zz, zs, ss = comparison.products(block)
                present = energy[comparison.rows] > 0
                distance += present * (zz - 2 * zs / count + ss / count**2) / noise
        return -distance / 2


def emphasis(energy: Mapping[str, Floats], words: float = WORDS_EMPHASIS) -> dict[str, Floats]:
    """(n,) how much each block counts for each story. A missing block counts for nothing.

    Text blocks share a weight of 1. An image only adds to that, unless it is all there is.
    """
    weights = {
        name: (values > 0) * np.float32(words if name == "words" else 1)
        for name, values in energy.items()
    }
    texts = sum(weight for name, weight in weights.items() if name != "image")
    text, image = 1 / np.maximum(texts, 1), np.where(texts, IMAGE_EMPHASIS, 1)
    return {name: weight * (image if name == "image" else text) for name, weight in weights.items()}


def blend(cosines: Mapping[str, Floats], weights: Mapping[str, Floats]) -> Floats:
    """One similarity from each block's. Pictures of unrelated events can be much alike, so an
    image may at most double what the text says.
    """
    text = sum(weights[name] * cosine for name, cosine in cosines.items() if name != "image")
    if "image" not in cosines:
        return np.asarray(text)
    image = weights["image"] * cosines["image"]
    return np.where(weights["image"] == 1, image, text + np.minimum(image, np.maximum(text, 0)))


def is_name(words: Sparse) -> Mask:
    """Which entries of a "words" block may be names: those have the odd columns."""
    return np.asarray(words.indices & 1, bool)


def sum_names(values: Floats, words: Sparse) -> Floats:
    """Row sums over the names, of `values` in place of a "words" block's entries."""
    return words.sum_rows(values * is_name(words))


def other_names(energy: Floats, shared: Floats) -> Floats:
    """The similarity that a story loses when none of its names is shared: a fire somewhere else.

    `energy` is the squared length of its names, and `shared` their part of the cosine.
    """
    return np.asarray(OTHER_NAMES * energy * (1 - shared / SHARED_NAMES).clip(0, 1))


def flatten(totals: Floats) -> Floats:
    """The power 5/8 of a state's words, so that its commonest word does not drown the rest."""
    root = np.sqrt(np.abs(totals))  # square roots are many times faster than np.power
    return np.asarray(np.copysign(root * np.sqrt(np.sqrt(root)), totals))


@dataclass(frozen=True)
class Direction:
    """A von Mises-Fisher likelihood ratio against clutter, for features of about unit length.

    A story is left out of the state that scores it, or a young event would only confirm itself.
    """

    concentration: float = 80.0
    threshold: float = 0.2  # the cosine at which an event and clutter are equally likely

    def __call__(self, comparison: Comparison) -> Floats:
        cosines, energy = {}, comparison.window.energy
        strangeness: Floats = np.zeros(1)
        for block, stories in comparison.window.blocks.items():
            if is_sparse(stories):
                stories = stories[comparison.rows]
                terms = _cosine_terms(comparison, stories, comparison.states.totals[block])
                cosines[block] = stories.sum_rows(terms)
                if block == "words":
                    own = sum_names(stories.data**2, stories)
                    strangeness = other_names(own, sum_names(terms, stories))
            else:
                cosines[block] = _cosine(comparison, block)
        weights = emphasis({name: values[comparison.rows] for name, values in energy.items()})
        return self.log_ratio(blend(cosines, weights) - strangeness)

    def log_ratio(self, similarity: Floats) -> Floats:
        return self.concentration * (similarity - self.threshold)


def _cosine(comparison: Comparison, block: str) -> Floats:
    own, (zz, zs, ss) = comparison.own_share, comparison.products(block)
    return np.asarray((zs - own * zz) / _length(ss - 2 * own * zs + own**2 * zz))


def _cosine_terms(comparison: Comparison, stories: Sparse, totals: Sparse) -> Floats:
    """What each word of `stories` adds to its cosine with the flattened state."""
    met = stories.values_in(totals, comparison.cells)
    others = flatten(met - stories.per_entry(comparison.own_share) * stories.data)
    whole = totals.sum_rows(flatten(totals.data) ** 2)[comparison.cells]
    length = _length(whole + stories.sum_rows(others**2 - flatten(met) ** 2))
    return np.asarray(stories.data * others / stories.per_entry(length))


def _length(squared: Floats) -> Floats:
    """With a floor: a state that was only this story has nothing but rounding errors left."""
    return np.asarray(np.sqrt(np.maximum(squared, 0.01)))
