"""Story files as people save them."""

from producers.files.events import read_events
from producers.files.formats import find_files
from producers.files.reader import Item, read_items, read_stories, read_texts
from producers.files.rows import BadLine
from producers.files.sorting import SortedStories

__all__ = [
    "BadLine",
    "Item",
    "SortedStories",
    "find_files",
    "read_events",
    "read_items",
    "read_stories",
    "read_texts",
]
