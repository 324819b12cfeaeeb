"""CSV and TSV, as spreadsheets save them."""

import csv
import json
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from copmht.records import StoryError
from producers.errors import InputError
from producers.files.rows import MAX_ROW_BYTES, Row

COLUMNS = frozenset(
    {"id", "time", "domain", "text", "title", "image", "source", "url", "lat", "lon", "taken"}
    | {"link", "watch", "meta", "vector", "label", "name", "description"}
)
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_REREAD_LINES = 200_000  # keeps the time linear when quotes are broken throughout
_DAY_NUMBER = re.compile(r"[34]\d{4}([.,]\d+)?")  # as Unix seconds, it would be 1970

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


def table_rows(path: Path, needed: Collection[tuple[str, ...]]) -> Iterator[Row]:
    """The table must have one column out of each group in `needed`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = list(islice(iter(lambda: file.readline(MAX_ROW_BYTES), ""), _HEADER_WITHIN))
        header_line, delimiter, header = _find_header(top)
        _check(header, needed)
        file.seek(0)
        first = True
        for line, cells in _records(file, delimiter):
            if line <= header_line or not "".join(cells).strip() or _names(cells) == header:
                continue
            fields = _fields(header, cells)
            if first and isinstance(fields, dict) and _DAY_NUMBER.fullmatch(fields.get("time", "")):
                raise InputError(
                    f"line {line}: time {fields['time']} looks like a spreadsheet's day number; "
                    "format the column as a date and time"
                )
            first = False
            yield Row(line, fields)


def _records(lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with its first line's number.

    A quote that is never closed would swallow the rows after it, so a line whose quotes are not
    valid CSV is split as it stands. Most tab-separated exports never quote at all.
    """
    again: deque[str] = deque()
    taken: list[str] = []

    def source() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    number, reread = 1, 0
    while True:
        try:
            for cells in csv.reader(
                source(), delimiter=delimiter, skipinitialspace=True, strict=True
            ):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            reread += len(taken)
            if reread > _REREAD_LINES + 10 * number:
                raise InputError(f"line {number}: too many quotes are never closed") from None
            yield number, taken[0].rstrip("\r\n").split(delimiter)
            number += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()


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
    # orjson is several times faster on numbers, but refuses the NaN that `meta` may hold.
    for name, parse in (("meta", json.loads), ("vector", orjson.loads)):
        if fields.get(name, "").lstrip().startswith(("[", "{")):
            with suppress(ValueError, RecursionError):  # then it is plain text
                fields[name] = parse(fields[name])
    if "image" in fields:
        fields["image"] = [cell for name, cell in filled if name == "image"]
    return fields
