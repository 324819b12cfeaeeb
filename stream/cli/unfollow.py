import click

from copmht.records import Follow
from stream.cli._following import open_watched, send_changes, what_argument
from stream.cli._options import log_options, watch_option
from stream.log import LogSettings


@click.command()
@what_argument
@watch_option
@log_options
def command(what: str, watch: str, log_settings: LogSettings) -> None:
    """Undo `follow` or `mute`.

    WHAT is the id, keyword, description or name that was given there.
    """
    change = Follow(action="unfollow", name=what, watch=watch)
    with open_watched(log_settings) as log:
        send_changes(log, [change], f"No longer following {what!r}.")
