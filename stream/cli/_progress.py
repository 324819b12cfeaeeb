"""A progress bar on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich import progress
from rich.console import Console

logger = logging.getLogger(__name__)
T = TypeVar("T")

LINE_SECONDS = 10.0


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
