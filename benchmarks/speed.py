"""The tracker against its peers, with the same threads. Features are made beforehand.

\b
python -m benchmarks.speed busy             against FSD and one-pass centroids
python -m benchmarks.speed live             the busy stream at the live step, and its memory
python -m benchmarks.speed scaling          ten times the stories, and ten times the events
python -m benchmarks.speed squeezed FILE... labelled streams squeezed together into one day
python -m benchmarks.speed dbstream FILE    against river's DBSTREAM
python -m benchmarks.speed stone-soup       one EM iteration against PMHTTracker
"""

import resource
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TypeVar

import click
import numpy as np
from msgspec.structs import replace

from benchmarks import peers
from benchmarks.labelled import Stream, embeddings, load, replay, warm_up
from copmht import Settings, Story, Tracker
from copmht.engine.matrices import Floats
from copmht.evaluation.measures import b_cubed
from copmht.evaluation.membership import last_events
from copmht.results import Result
from copmht.settings import DAY, HOUR, step_for
from copmht.simulate import START, busy_stream

T = TypeVar("T")
FSD_SAMPLE = 16_384  # stories, each with a full day before it
DBSTREAM_SETTINGS = [  # from its defaults, which forget a lone story at once, to a long memory
    {},
    {"fading_factor": 0.001},
    {"fading_factor": 0.001, "cleanup_interval": 1000},
]
Files = click.Path(exists=True, path_type=Path)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = perf_counter()
    return work(), perf_counter() - start


class Run(NamedTuple):
    stories: int
    seconds: list[float]  # of each advance, with the adding of its stories
    f1: float
    converged: float
    live_events: int

    @property
    def rate(self) -> float:
        return self.stories / sum(self.seconds)

    def __str__(self) -> str:
        return (
            f"{self.rate:,.0f} stories/s, slowest advance {max(self.seconds):.2f} s, "
            f"F1 {self.f1:.3f}, {self.converged:.0%} converged, {self.live_events} live events"
        )


def track(stream: Iterable[tuple[Story, str | None]], step: float) -> Run:
    """Only the tracker is timed, and only a step's stories are held at a time."""
    tracker, labels, seconds = Tracker(Settings(step=step)), {}, []

    def results() -> Iterable[Result]:
        for index, pairs in groupby(stream, lambda pair: pair[0].time // step):
            batch = list(pairs)
            labels.update({(s.watch, s.domain, s.id): label for s, label in batch})
            start = perf_counter()
            for story, _ in batch:
                tracker.add(story)
            closed = tracker.advance((index + 1) * step)
            seconds.append(perf_counter() - start)
            yield from closed
        closed, last = timed(tracker.flush)
        seconds.append(last)
        yield from closed

    events, reports = last_events(results()), tracker.take_reports()
    known = {key: label for key, label in labels.items() if label != ""}
    score = b_cubed(list(known.values()), [events.get(key) for key in known])
    converged = float(np.mean([report.converged for report in reports]))
    return Run(len(labels), seconds, score.f1 if score else 0, converged, reports[-1].live_events)


def compare(ours: Run, stream: Stream, vectors: Floats, threshold: float) -> None:
    click.echo(f"copmht: {ours}")
    if ours.converged < 0.95:
        raise click.ClickException("too few advances converged for this timing to count")
    times, first = stream.times, max(0, len(vectors) - FSD_SAMPLE)
    _, seconds = timed(lambda: peers.nearest_earlier(vectors, times, DAY, first))
    rate = (len(vectors) - first) / seconds
    click.echo(f"FSD: {rate:,.0f} stories/s; copmht is {ours.rate / rate:.2f} times as fast")
    labels, seconds = timed(lambda: peers.centroids(vectors, times, threshold, span=HOUR, size=256))
    click.echo(
        f"one-pass centroids: {len(vectors) / seconds:,.0f} stories/s, F1 {stream.f1(labels):.3f}; "
        f"copmht is {ours.rate * seconds / len(vectors):.2f} times as fast"
    )


@click.group(help=__doc__)
def main() -> None:
    warm_up()


@main.command()
def busy() -> None:
    ours = track(busy_stream(), HOUR)
    click.echo(f"peak memory, with labels and answers: {peak_gigabytes():.2f} GB")
    if ours.f1 < 0.9:
        raise click.ClickException(f"F1 {ours.f1:.3f} is too low for this timing to count")
    stories, labels = zip(*busy_stream(), strict=True)
    stream = Stream(
        "busy", list(stories), {s.id: label for s, label in zip(stories, labels, strict=True)}
    )
    compare(ours, stream, embeddings(stories), threshold=0.3)


@main.command()
@click.option("--days", default=1.0)
def live(days: float) -> None:
    click.echo(f"{track(busy_stream(days), Settings().step)}, {peak_gigabytes():.2f} GB")


@main.command()
def scaling() -> None:
    full = sum(track(busy_stream(1), HOUR).seconds)
    for name, stream in {
        "stories": busy_stream(1, stories_per_day=10_000),
        "events": busy_stream(1, live_events=100),
        "stories and events": busy_stream(1, stories_per_day=10_000, live_events=100),
    }.items():
        click.echo(
            f"ten times the {name}: {full / sum(track(stream, HOUR).seconds):.1f} times the time"
        )


@main.command()
@click.argument("files", nargs=-1, required=True, type=Files)
def squeezed(files: list[Path]) -> None:
    stories, labels = [], {}
    for stream in map(load, files):
        first, span = stream.times[0], np.ptp(stream.times) + 1
        stories += [replace(s, time=START + DAY * (s.time - first) / span) for s in stream.stories]
        labels |= stream.labels
    stream = Stream("squeezed", sorted(stories, key=lambda story: story.time), labels)
    ours = track(((story, labels.get(story.id, "")) for story in stream.stories), HOUR)
    compare(ours, stream, stream.embeddings, threshold=0.45)


@main.command()
@click.argument("file", type=Files)
def dbstream(file: Path) -> None:
    """DBSTREAM renumbers its clusters as it goes, so it is scored, untimed, at the very end."""
    stream = load(file)
    settings, vectors = Settings(step=step_for(stream.times)), stream.embeddings
    results, ours = timed(lambda: list(replay(stream.stories, settings)))
    click.echo(f"copmht: {len(vectors) / ours:,.0f}/s, F1 {stream.f1_of_results(results):.3f}")
    for chosen in DBSTREAM_SETTINGS:
        predict, theirs = timed(partial(peers.dbstream, vectors, **chosen))
        click.echo(
            f"DBSTREAM {chosen}: {len(vectors) / theirs:,.0f}/s, "
            f"F1 {stream.f1(predict(vectors)):.3f}; copmht is {theirs / ours:.1f} times as fast"
        )


@main.command()
def stone_soup() -> None:
    from benchmarks.stone_soup import make_problem, ours, theirs

    problem = make_problem(events=50, steps=24, points=100, measured=(0, 1, 2, 3))
    our_time = float(np.median([timed(lambda: ours(problem))[1] for _ in range(9)]))
    their_time = timed(theirs(problem)._iterate)[1]
    click.echo(
        f"{our_time:.4f} s against {their_time:.1f} s: {their_time / our_time:.0f} times as fast"
    )


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # kilobytes on Linux


if __name__ == "__main__":
    main()
