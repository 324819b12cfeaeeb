from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import click
import msgspec

from copmht.results import Result, State, StoryResult
from stream.errors import StreamError
from stream.wire import decode_result


@click.command()
@click.argument("results", type=click.File("rb"))
@click.option("--event", "events", multiple=True, help="An id or a given name.  [default: all]")
@click.option("--count", type=click.IntRange(1, 50), default=4, help="Topics in an event, at most.")
def command(results: BinaryIO, events: tuple[str, ...], count: int) -> None:
    """Print each event's topics (LDA, seven words each) as JSON Lines, the largest event first.

    RESULTS is the output of `track` or `results`: a file, or - for standard input.
    """
    from copmht.evaluation.membership import last_events
    from copmht.topics import topics

    words: dict[tuple[str, str, str], tuple[str, ...]] = {}
    states: dict[tuple[str, str], State] = {}

    def noted(results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            if isinstance(result, StoryResult):
                words[result.watch, result.domain, result.story] = result.words
            elif isinstance(result, State):
                result.vectors = None
                states[result.watch, result.event] = result
            yield result

    members = defaultdict(list)
    for story, event in last_events(noted(_read(results))).items():
        members[story[0], event].append(words.get(story, ()))
    chosen = [
        state
        for key, state in states.items()
        if key in members and (not events or {state.event, state.name} & set(events))
    ]
    if unknown := set(events) - {name for state in chosen for name in (state.event, state.name)}:
        raise StreamError(f"No event {min(unknown)!r} has stories in these results.")
    for state in sorted(chosen, key=lambda state: -len(members[state.watch, state.event])):
        stories = members[state.watch, state.event]
        about = {"watch": state.watch, "event": state.event, "title": state.title}
        found = {"stories": len(stories), "topics": topics(stories, count)}
        click.echo(msgspec.json.encode(about | found))


def _read(file: BinaryIO) -> Iterator[Result]:
    for number, line in enumerate(file, 1):
        try:
            if line.strip():
                yield decode_result(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise StreamError(f"Line {number} is not a result of `track`: {error}") from None
