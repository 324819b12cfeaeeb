import logging
from contextlib import closing
from pathlib import Path

import click

from producers.settings import FeatureSettings
from stream.cli._options import (
    events_option,
    feature_options,
    log_options,
    metrics_options,
    tracker_options,
)
from stream.cli._signals import stop_on_signal
from stream.consumer.settings import Tracking
from stream.log import LogSettings, open_log

logger = logging.getLogger(__name__)


@click.command()
@click.option("--drain", is_flag=True, help="Exit when caught up.")
@events_option
@tracker_options
@log_options
@metrics_options
@feature_options
def command(
    drain: bool,
    events: Path | None,
    tracking: Tracking,
    log_settings: LogSettings,
    metrics_address: tuple[str, int | None],
    features: FeatureSettings,
) -> None:
    """Track the stories on the story topics, and publish the results.

    The feature settings serve --events only, and must be those of the producers.
    """
    with stop_on_signal() as stop:
        from stream.consumer.loop import Consumer
        from stream.monitor import Monitor

        if events:
            from producers.featurizer import Featurizer
            from stream.replay import with_events

            tracking = with_events(tracking, events, Featurizer(features))
        monitor = Monitor()
        with (
            open_log(log_settings) as log,
            closing(Consumer(log, tracking, monitor)) as consumer,
            monitor.serving(*metrics_address),
        ):
            consumer.run(stop, drain=drain)
            consumer.finish()
            if drain and not stop.is_set() and (waiting := consumer.waiting()):
                logger.info("%s records wait for the other domain, or for a flush.", f"{waiting:,}")
