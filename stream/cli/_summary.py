"""The table of events that a replay ends with, on standard error."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

from copmht.results import EventChange, Rejected, Result, State
from stream.terminal import plain

TABLE_ROWS = 15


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
