"""What a replay shows on standard error: a progress bar, and a table of the events found."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from copmht.results import EventChange, Rejected, Result, State

logger = logging.getLogger(__name__)
T = TypeVar("T")

LINE_SECONDS = 10.0
TABLE_ROWS = 15


@contextmanager
def progress_bar(
    task: str, total: int | None, *, prints: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yields a function to say how far the work is. `prints` says that results go to stdout."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _occasional_line(task, total)
        return
    with progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=prints and sys.stdout.isatty(),
    ) as bar:
        bar_id = bar.add_task(task, total=total)
        yield lambda done: bar.update(bar_id, completed=done)


def _occasional_line(task: str, total: int | None) -> Callable[[int], None]:
    """In place of the bar, where standard error goes to a file."""
    due = time.monotonic() + LINE_SECONDS

    def report(done: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + LINE_SECONDS
            logger.info("%s: %s%s", task, f"{done:,}", f" of {total:,}" if total else "")

    return report


def reading(items: Iterable[T]) -> Iterator[T]:
    """The same items, counted in a progress bar."""
    with progress_bar("Reading", None) as report:
        for count, item in enumerate(items):
            if count % 1000 == 0:
                report(count)
            yield item


class Summary:
    def __init__(self) -> None:
        self._states: dict[tuple[str, str], State] = {}
        self._rejected = 0
        self._first_rejected: Rejected | None = None

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            if isinstance(result, State):
                result.vectors = None
                self._states[result.watch, result.event] = result
            elif isinstance(result, EventChange) and result.change == "merged":
                self._states.pop((result.watch, result.event), None)
            elif isinstance(result, Rejected):
                self._rejected += 1
                self._first_rejected = self._first_rejected or result

    def show(self, stories: int) -> None:
        console = Console(stderr=True, highlight=False)
        states = sorted(self._states.values(), key=lambda s: -s.news.stories - s.social.stories)
        if states:
            console.print(_table(states[:TABLE_ROWS], len({state.watch for state in states}) > 1))
        line = f"{_count(len(states), 'event', 'events')} in {_count(stories, 'story', 'stories')}"
        if len(states) > TABLE_ROWS:
            line += f"; the table has the {TABLE_ROWS} largest"
        if first := self._first_rejected:
            line += f". {self._rejected:,} rejected; the first is {_place(first)}: {first.reason}"
        console.print(plain(f"{line}."), soft_wrap=True)


def _table(states: list[State], several_watches: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=True)
    table.add_column("Event", no_wrap=True, max_width=24)
    table.add_column("News", justify="right", no_wrap=True)
    table.add_column("Social", justify="right", no_wrap=True)
    table.add_column("Keywords", no_wrap=True, ratio=2)
    table.add_column("Title", no_wrap=True, ratio=3)
    for state in states:
        table.add_row(
            plain(f"{state.watch}/{state.event}" if several_watches else state.event),
            f"{state.news.stories:,}",
            f"{state.social.stories:,}",
            plain(" ".join(state.keywords[:4])),
            plain(state.name or state.title),
        )
    return table


def _place(rejected: Rejected) -> str:
    if rejected.file:
        return f"{rejected.file}, line {rejected.line}"
    return f"story {rejected.story}" if rejected.story else f"in watch {rejected.watch}"


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def plain(text: str) -> Text:
    """Story text carries neither markup nor terminal escapes."""
    return Text("".join(character if character.isprintable() else " " for character in text))
