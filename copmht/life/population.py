"""The window, the events and their states, kept in step as both come and go."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from copmht.engine.matrices import Blocks, Ints, Mask, scale_rows, zero_rows
from copmht.engine.memory import UNKNOWN, Memory
from copmht.engine.window import NONE, Window
from copmht.life.entry import Roster

SLOTS = 4  # candidate events of a story

EVENT = np.dtype(
    [
        ("serial", "i8"),  # of its public id; 0 while it is unpublished
        ("given", "?"),
        ("dormant", "?"),
        ("first", "f8"),  # hours of its first and latest story
        ("last", "f8"),
        ("parent", "i8"),  # serial of the event that it split from
        ("screened", "f8"),  # its count when the whole window was last compared with it
    ]
)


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

    def keep_stories(self, rows: Ints) -> None:
        self.window, self.roster = self.window.take(rows), self.roster.take(rows)

    def add_events(self, count: int, hour: float) -> Ints:
        old = len(self.events)
        new = np.zeros(count, EVENT)
        new["first"] = new["last"] = hour
        self.events = np.concatenate([self.events, new])
        self.memory = self.memory.regroup(_members(np.arange(old), old + count))
        return np.arange(old, old + count)

    def seed(self, event: int, domain: int, examples: Blocks) -> None:
        """Replace what is remembered of an event in one domain by the sum of some examples."""
        rows, row = 2 * len(self.memory), 2 * event + domain
        for name, matrix in examples.items():
            count = matrix.shape[0]
            others = scale_rows(self.memory.totals[name], (np.arange(rows) != row) * 1.0)
            self.memory.totals[name] = others + _members(np.full(count, row), rows) @ matrix
            self.memory.count[event, domain] = max(count, UNKNOWN)
        self.events["screened"][event] = 0

    def regroup(self, survivor: Ints) -> Mask:
        """Merge each event m into `survivor[m]`, or drop it for NONE. Returns the stories upset."""
        kept = survivor == np.arange(len(survivor))
        target = np.append(np.cumsum(kept) - 1, NONE)[survivor]
        events, merged = self.events[kept], np.flatnonzero(~kept & (survivor != NONE))
        np.minimum.at(events["first"], target[merged], self.events["first"][merged])
        np.maximum.at(events["last"], target[merged], self.events["last"][merged])
        self.events = events
        self.memory = self.memory.regroup(_members(target, len(events)))
        return self.window.renumber(target)


def _members(target: Ints, groups: int) -> csr_array:
    """(groups, items) with a 1 where `target[item]` is the group."""
    items = np.flatnonzero(target != NONE).astype(np.int32)
    where = (target[items].astype(np.int32), items)
    return csr_array((np.ones(len(items), np.float32), where), (groups, len(target)))
