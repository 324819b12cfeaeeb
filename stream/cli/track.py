import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource
from msgspec import structs

from copmht.settings import step_for
from producers.settings import FeatureSettings
from stream.cli._options import (
    events_option,
    feature_options,
    file_options,
    log_options,
    tracker_options,
)
from stream.cli._signals import stop_on_signal
from stream.cli.results import print_lines
from stream.consumer.settings import Tracking
from stream.durations import spell_duration
from stream.log import Log, LogSettings, open_log
from stream.reading import ResultReader, decoded

if TYPE_CHECKING:
    from producers.stories import Defaults

logger = logging.getLogger(__name__)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the web view as one HTML file.",
)
@events_option
@tracker_options
@file_options
@feature_options
@log_options
def command(
    files: tuple[str, ...],
    report: Path | None,
    events: Path | None,
    tracking: Tracking,
    defaults: "Defaults",
    features: FeatureSettings,
    log_settings: LogSettings,
) -> None:
    """Track the stories in files, and print the results as JSON Lines.

    A FILE is JSON Lines, a JSON array, CSV, TSV, a saved feed, a folder of these, or - for
    standard input. Nothing is left behind, unless --data or --kafka names a log to keep.
    """
    from producers.files import SortedStories, read_stories
    from stream.cli._progress import progress_bar, reading
    from stream.cli._summary import Summary
    from stream.consumer.loop import Consumer
    from stream.monitor import Monitor
    from stream.replay import Replay, featurizer_for, given_events

    source = click.get_current_context().get_parameter_source("data")
    keep = bool(log_settings.kafka) or source is not ParameterSource.DEFAULT
    if not (tracking.tracker.discover or events or keep):
        raise click.UsageError("without discovery there is nothing to track: give --events FILE")
    if report and not report.parent.is_dir():
        raise click.UsageError(f"--report: there is no folder {report.parent}")

    with ExitStack() as stack:
        stories = stack.enter_context(SortedStories(reading(read_stories(files, defaults))))
        featurizer = featurizer_for(files, features)
        given = given_events(events, featurizer)
        if tracking.keep_step:
            tracker = structs.replace(tracking.tracker, step=step_for(stories.times.tolist()))
            tracking = structs.replace(tracking, tracker=tracker)

        stop = stack.enter_context(stop_on_signal())
        log = stack.enter_context(open_log(log_settings) if keep else _passing_log(log_settings))
        consumer = stack.enter_context(closing(Consumer(log, tracking, Monitor(), snapshots=keep)))
        results = stack.enter_context(ResultReader(log, "now"))
        start = dict(results.positions)
        consumer.catch_up()  # a checkpoint that does not fit stops it before anything is sent
        if tracking.keep_step:
            step = consumer.step_of(defaults.watch)
            logger.info("Tracking in steps of %s; --step sets another.", spell_duration(step))

        summary = Summary()
        with progress_bar("Tracking", len(stories), prints=True) as progress:
            for sent in Replay(log, featurizer, given).send(stories, defaults.watch, resume=keep):
                consumer.catch_up()
                for lines in results.drain_lines():
                    print_lines(lines)
                    summary.add(decoded(lines))
                progress(sent)
                if stop.is_set():
                    break
        consumer.finish()
        if stop.is_set():
            raise click.Abort
        summary.show(len(stories))
        if report:
            _write_report(report, files, stack.enter_context(ResultReader(log, start)))


@contextmanager
def _passing_log(settings: LogSettings) -> Iterator[Log]:
    from stream.log.embedded import EmbeddedLog

    with (
        TemporaryDirectory(prefix="copmht-") as folder,
        EmbeddedLog(replace(settings, data=Path(folder)), durable=False) as log,
    ):
        yield log


def _write_report(report: Path, files: tuple[str, ...], results: ResultReader) -> None:
    from stream.web.report import write_report

    paths = [Path(file).resolve() for file in files if file != "-"]
    write_report(
        results.drain(),
        report,
        image_folders=[path if path.is_dir() else path.parent for path in paths],
        title=", ".join(path.name for path in paths) or "Standard input",
    )
    logger.info("Wrote %s", report)
