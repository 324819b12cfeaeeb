import click

from copmht.records import Follow
from producers.settings import FeatureSettings
from stream.cli._following import described, open_watched, send_changes, what_argument
from stream.cli._options import feature_options, log_options, watch_option
from stream.log import LogSettings

_DESCRIPTION_WORDS = 4  # no event's title and keywords are likely to hold every one of so many


@click.command()
@what_argument
@watch_option
@feature_options
@log_options
def command(what: str, watch: str, features: FeatureSettings, log_settings: LogSettings) -> None:
    """Stop all alerts about an event, which is still tracked. `unfollow` undoes it.

    WHAT is an event's id, the name of a followed one, or words that its title or keywords hold.
    Four words or more are a description as well, which needs the watch's feature settings.
    """
    changes = [Follow(action="mute", name=what, watch=watch)]
    with open_watched(log_settings) as log:
        if len(what.split()) >= _DESCRIPTION_WORDS:
            changes.append(described(log, changes[0], what, features))
        send_changes(log, changes, f"Muted {what!r}.")
