"""Times the reader against a bare csv or orjson loop: python -m benchmarks.files FILE

FILE is JSON Lines with ISO dates. It is saved again in each form. The reader checks the stories,
reads their dates and sorts them; the bare loop only splits rows into fields.
"""

import csv
import sys
import time
from collections.abc import Callable
from datetime import datetime
from email.utils import format_datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from producers.files import SortedStories, read_stories

DATES: dict[str, Callable[[datetime], object]] = {
    "ISO": datetime.isoformat,
    "epoch": datetime.timestamp,
    "RFC 2822": format_datetime,
    "spelled": lambda moment: moment.strftime("%B %d, %Y %I:%M:%S %p"),
}
# Each slow spelling once, or the second file would find its days in the reader's cache.
FORMS = [("jsonl", "ISO"), ("json", "ISO"), ("jsonl", "RFC 2822")]
FORMS += [("csv", "ISO"), ("csv", "epoch"), ("csv", "spelled")]


def save(rows: list[dict[str, Any]], path: Path) -> None:
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, sorted({name for row in rows for name in row}))
            writer.writeheader()
            writer.writerows(rows)
    else:
        path.write_bytes(b"\n".join(map(orjson.dumps, rows if path.suffix == ".jsonl" else [rows])))


def bare(path: Path) -> int:
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".json":
            return len(orjson.loads(file.read()))
        return sum(
            1 for _ in (csv.DictReader(file) if path.suffix == ".csv" else map(orjson.loads, file))
        )


def ours(path: Path) -> int:
    with SortedStories(read_stories([path])) as stories:
        return sum(1 for _ in stories)


def rate(read: Callable[[Path], int], path: Path) -> float:
    start = time.process_time()
    return read(path) / (time.process_time() - start)


def main(source: str) -> None:
    rows = [orjson.loads(line) for line in Path(source).read_bytes().splitlines()]
    print(f"{'':<16}{'ours/s':>10}{'bare/s':>12}{'ratio':>8}")
    with TemporaryDirectory() as folder:
        for suffix, dates in FORMS:
            path, spell = Path(folder, f"stories.{suffix}"), DATES[dates]
            save([row | {"time": spell(datetime.fromisoformat(row["time"]))} for row in rows], path)
            product, loop = rate(ours, path), rate(bare, path)
            print(f"{suffix:<6}{dates:<10}{product:>10,.0f}{loop:>12,.0f}{product / loop:>8.3f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
