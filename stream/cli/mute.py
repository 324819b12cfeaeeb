import click

from copmht.records import Follow
from stream.cli._following import open_watched, send_change, what_argument
from stream.cli._options import log_options, watch_option
from stream.log import LogSettings


@click.command()
@what_argument
@watch_option
@log_options
def command(what: str, watch: str, log_settings: LogSettings) -> None:
    """Stop all alerts about an event, which is still tracked. `follow` or `unfollow` undoes it.

    WHAT is an event's id, a followed description or its name, or words that its title or
    keywords hold.
    """
    change = Follow(action="mute", name=what, watch=watch)
    with open_watched(log_settings) as log:
        send_change(log, change, f"Muted {what!r}.")
