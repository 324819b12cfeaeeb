"""`copmht codebook`: fit visual words on the user's own photos."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from producers.images.loading import Picture

MAX_PHOTOS = 1000  # a sample of this size fits as well as more would


@click.command()
@click.argument("photos", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="The file to write, for --codebook.",
)
@click.option("--words", type=click.IntRange(16, 8192), default=1024, help="Visual words.")
def command(photos: tuple[Path, ...], output: Path, words: int) -> None:
    """Fit an image codebook on your own PHOTOS: files or folders."""
    from rich.console import Console
    from rich.progress import track

    from producers.images.codebook import Codebook
    from producers.images.loading import ImageError, decode, fetch, is_named_as_image

    if not output.parent.is_dir():
        raise click.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    files = sorted(
        file
        for path in photos
        for file in (filter(is_named_as_image, path.rglob("*")) if path.is_dir() else [path])
    )
    sample = random.Random(0).sample(files, min(len(files), MAX_PHOTOS))
    failures: Counter[str] = Counter()

    def pictures() -> "Iterator[Picture]":
        for file in track(sample, "Reading photos", console=Console(stderr=True), transient=True):
            try:
                yield decode(fetch(str(file)))
            except ImageError as error:
                failures[error.cause] += 1

    Codebook.fit(pictures(), words).save(output)
    skipped = "".join(f"; {count} {cause}" for cause, count in failures.items())
    used = len(sample) - failures.total()
    click.echo(f"Wrote {output}: {words} words from {used} photos{skipped}.", err=True)
