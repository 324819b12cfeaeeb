"""The model's side of `state` results."""

import numpy as np

from copmht.engine.dynamics import RandomWalk
from copmht.engine.matrices import Blocks, Matrix, is_sparse, scale_rows
from copmht.engine.synthetic import Synthetic
from copmht.life.population import Population
from copmht.publishing.publisher import Publisher
from copmht.records import DOMAINS


def publish_states(
    publisher: Publisher, population: Population, walk: RandomWalk, with_vectors: bool
) -> None:
    """One `state` for each published event that has changed."""
    window, memory, serials = population.window, population.memory, population.events["serial"]
    events = np.flatnonzero([serial in publisher.changed for serial in serials.tolist()])
    if not len(events):
        return
    means = Blocks()
    if len(window):
        synthetic = Synthetic(window, memory, events)
        variances = walk.smooth(synthetic, since=len(window.hours) - 1)[1][0]
        priors = synthetic.counts[..., -1] / np.maximum(window.stories_per_step[:, -1], 1e-9)
        if with_vectors:
            cells = synthetic.newest(np.tile([0, 1], (len(events), 1)))
            means = walk.states(synthetic, cells, sharing=0).totals
    else:
        variances, priors = 1 / memory.count[events], np.zeros((len(events), 2))
        if with_vectors:
            means = memory.totals.take((2 * events[:, None] + np.arange(2)).ravel())
    means = means.map(lambda totals: scale_rows(totals, variances.ravel()))

    figures = serials[events].tolist(), priors.round(5).tolist(), variances.round(5).tolist()
    for index, (serial, prior, variance) in enumerate(zip(*figures, strict=True)):
        vectors = {
            domain: {name: _vector(matrix, 2 * index + v) for name, matrix in means.items()}
            for v, domain in enumerate(DOMAINS if with_vectors else ())
        }
        publisher.state(serial, prior, variance, vectors or None)


def _vector(means: Matrix, row: int) -> dict[str, list[float]]:
    if is_sparse(means):
        words = means[np.array([row])]
        order = np.argsort(words.indices)
        return {"columns": words.indices[order].tolist(), "values": words.data[order].tolist()}
    return {"values": means[row].tolist()}
