"""A story while the tracker holds it, and the spotting of copies."""

from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from copmht.engine.matrices import Ints
from copmht.records import Story
from copmht.settings import DAY

OLD_PHOTO = 3 * DAY  # taken this long before it was published, it shows something else
UNTOLD, FINAL = -1, -2  # in place of the event that a story was last published with


class Entry(Struct, gc=False):
    story: Story
    duplicate_of: str | None = None
    late: bool = False
    witnessed: bool = False  # already counted as evidence for an alert

    @property
    def is_witness(self) -> bool:
        taken = self.story.taken
        return self.duplicate_of is None and (taken is None or self.story.time - taken < OLD_PHOTO)


def edited(story: Story, edit: Story) -> Story:
    """The edit's display on the story's own time and features."""
    return replace(edit, time=story.time, features=story.features, signature=story.signature)


@dataclass
class Roster:
    """The entries behind the rows of a table."""

    entries: list[Entry] = field(default_factory=list)
    told: Ints = field(default_factory=lambda: np.zeros(0, int))  # an event's serial, 0 for none

    def take(self, rows: Ints) -> "Roster":
        return Roster([self.entries[row] for row in rows.tolist()], self.told[rows])

    def join(self, below: "Roster") -> "Roster":
        return Roster(self.entries + below.entries, np.append(self.told, below.told))


class Copies(Struct):
    """The first story with each signature, until a whole day has gone by without a copy."""

    day: int = 0
    today: dict[str, str] = {}
    before: dict[str, str] = {}

    def turn_to(self, time: float) -> None:
        if (day := int(time // DAY)) != self.day:
            self.day, self.before, self.today = day, self.today, {}

    def original(self, signature: str, story_id: str) -> str | None:
        first = self.today.get(signature) or self.before.get(signature)
        self.today[signature] = first or story_id
        return first
