"""The window, the events and their states, kept in step as both come and go."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from copmht.engine.dynamics import RandomWalk
from copmht.engine.folding import fold
from copmht.engine.likelihoods import is_name
from copmht.engine.matrices import (
    Blocks,
    Floats,
    Ints,
    Mask,
    Matrix,
    is_sparse,
    membership,
    zero_rows,
)
from copmht.engine.memory import Memory
from copmht.engine.sparse import sum_of_products
from copmht.engine.window import NONE, Window
from copmht.life.entry import Roster

SLOTS = 4  # candidate events of a story
# Examples are measurements of a state whose prior is N(0, R / 3). A raw example lies much further
# from other stories than a mean does, so under a Gaussian the first event to grow would take all.
SHRINKAGE = 3
KEY_BLOCKS = ("words", "tfidf", "vector", "meaning")

EVENT = np.dtype(
    [
        ("serial", "i8"),  # of its public id; 0 while it is unpublished
        ("given", "?"),
        ("dormant", "?"),
        ("first", "f8"),  # hours of its first and latest story
        ("last", "f8"),
        ("parent", "i8"),  # serial of the event that it split from
        ("folded", "f8"),  # its stories that have left the window
        ("folded_energy", "f8"),  # the sum of their words' squared lengths
        ("reviewed", "f8"),  # its stories at the last review
        ("resemblance", "f8"),  # log odds, at that review, that it is part of another event
    ]
)


def key_block(blocks: Blocks) -> str:
    """The block that names events best, and through which look-alikes are looked up."""
    return next((name for name in KEY_BLOCKS if name in blocks), min(blocks))


def names(blocks: Blocks, rows: Ints | None = None) -> Matrix:
    """The names among the words; without words, the whole key block."""
    keys = blocks[key := key_block(blocks)]
    keys = keys if rows is None else keys[rows]
    return keys.only(is_name(keys)) if key == "words" and is_sparse(keys) else keys


def _energy_by_event(window: Window, events: int) -> Floats:
    return window.sum_by_event(events, window.energy[key_block(window.blocks)])


def no_stories() -> Window:
    return Window.of(np.zeros(0), np.zeros(0, int), np.zeros(0, int), np.zeros(0), Blocks(), SLOTS)


@dataclass
class Population:
    window: Window = field(default_factory=no_stories)
    roster: Roster = field(default_factory=Roster)
    memory: Memory = field(default_factory=lambda: Memory.blank(-np.inf, 0, Blocks()))
    events: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, EVENT))

    def extend_blocks(self, like: Blocks) -> None:
        """Make room for kinds of feature that were not met before."""
        for name, matrix in like.items():
            if name not in self.window.blocks:
                self.window.blocks[name] = zero_rows(len(self.window), matrix)
                self.window.energy[name] = np.zeros(len(self.window), np.float32)
                self.memory.totals[name] = zero_rows(2 * len(self.memory), matrix)

    def add_stories(self, window: Window, roster: Roster) -> Ints:
        self.extend_blocks(window.blocks)
        if self.memory.hour == -np.inf:
            self.memory.hour = float(window.hour.min())
        self.window, self.roster = self.window.join(window), self.roster.join(roster)
        return np.arange(len(self.window) - len(window), len(self.window))

    def fold(self, walk: RandomWalk, leaving: Mask) -> None:
        """Move stories out of the window and into the events' priors."""
        left, kept = self.window.take(np.flatnonzero(leaving)), np.flatnonzero(~leaving)
        self.memory = fold(walk, left, self.memory)
        self.events["folded"] += left.sum_by_event(len(self.events))
        self.events["folded_energy"] += _energy_by_event(left, len(self.events))
        self.window, self.roster = self.window.take(kept), self.roster.take(kept)

    def stories(self) -> Floats:
        """(M,) how many stories each event has had, copies left out."""
        return np.asarray(self.events["folded"] + self.window.sum_by_event(len(self.events)))

    def energy(self) -> Floats:
        """(M,) the mean squared length of its stories in the key block."""
        held = _energy_by_event(self.window, len(self.events))
        return np.asarray((self.events["folded_energy"] + held) / np.maximum(self.stories(), 1e-9))

    def add_events(self, count: int, hour: float) -> Ints:
        old = len(self.events)
        new = np.zeros(count, EVENT)
        new["first"] = new["last"] = hour
        self.events = np.concatenate([self.events, new])
        self.memory = self.memory.regroup(np.arange(old), old + count)
        return np.arange(old, old + count)

    def start_events(self, groups: list[list[int]]) -> None:
        """Hand each group of stories to an event of its own."""
        if not groups:
            return
        window = self.window
        born = self.add_events(len(groups), window.hours[-1])
        for event, group in zip(born, groups, strict=True):
            ((parent, count),) = Counter(self.roster.told[group].tolist()).most_common(1)
            self.events["parent"][event] = parent * (2 * count > len(group))
        rows = np.concatenate(groups)
        slots = np.where(window.candidates[rows] == NONE, -1, window.weights[rows]).argmin(axis=1)
        window.candidates[rows, slots] = np.repeat(born, [len(group) for group in groups])
        window.weights[rows] = np.eye(window.weights.shape[1])[slots]
        window.shares[rows] = window.weights[rows] * window.evidence[rows, None]
        window.settled[rows] = False

    def seed(self, event: int, domain: int, examples: Blocks) -> None:
        """Replace what is remembered of an event in one domain by the sum of some examples."""
        rows, row = 2 * len(self.memory), 2 * event + domain
        others = membership(np.where(np.arange(rows) == row, NONE, np.arange(rows)), rows)
        totals = self.memory.totals
        for name, matrix in examples.items():
            summing = membership(np.full(len(matrix), row), rows)
            totals[name] = sum_of_products((others, totals[name]), (summing, matrix))
            self.memory.count[event, domain] = len(matrix) + SHRINKAGE

    def regroup(self, survivor: Ints) -> Mask:
        """Merge each event m into `survivor[m]`, or drop it for NONE. Returns the stories upset."""
        kept = survivor == np.arange(len(survivor))
        target = np.append(np.cumsum(kept) - 1, NONE)[survivor]
        events, merged = self.events[kept], np.flatnonzero(~kept & (survivor != NONE))
        np.minimum.at(events["first"], target[merged], self.events["first"][merged])
        np.maximum.at(events["last"], target[merged], self.events["last"][merged])
        for total in ("folded", "folded_energy"):
            np.add.at(events[total], target[merged], self.events[total][merged])
        self.events = events
        self.memory = self.memory.regroup(target, len(events))
        return self.window.renumber(target)
