"""Many embedding models put every text on one side, so that unrelated stories look alike."""

from dataclasses import dataclass

import numpy as np

from copmht.engine.matrices import Floats, unit_rows

SAMPLE, ENOUGH = 128, 16  # stories
LEAST_ALIKE = 0.05  # the quantile of all pairs that stands for unrelated stories
ONE_SIDED = 0.2  # their cosine, from which they would be taken for one event
STRUCTURE = 2  # times the variance of cosines that noise alone would give
BEYOND_AN_EVENT = 0.5  # a cosine that the least alike reports of one event do not reach
TYPICALITY = 0.35  # the share of the cosines' variance that comes from how typical each story is


@dataclass
class Centre:
    """What a block's stories have in common, going by an even sample of all so far."""

    sample: Floats
    mean: Floats  # zero unless the block is one-sided
    seen: int = 0

    def observe(self, vectors: Floats) -> None:
        """Reservoir sampling, of unit vectors."""
        ranks = self.seen + np.arange(len(vectors))
        slots = np.random.default_rng(self.seen).integers(ranks + 1)
        replacing = (ranks >= SAMPLE) & (slots < SAMPLE)
        self.seen += len(vectors)
        if (ranks < SAMPLE).any() or replacing.any():
            self.sample = np.concatenate([self.sample, vectors[ranks < SAMPLE]])
            self.sample[slots[replacing]] = vectors[replacing]
            self.mean = self.sample.mean(axis=0) * _is_one_sided(self.sample)


def _is_one_sided(sample: Floats) -> bool:
    """The stories of a single event are all alike too. But they differ by noise alone, or else
    in how typical they are, where those of several events fall into groups.
    """
    count, width = sample.shape
    if count < ENOUGH:
        return False
    pairs = np.triu_indices(count, 1)
    cosines = (sample @ sample.T)[pairs]
    least, typicality = np.quantile(cosines, LEAST_ALIKE), sample @ sample.mean(axis=0)
    if least < ONE_SIDED:
        return False
    if least < BEYOND_AN_EVENT and 2 * typicality.var() > TYPICALITY * cosines.var():
        return False
    rest = unit_rows(sample - sample.mean(axis=0))
    return bool((rest @ rest.T)[pairs].var() > STRUCTURE / width)
