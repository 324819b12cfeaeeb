from dataclasses import replace
from pathlib import Path

import click
from msgspec import structs

from producers.feeds.settings import FeedSettings
from producers.settings import FeatureSettings
from stream.alerts.settings import AlertSettings, Wanted
from stream.cli._live import alert_options, check_queries, feed_options, reason_option, test_option
from stream.cli._options import (
    events_option,
    feature_options,
    log_options,
    metrics_options,
    tracker_options,
    watch_option,
)
from stream.cli._signals import stop_on_signal
from stream.cli._web import web_options
from stream.consumer.settings import Tracking
from stream.log import LogSettings, open_log
from stream.web.settings import WebSettings

_POLLS_IN_A_STALL = 3


@click.command()
@click.argument("queries", metavar="[QUERY]...", nargs=-1, callback=check_queries)
@feed_options
@alert_options
@reason_option
@test_option
@events_option
@watch_option
@web_options
@tracker_options
@feature_options
@metrics_options
@log_options
def command(
    queries: tuple[str, ...],
    feeds: FeedSettings,
    alerts: AlertSettings,
    reasons: tuple[str, ...],
    test: bool,
    events: Path | None,
    watch: str,
    web: WebSettings,
    tracking: Tracking,
    features: FeatureSettings,
    metrics_address: tuple[str, int | None],
    log_settings: LogSettings,
) -> None:
    """Follow live news and Flickr, with tracker, alerts, web view and metrics.

    All news is tracked. Queries are alternatives: they choose the social tags and searches, and
    only alerts that match one of them are delivered.
    """
    from producers.featurizer import Featurizer
    from stream.alerts.delivery import delivering, send_trial
    from stream.consumer.loop import consuming
    from stream.live import LiveProducer
    from stream.monitor import Monitor
    from stream.replay import with_events
    from stream.web.server import serving

    if test:
        send_trial(alerts)
        return
    if alerts.stall_after:
        alerts = replace(
            alerts, stall_after=max(alerts.stall_after, _POLLS_IN_A_STALL * feeds.poll)
        )
    feeds, wanted = structs.replace(feeds, queries=queries), Wanted(watch, queries, reasons)
    monitor = Monitor()
    with stop_on_signal() as stop, open_log(log_settings) as log:
        featurizer = Featurizer(features)
        tracking = with_events(tracking, events, featurizer)
        producer = LiveProducer(log, watch, feeds, featurizer, monitor.registry)
        with (
            monitor.serving(*metrics_address),
            serving(log, web, log_settings.data, monitor.registry.collect),
            delivering(log, wanted, alerts, monitor.registry, stop, resume_terminal=True),
            consuming(log, tracking, monitor, stop),
        ):
            producer.run(stop)
