"""Unassigned stories that have left the window, but may yet help to found an event."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from copmht.engine.matrices import Blocks, Floats, Ints, Matrix, stack_rows
from copmht.life.entry import Roster

HOURS = 72.0
LIMIT = 50_000
RESEMBLANCE = 0.3
RECALLED = 3  # for one query
KEY_BLOCKS = ("words", "tfidf", "vector", "meaning")


@dataclass
class Reserve:
    """Only one block is kept as a matrix, a sparse one if there is any, so look-ups stay cheap."""

    roster: Roster = field(default_factory=Roster)
    hour: Floats = field(default_factory=lambda: np.zeros(0))
    keys: Blocks = field(default_factory=Blocks)

    def __len__(self) -> int:
        return len(self.hour)

    def add(self, roster: Roster, hours: Floats, blocks: Blocks) -> None:
        name = next(iter(self.keys or [n for n in KEY_BLOCKS if n in blocks] or blocks))
        self.keys[name] = stack_rows([*self.keys.values(), blocks[name]])
        self.roster, self.hour = self.roster.join(roster), np.r_[self.hour, hours]

    def remove(self, rows: Ints) -> Roster:
        removed = self.roster.take(rows)
        if len(rows):
            kept = np.delete(np.arange(len(self)), rows)
            self.roster, self.hour = self.roster.take(kept), self.hour[kept]
            self.keys = self.keys.take(kept)
        return removed

    def expired(self, hour: float) -> Ints:
        overflow = np.arange(len(self)) < len(self) - LIMIT
        return np.flatnonzero(overflow | (self.hour + HOURS <= hour))

    def resembling(self, queries: Blocks) -> Ints:
        """The few stories that are most like each query, a row of unit length."""
        if not len(self):
            return np.zeros(0, int)
        ((name, keys),) = self.keys.items()
        query, row, score = _above(queries[name] @ keys.T, RESEMBLANCE)
        order = np.lexsort((-score, query))
        query, row = query[order], row[order]
        return np.unique(row[np.arange(len(query)) - np.searchsorted(query, query) < RECALLED])


def _above(scores: Matrix, threshold: float) -> tuple[Ints, Ints, Floats]:
    scores = sparse.coo_array(scores)
    high = scores.data > threshold
    return scores.row[high], scores.col[high], scores.data[high]
