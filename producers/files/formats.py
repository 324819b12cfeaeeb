"""Finding the files behind a command's arguments, and telling their formats apart."""

import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from producers.errors import InputError
from producers.files.json_rows import document_rows, line_rows, unwrapped
from producers.files.rows import Row
from producers.files.table_rows import table_rows

Format = Literal["empty", "lines", "document", "table", "feed"]

_SUFFIXES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xml", ".rss", ".atom", ".jsonp"}
_UNREADABLE = {
    b"PK\x03\x04": "a workbook or zip archive; save it as CSV UTF-8",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV UTF-8",
    b"\xff\xfe": "UTF-16; save it as UTF-8",
    b"\xfe\xff": "UTF-16; save it as UTF-8",
    b"\x1f\x8b": "compressed; unpack it, or pipe it in with zcat",
}
_FEED = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[?!a-zA-Z]|jsonFlickr\w+\("
    rb'|\{\s*"photos"\s*:\s*\{|\{\s*"stat"\s*:\s*"(ok|fail)"'
    rb'|\{[^\[]*"generator"\s*:\s*"[^"]*flickr[^\[]*"items"\s*:\s*\[)'
    rb"|\xff\xfe<\x00|\xfe\xff\x00<"
)


class File(NamedTuple):
    name: str  # as the user knows it
    path: Path  # can be read more than once
    folder: Path  # what its image paths are relative to


def find_files(paths: Iterable[str | Path]) -> Iterator[File]:
    for given in paths:
        path = Path(given)
        with explained(str(given)):
            if str(given) != "-" and path.is_dir():
                yield from find_files(_files_in(path))
            elif str(given) != "-" and path.is_file():
                yield File(str(given), path, path.absolute().parent)
            else:  # standard input or a pipe, which can be read only once
                with TemporaryDirectory() as scratch:
                    copy = Path(scratch, "input")
                    source = sys.stdin.buffer if str(given) == "-" else path.open("rb")
                    with source, copy.open("wb") as target:
                        shutil.copyfileobj(source, target)
                    yield File(str(given), copy, Path.cwd())


def _files_in(folder: Path) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(f"{folder}: no story files ({', '.join(sorted(_SUFFIXES))}) in it")
    return files


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns whatever stops a file from being read into one line that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from None
    except InputError as error:
        raise error if str(error).startswith(name) else InputError(f"{name}: {error}") from None


def is_feed(start: bytes) -> bool:
    """Whether a file that starts so is XML or one of Flickr's JSON replies."""
    return bool(_FEED.match(start))


def format_of(file: File) -> Format:
    """Goes by content, since standard input has no name and names often mislead."""
    with file.path.open("rb") as opened:
        start = opened.read(65536).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start:
        return "empty"
    if is_feed(start):
        return "feed"
    for magic, problem in _UNREADABLE.items():
        if start.startswith(magic):
            raise InputError(problem)
    if file.path.suffix.lower() in {".csv", ".tsv"} and not start.startswith(b'{"'):
        return "table"
    if re.match(rb"\[\s*(\{|\]\s*$)|\{\s*\n\s*\"", start):
        return "document"
    # An object around an array: its first line leaves the array open, or is all that we see.
    if re.match(rb"\{.*\[\s*\n" if b"\n" in start else rb"\{.*:\s*\[\s*\{", start):
        return "document"
    # JSON Lines have objects at the start of lines, even if the first line is broken.
    if re.search(rb'^\{\s*"', start, re.MULTILINE) or start.startswith(b"{"):
        return "lines"
    return "lines" if file.path.suffix.lower() in {".jsonl", ".ndjson", ".json"} else "table"


def read_rows(file: File, needed: Collection[tuple[str, ...]]) -> Iterator[Row]:
    """A table must have one column out of each group in `needed`."""
    match format_of(file):
        case "lines":
            return unwrapped(line_rows(file.path))
        case "document":
            return unwrapped(document_rows(file.path))
        case "table":
            return table_rows(file.path, needed)
        case "feed":
            raise InputError("XML or a feed, where JSON or CSV is needed")
        case "empty":
            return iter(())
