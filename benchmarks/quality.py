"""B-cubed F1 on labelled streams: ours by default, each peer at its best setting for the stream.

\b
python -m benchmarks.quality FILE... [--peers] [--ablation] [--live]
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import click
import numpy as np
from msgspec.structs import replace

from benchmarks import peers
from benchmarks.labelled import Stream, load, replay
from copmht import Settings
from copmht.engine.priors import SmoothedPriors
from copmht.settings import DAY, step_for

THRESHOLDS = np.arange(0.2, 0.8, 0.05)


class Ablation(NamedTuple):
    patches: dict[str, Any] = {}  # noqa: RUF012
    settings: dict[str, Any] = {}  # noqa: RUF012
    without_block: str = ""


ABLATIONS = {
    "no coupling": Ablation(settings={"coupling": 0}),
    "window of one step": Ablation(settings={"window": 1}),
    "no priors": Ablation({"copmht.models.SmoothedPriors": partial(SmoothedPriors, strength=0)}),
    "no merges": Ablation({"copmht.life.merges.BIAS": -100}),
    "no births from poor fits": Ablation({"copmht.life.births.POOR_FIT": -1}),
    "no splits of strangers": Ablation({"copmht.life.splits.MAX_COSINE": -1}),
    "no reserve": Ablation({"copmht.life.reserve.LIMIT": 0}),
    "no background": Ablation({"copmht.life.cycle.background.event_odds": lambda p: p.count}),
    "no flattening": Ablation(
        {f"copmht.{m}.flatten": lambda x: x for m in ("engine.likelihoods", "life.screening")}
    ),
    "no words": Ablation(without_block="words"),
    "no meaning": Ablation(without_block="meaning"),
}


def ours(stream: Stream, ablation: Ablation) -> float:
    settings = Settings(step=step_for(stream.times), **ablation.settings)
    stories = (
        replace(s, features={n: b for n, b in s.features.items() if n != ablation.without_block})
        for s in stream.stories
    )
    with ExitStack() as stack:
        for target, value in ablation.patches.items():
            stack.enter_context(patch(target, value))
        return stream.f1_of_results(replay((s for s in stories if s.features), settings))


def live(stream: Stream, delay: float) -> float:
    """At the live step, with each story arriving up to `delay` seconds late."""
    arrivals = stream.times + np.random.default_rng(0).uniform(0, delay, len(stream.stories))
    stories = (stream.stories[index] for index in np.argsort(arrivals, kind="stable"))
    return stream.f1_of_results(replay(stories, Settings()))


def fsd(stream: Stream) -> Iterator[Any]:
    for days in (1, 7, 30):
        neighbours = peers.nearest_earlier(stream.embeddings, stream.times, days * DAY)
        yield from (peers.threads(*neighbours, threshold) for threshold in THRESHOLDS)


PEERS: dict[str, Callable[[Stream], Any]] = {
    "FSD": fsd,
    "one-pass centroids": lambda s: map(
        partial(peers.centroids, s.embeddings, s.times, span=7 * DAY, size=8), THRESHOLDS[1:7]
    ),
    "DBSTREAM": lambda s: map(partial(peers.dbstream_offline, s.embeddings), (0.7, 0.85, 1.0)),
    "UMAP + HDBSCAN (offline)": lambda s: peers.umap_hdbscan(s.embeddings, (8, 20, 50, 120)),
}


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--peers", "with_peers", is_flag=True, help="Also run the peers (the bench extra).")
@click.option("--ablation", is_flag=True, help="Also run the tracker without each of its parts.")
@click.option("--live", "at_live_step", is_flag=True, help="Also run at the live step, and late.")
@click.option("--at-least", multiple=True, type=float, help="Fail below this F1; once per file.")
def main(
    files: list[Path], with_peers: bool, ablation: bool, at_live_step: bool, at_least: list[float]
) -> None:
    streams = [load(path) for path in files]

    def row(name: str, measure: Callable[[Stream], float]) -> list[float]:
        scores = [measure(stream) for stream in streams]
        click.echo(f"| {name} | " + " | ".join(f"{score:.3f}" for score in scores) + " |")
        return scores

    click.echo("| F1 | " + " | ".join(stream.name for stream in streams) + " |")
    scores = row("copmht", partial(ours, ablation=Ablation()))
    for minutes in (0, 15) if at_live_step else ():
        row(f"live step, up to {minutes} minutes late", partial(live, delay=60 * minutes))
    for name, part in ABLATIONS.items() if ablation else ():
        row(name, partial(ours, ablation=part))
    for name, peer in PEERS.items() if with_peers else ():
        row(name, lambda stream: max(map(stream.f1, peer(stream))))  # noqa: B023
    for stream, score, floor in zip(streams, scores, at_least, strict=False):
        if score < floor:
            raise click.ClickException(f"{stream.name} fell to {score:.3f}, below {floor}")


if __name__ == "__main__":
    main()
