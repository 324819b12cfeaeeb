import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from producers.feeds.settings import FeedSettings
from producers.settings import FeatureSettings
from stream.cli._live import check_queries, feed_options
from stream.cli._options import (
    events_option,
    feature_options,
    file_options,
    log_options,
    metrics_options,
)
from stream.cli._signals import stop_on_signal
from stream.log import LogSettings, open_log

if TYPE_CHECKING:
    from producers.stories import Defaults

logger = logging.getLogger(__name__)


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "--flush/--no-flush",
    default=True,
    help="Finalise the window after the files. Leave it open if more of the same time will come.",
)
@click.option("--from-topic", metavar="TOPIC", help="Featurize the JSON stories on a Kafka topic.")
@click.option("--drain", is_flag=True, help="With --from-topic: flush and exit when caught up.")
@click.option("--feeds", "live", is_flag=True, help="Poll live news and Flickr, as `watch` does.")
@click.option(
    "--query",
    "queries",
    multiple=True,
    callback=check_queries,
    help="With --feeds: a social tag and search.",
)
@feed_options
@events_option
@file_options
@feature_options
@log_options
@metrics_options
def command(
    files: tuple[str, ...],
    flush: bool,
    from_topic: str | None,
    drain: bool,
    live: bool,
    queries: tuple[str, ...],
    feeds: FeedSettings,
    events: Path | None,
    defaults: "Defaults",
    features: FeatureSettings,
    log_settings: LogSettings,
    metrics_address: tuple[str, int | None],
) -> None:
    """Featurize stories and send them to the story topics.

    A FILE is anything that `track` takes. A run that is cut short goes on where it stopped.
    """
    if bool(files) + bool(from_topic) + live != 1:
        raise click.UsageError("give one source of stories: FILE..., --feeds or --from-topic")
    if live:
        feeds = replace(feeds, queries=queries)
        _poll_feeds(feeds, events, defaults.watch, features, log_settings, metrics_address)
    elif from_topic:
        if not log_settings.kafka:
            raise click.UsageError("--from-topic needs --kafka")
        from producers.featurizer import Featurizer
        from stream.monitor import Monitor
        from stream.relay import Relay
        from stream.replay import given_events

        featurizer, monitor = Featurizer(features), Monitor()
        given = given_events(events, featurizer)
        with (
            stop_on_signal() as stop,
            open_log(log_settings) as log,
            monitor.serving(*metrics_address),
        ):
            relay = Relay(log, log_settings, from_topic, featurizer, defaults, given, monitor)
            relay.run(stop, drain=drain, flush=flush)
    else:
        _send_files(files, flush, events, defaults, features, log_settings)


def _poll_feeds(
    feeds: FeedSettings,
    events: Path | None,
    watch: str,
    features: FeatureSettings,
    log_settings: LogSettings,
    metrics_address: tuple[str, int | None],
) -> None:
    from producers.featurizer import Featurizer
    from stream.live import LiveProducer
    from stream.monitor import Monitor
    from stream.replay import given_events

    monitor, featurizer = Monitor(), Featurizer(features)
    with stop_on_signal() as stop, open_log(log_settings) as log, monitor.serving(*metrics_address):
        given = given_events(events, featurizer)
        LiveProducer(log, watch, feeds, featurizer, monitor.registry, given).run(stop)


def _send_files(
    files: tuple[str, ...],
    flush: bool,
    events: Path | None,
    defaults: "Defaults",
    features: FeatureSettings,
    log_settings: LogSettings,
) -> None:
    from producers.files import SortedStories, read_stories
    from stream.cli._progress import progress_bar, reading
    from stream.replay import Replay, featurizer_for, given_events

    items = reading(read_stories(files, defaults))
    with SortedStories(items) as stories, open_log(log_settings) as log:
        featurizer = featurizer_for(files, features)
        replay = Replay(log, featurizer, given_events(events, featurizer), flush=flush)
        with stop_on_signal() as stop, progress_bar("Sending", len(stories)) as progress:
            for sent in replay.send(stories, defaults.watch, resume=True):
                progress(sent)
                if stop.is_set():
                    logger.info("Stopped after %s stories; the same command goes on.", f"{sent:,}")
                    raise click.Abort
        bad = f", and {len(stories.bad):,} bad lines to be rejected" if stories.bad else ""
        logger.info("Sent %s stories%s.", f"{len(stories):,}", bad)
