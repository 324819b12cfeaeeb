"""Stories from files, in the files' order."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from copmht.records import Story, StoryError
from producers.dates import AmbiguousDate, DateOrder, shown_order
from producers.errors import InputError
from producers.feeds.page import FeedError, TooSlow
from producers.files.formats import File, explained, find_files, format_of, read_rows
from producers.files.rows import BadLine, Row
from producers.stories import NO_DEFAULTS, Defaults, Fields, stated_id, to_story, whole_text

MAX_FEED_BYTES = 50 * 2**20


class Item(NamedTuple):
    story: Story
    fields: Fields  # as written, with those that tracking ignores, such as `label`


def read_stories(
    paths: Iterable[str | Path], defaults: Defaults = NO_DEFAULTS
) -> Iterator[Story | BadLine]:
    """A path is a file, a folder or "-". A file that cannot be read raises `InputError`."""
    for file in find_files(paths):
        for item in read_items(file, defaults):
            yield item if isinstance(item, BadLine) else item.story


def read_items(file: File, defaults: Defaults = NO_DEFAULTS) -> Iterator[Item | BadLine]:
    with explained(file.name):
        yield from (_feed_items if format_of(file) == "feed" else _row_items)(file, defaults)


def read_texts(paths: Iterable[str | Path]) -> Iterator[str]:
    """Just the stories' text, for which no domain or date has to be right."""
    for file in find_files(paths):
        with explained(file.name):
            if format_of(file) == "feed":
                items = _feed_items(file, NO_DEFAULTS)
                yield from (whole_text(item.story) for item in items if isinstance(item, Item))
                continue
            for _, fields in read_rows(file, [("text", "title")]):
                if not isinstance(fields, StoryError):
                    yield f"{fields.get('title') or ''}\n{fields.get('text') or ''}"


def _feed_items(file: File, defaults: Defaults) -> list[Item | BadLine]:
    from producers.feeds.saved import read_saved_feed  # slow to import, and seldom needed

    if file.path.stat().st_size > MAX_FEED_BYTES:
        raise InputError(f"over the limit of {MAX_FEED_BYTES >> 20} MiB for a feed")
    try:
        stories = read_saved_feed(file.path.read_bytes())
    except TooSlow as error:  # its publisher's doing, so the other files go on
        return [BadLine(file.name, 1, str(error))]
    except FeedError as error:
        raise InputError(str(error)) from None
    return [Item(replace(story, watch=defaults.watch), {}) for story in stories]


def _story_rows(file: File, defaults: Defaults) -> Iterator[Row]:
    needed = [("time",), ("text", "title", "image", "vector")]
    return read_rows(file, needed if defaults.domain else [*needed, ("domain",)])


def _row_items(file: File, defaults: Defaults) -> Iterator[Item | BadLine]:
    for line, fields in _story_rows(file, defaults):
        if isinstance(fields, StoryError):
            yield BadLine(file.name, line, str(fields))
            continue
        try:
            try:
                story = to_story(fields, defaults, file.folder)
            except AmbiguousDate as error:
                order = _date_order(_story_rows(file, defaults))
                if order is None:
                    raise InputError(f"line {line}: {error}") from None
                defaults = replace(defaults, date_order=order)
                story = to_story(fields, defaults, file.folder)
        except StoryError as error:
            yield BadLine(file.name, line, str(error), stated_id(fields))
        else:
            yield Item(story, fields)


def _date_order(rows: Iterable[Row]) -> DateOrder | None:
    """The order of day and month that a file's dates prove, if they agree."""
    orders = {
        order
        for _, fields in rows
        if not isinstance(fields, StoryError)
        for key in ("time", "taken")
        if (order := shown_order(str(fields.get(key))))
    }
    return orders.pop() if len(orders) == 1 else None
