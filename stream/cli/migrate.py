import logging
from contextlib import closing

import click

from producers.settings import FeatureSettings
from stream.cli._options import feature_options, log_options, tracker_options
from stream.consumer.settings import Tracking
from stream.log import LogSettings, open_log

logger = logging.getLogger(__name__)


@click.command()
@feature_options
@tracker_options
@log_options
def command(features: FeatureSettings, tracking: Tracking, log_settings: LogSettings) -> None:
    """Move every watch to the features given here. Events keep their ids, and do not alert again.

    Stop the producers and consumers first, and give this the consumers' tracker settings. Then
    start the producers with the new feature settings.
    """
    from producers.featurizer import Featurizer
    from stream.consumer.loop import Consumer
    from stream.migration import migrate
    from stream.monitor import Monitor

    featurizer = Featurizer(features)
    with open_log(log_settings) as log, closing(Consumer(log, tracking, Monitor())) as consumer:
        watches = migrate(log, consumer, featurizer)
    logger.info("Moved to the new features: %s.", ", ".join(watches))
