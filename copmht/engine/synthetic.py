"""The first half of the M-step: one synthetic measurement per event, domain and step."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from copmht.engine.matrices import Floats, Ints
from copmht.engine.memory import Memory
from copmht.engine.sparse import Sparse
from copmht.engine.window import NONE, Window


class Cells(NamedTuple):
    """Where states are wanted: an index into `Synthetic.events`, a domain and a step for each."""

    event: Ints
    domain: Ints
    step: Ints


class Synthetic:
    """The window's present weights, summed up for the few events that are asked about."""

    def __init__(self, window: Window, memory: Memory, events: Ints) -> None:
        self.window, self.memory, self.events = window, memory, events
        self.shape = (len(events), 2, len(window.hours))
        self.prior_counts = memory.count.take(events, axis=0)  # (events, 2)
        position = np.full(len(memory) + 1, NONE)
        position[events] = np.arange(len(events))
        owner = position.take(window.candidates.ravel())
        entries = np.flatnonzero((owner != NONE) & (window.shares.ravel() > 0))
        self._rows = entries // window.candidates.shape[1]
        self._shares = window.shares.ravel()[entries]
        self._sources = owner[entries] * (2 * self.shape[2]) + window.source[self._rows]

    @cached_property
    def counts(self) -> Floats:
        """(events, 2, T) sums of weights. A measurement's covariance is R / count (eq. 24)."""
        size = self.shape[0] * 2 * self.shape[2]
        return np.bincount(self._sources, self._shares, size).astype(float).reshape(self.shape)

    @cached_property
    def averaging(self) -> Sparse:
        """Times the window's features, this gives the measurements (eq. 23), in `counts` order.

        It stays an operator, so that no events x steps x features array is ever built.
        """
        weights = self._shares / self.counts.ravel()[self._sources]
        shape = (self.counts.size, len(self.window))
        return Sparse.from_entries(self._sources, self._rows, weights, shape)

    def newest(self, domains: Ints) -> Cells:
        """Cells at the newest step: (events, k) domains give k cells for each event in turn."""
        event = np.repeat(np.arange(len(domains)), domains.shape[1])
        return Cells(event, domains.ravel(), np.full_like(event, self.shape[2] - 1))

    @property
    def gaps(self) -> Floats:
        """(T,) hours since the step before."""
        hours = self.window.hours
        return hours - np.concatenate(([self.memory.hour], hours[:-1]))
