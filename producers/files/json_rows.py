"""JSON Lines, and JSON documents: an array of stories, or objects spread over several lines."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from copmht.records import StoryError
from producers.errors import InputError
from producers.files.rows import MAX_ROW_BYTES, Row
from producers.stories import as_object, parse_object

MAX_DOCUMENT_BYTES = 256 * 2**20  # a document is held whole, which JSON Lines never are

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")


def line_rows(path: Path) -> Iterator[Row]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), b""), 1):
            if len(line) > MAX_ROW_BYTES:
                while line and not line.endswith(b"\n"):
                    line = file.readline(MAX_ROW_BYTES)
                yield Row(number, StoryError(f"over the limit of {MAX_ROW_BYTES >> 20} MiB a line"))
            elif line.strip():
                try:
                    yield Row(number, parse_object(line))
                except StoryError as error:
                    yield Row(number, error)


def document_rows(path: Path) -> Iterator[Row]:
    """Decodes one story at a time, to know its line."""
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB for a JSON array; use JSON Lines"
        )
    text = path.read_text("utf-8-sig")
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {line}: not valid JSON: {error}") from None
        try:
            yield Row(line, as_object(value))
        except StoryError as error:
            yield Row(line, error)


def unwrapped(rows: Iterable[Row]) -> Iterator[Row]:
    """An object such as {"count": 2, "stories": [...]} stands for the objects in its one list."""
    for row in rows:
        if isinstance(row.fields, dict) and row.fields.keys().isdisjoint({"time", "text", "name"}):
            lists = [
                value
                for value in row.fields.values()
                if isinstance(value, list) and value and all(isinstance(v, dict) for v in value)
            ]
            if len(lists) == 1:
                yield from (Row(row.line, fields) for fields in lists[0])
                continue
        yield row
