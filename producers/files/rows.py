"""What every file format is read into."""

from typing import NamedTuple

from msgspec import Struct

from copmht.records import StoryError
from producers.stories import Fields

MAX_ROW_BYTES = 4 * 2**20


class Row(NamedTuple):
    line: int
    fields: Fields | StoryError  # or why the row could not be read


class BadLine(Struct, frozen=True):
    """Input that gave no story. Reading goes on after it."""

    file: str
    line: int
    reason: str
    story: str | None = None
