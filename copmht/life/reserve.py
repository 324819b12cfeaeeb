"""Unassigned stories that have left the window, but may yet help to found an event."""

from dataclasses import dataclass, field

import numpy as np

from copmht.engine.matrices import Blocks, Floats, Ints, stack_rows
from copmht.life.entry import Roster
from copmht.life.population import key_block
from copmht.settings import HOUR

HOURS = 72.0
LIMIT = 50_000


@dataclass
class Reserve:
    """Only one block is kept as a matrix, a sparse one if there is any, so look-ups stay cheap."""

    roster: Roster = field(default_factory=Roster)
    hour: Floats = field(default_factory=lambda: np.zeros(0))
    keys: Blocks = field(default_factory=Blocks)

    def __len__(self) -> int:
        return len(self.hour)

    def add(self, roster: Roster, blocks: Blocks, rows: Ints) -> None:
        name = key_block(self.keys or blocks)
        self.keys[name] = stack_rows([*self.keys.values(), blocks[name][rows]])
        self.hour = np.append(self.hour, [entry.story.time / HOUR for entry in roster.entries])
        self.roster = self.roster.join(roster)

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
