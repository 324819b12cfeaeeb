import logging
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from producers.settings import FeatureSettings
from stream.cli._options import Duration, feature_options, metrics_options
from stream.cli._signals import stop_on_signal
from stream.cli._web import web_options
from stream.log import LogSettings, open_log
from stream.web.settings import WebSettings

logger = logging.getLogger(__name__)

NOTE = "Demo: every event, story and picture here is invented"


@click.command()
@click.option("--duration", type=Duration(), default="40s", help="How long the playing takes.")
@click.option("--exit", "then_exit", is_flag=True, help="Exit when the sample has been played.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only write the sample to this folder, to try `track` on.",
)
@web_options
@metrics_options
@feature_options
def command(
    duration: float,
    then_exit: bool,
    save: Path | None,
    web: WebSettings,
    metrics_address: tuple[str, int | None],
    features: FeatureSettings,
) -> None:
    """Play two invented days through the whole pipeline, with the web view and metrics.

    It leaves nothing behind but the text model, which the first run downloads.
    """
    from stream.demo.player import STEP
    from stream.demo.sample import write_sample

    end = time.time() // STEP * STEP
    if save:
        if save.is_dir() and any(save.iterdir()):
            raise click.UsageError(f"--save: {save} is not empty")
        logger.info("Wrote %s", write_sample(save, end))
        return
    with TemporaryDirectory(prefix="copmht-") as folder:
        sample = write_sample(Path(folder), end)
        _run(sample, end, duration, then_exit, web, metrics_address, features)


def _run(
    sample: Path,
    end: float,
    duration: float,
    then_exit: bool,
    web: WebSettings,
    metrics_address: tuple[str, int | None],
    features: FeatureSettings,
) -> None:
    from copmht.records import Story
    from producers.files import read_stories
    from stream.alerts.delivery import delivering
    from stream.alerts.settings import AlertSettings, Wanted
    from stream.cli._progress import progress_bar
    from stream.cli._summary import Summary
    from stream.consumer.loop import consuming
    from stream.demo.player import STEPS, TRACKING, play
    from stream.monitor import Monitor
    from stream.reading import ResultReader
    from stream.replay import featurizer_for
    from stream.web.server import serving

    stories = [story for story in read_stories([str(sample)]) if isinstance(story, Story)]
    featurizer = featurizer_for([str(sample)], features)
    featurizer(stories[:1])  # any download comes before the clock starts
    monitor = Monitor()
    with ExitStack() as stack:
        stop = stack.enter_context(stop_on_signal())
        log = stack.enter_context(open_log(LogSettings(data=sample.parent / "log")))
        stack.enter_context(monitor.serving(*metrics_address))
        web = replace(web, image_folders=(sample.parent / "pictures",))
        url = stack.enter_context(serving(log, web, None, monitor.registry.collect, NOTE))
        stack.enter_context(consuming(log, TRACKING, monitor, stop))

        alerts = AlertSettings(web_url=url, stall_after=0)
        with delivering(log, Wanted(reasons=("new",)), alerts, monitor.registry, stop):
            logger.info("Playing two invented days. Watch them unfold at %s\n", url)
            with progress_bar("Playing", STEPS, prints=True) as progress:
                for sent in play(log, featurizer, stories, end, duration, stop):
                    progress(sent)
            if stop.is_set():
                return
            summary = Summary()
            summary.add(stack.enter_context(ResultReader(log)).drain())
            summary.show(len(stories))
            if not then_exit:
                logger.info("The view stays at %s until you press Ctrl-C.", url)
                stop.wait()
