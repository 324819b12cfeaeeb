"""CSV and TSV, as spreadsheets save them."""

import csv
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from copmht.records import StoryError
from producers.errors import InputError
from producers.files.rows import MAX_ROW_BYTES, Row

COLUMNS = frozenset(
    {"id", "time", "domain", "text", "title", "image", "source", "url", "lat", "lon", "taken"}
    | {"link", "watch", "meta", "vector", "label", "name", "description"}
)
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


def table_rows(path: Path, needed: Collection[tuple[str, ...]]) -> Iterator[Row]:
    """The table must have one column out of each group in `needed`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = list(islice(iter(lambda: file.readline(MAX_ROW_BYTES), ""), _HEADER_WITHIN))
        header_line, delimiter, header = _find_header(top)
        _check(header, needed)
        file.seek(0)
        reader = csv.reader(islice(file, header_line, None), delimiter=delimiter, strict=True)
        line = header_line + 1
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells) and _names(cells) != header:
                    yield Row(line, _fields(header, cells))
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            # After a stray quote, where the following rows begin is anyone's guess.
            raise InputError(f"line {line}: a quote is not closed or doubled ({error})") from None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"').lower() for cell in cells]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The line and delimiter that show the most known columns: a title may stand above them."""
    candidates = [
        (number, delimiter, _names(next(csv.reader([line[:10_000]], delimiter=delimiter), [])))
        for number, line in enumerate(lines, 1)
        for delimiter in _DELIMITERS
    ]
    return max(candidates, key=lambda candidate: len(COLUMNS.intersection(candidate[2])))


def _check(header: list[str], needed: Collection[tuple[str, ...]]) -> None:
    for group in needed:
        if not set(group) & set(header):
            found = ", ".join(repr(name[:30]) for name in header[:20])
            fix = "; add one, or pass --domain news or social" if group == ("domain",) else ""
            raise InputError(f"no {' or '.join(group)} column among {found}{fix}")
    for name in header:
        if name in COLUMNS and name != "image" and header.count(name) > 1:
            raise InputError(f"two columns are called {name}")


def _fields(header: list[str], cells: list[str]) -> dict[str, Any] | StoryError:
    if any(cell.strip() for cell in cells[len(header) :]):
        return StoryError(
            f"{len(cells)} cells under {len(header)} columns; quote text that holds the delimiter"
        )
    filled = [(name, cell) for name, cell in zip(header, cells, strict=False) if cell.strip()]
    fields: dict[str, Any] = dict(filled)
    for name in ("meta", "vector"):
        if fields.get(name, "").lstrip().startswith(("[", "{")):
            with suppress(ValueError, RecursionError):  # then it is plain text
                fields[name] = json.loads(fields[name])
    if "image" in fields:
        fields["image"] = [cell for name, cell in filled if name == "image"]
    return fields
