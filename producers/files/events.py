"""The file of events to follow: each a name with an example story or a description."""

from pathlib import Path

from copmht.records import Follow, StoryError
from producers.errors import InputError
from producers.files.formats import explained, find_files, read_rows
from producers.stories import NO_DEFAULTS, Defaults, Fields, as_object, stated_id, to_story

_CONTENT = ("text", "title", "image", "vector")


def read_events(path: str | Path, defaults: Defaults = NO_DEFAULTS) -> list[Follow]:
    """A name may come again, with a further example. Any bad entry raises `InputError`."""
    follows = []
    for file in find_files([path]):
        with explained(file.name):
            for line, fields in read_rows(file, [("name",)]):
                try:
                    if isinstance(fields, StoryError):
                        raise fields
                    follows.append(_to_follow(fields, defaults, file.folder))
                except StoryError as error:
                    raise InputError(f"line {line}: {error}") from None
    if not follows:
        raise InputError(f"{path}: no events in it")
    return follows


def _to_follow(fields: Fields, defaults: Defaults, folder: Path) -> Follow:
    name = stated_id({"id": fields.get("name")})
    if name is None:
        raise StoryError("an event needs a name")
    nested = fields.get("example") or fields.get("story") or {}
    example = {**fields, **({"text": nested} if isinstance(nested, str) else as_object(nested))}
    if not any(example.get(key) for key in _CONTENT):
        example["text"] = fields.get("description") or name
    # An example is a pattern to match, not a report, so it may go without a time or a domain.
    example["id"] = example.get("id") or name
    example["time"] = example.get("time") or 0
    example["domain"] = example.get("domain") or defaults.domain or "news"
    story = to_story(example, defaults, folder)
    return Follow(name=name, example=story, watch=story.watch)
