from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec
from msgspec.structs import replace

from copmht.settings import step_for
from producers.cores import cores
from producers.settings import FeatureSettings
from stream.cli._options import feature_options, file_options, tracker_options
from stream.consumer.settings import Tracking

if TYPE_CHECKING:
    from producers.stories import Defaults

FOLDER = click.Path(file_okay=False, writable=True, path_type=Path)
WORTH_PROCESSES = 500  # stories; fewer are done before a process has started


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--draws", type=click.IntRange(1, 100), default=5, help="Of seed stories.")
@click.option("--sweep", is_flag=True, help="Also vary lambda, T and the cap on iterations.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the tables.")
@click.option("--plots", type=FOLDER, help="Write the plots into this folder.")
@click.option("--cache", type=FOLDER, help="Save the features in this folder, and reuse them.")
@click.option("--jobs", type=click.IntRange(1), help="Processes.  [default: one a core]")
@tracker_options
@file_options
@feature_options
def command(
    files: tuple[str, ...],
    draws: int,
    sweep: bool,
    as_json: bool,
    plots: Path | None,
    cache: Path | None,
    jobs: int | None,
    tracking: Tracking,
    defaults: "Defaults",
    features: FeatureSettings,
) -> None:
    """Score the tracker on stories with a `label`: B-cubed, MAP, confusion and convergence.

    PMHT is compared with CO-PMHT, by textual, visual and fused features. With --preset paper
    each method gets its best R, unless --noise sets one.
    """
    from rich.console import Console

    from copmht.evaluation.sample import Sample
    from copmht.evaluation.study import SWEEPS, Study
    from stream.cli._progress import progress_bar
    from stream.evaluation import record
    from stream.evaluation.inputs import featurized, read_labelled, usable
    from stream.evaluation.tables import tables
    from stream.evaluation.workers import workers
    from stream.replay import featurizer_for

    if plots:
        plots.mkdir(parents=True, exist_ok=True)
    labelled = read_labelled(files, defaults)
    featurizer = featurizer_for(files, features)
    with progress_bar("Featurizing", len(labelled.stories)) as progress:
        stories = featurized(labelled.stories, featurizer, cache, progress)
    sample = Sample(usable(stories), labelled.labels)

    settings = tracking.tracker
    if tracking.keep_step:
        settings = replace(settings, step=step_for(story.time for story in sample.stories))
    settings = replace(settings, window=settings.window_steps)  # so that the record has it
    tune = click.get_current_context().params["noise"] is None
    jobs = jobs or (cores() if len(sample.stories) > WORTH_PROCESSES else 1)
    with (
        progress_bar("Passes of the tracker", None) as progress,
        workers(sample, jobs, progress) as runner,
    ):
        study = Study(sample, settings, draws, tune, runner)
        findings = study.findings(SWEEPS if sweep else ())

    evaluation = record.Evaluation(
        input=record.describe_input(sample, labelled.files, labelled.left_out),
        settings=settings,
        features=featurizer.settings,
        fingerprints=record.fingerprints(sample),
        draws=draws,
        versions=record.versions(),
        findings=findings,
        notes=record.notes(findings),
    )
    if as_json:
        click.echo(msgspec.json.encode(evaluation))
    else:
        Console(highlight=False).print(*tables(evaluation), sep="\n")
    if plots:
        from stream.evaluation.plots import save_plots

        save_plots(findings, plots)
