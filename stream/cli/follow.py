import click

from copmht.records import Follow
from producers.settings import FeatureSettings
from stream.cli._following import described, open_watched, send_changes, what_argument
from stream.cli._options import feature_options, log_options, watch_option
from stream.log import LogSettings


@click.command()
@what_argument
@click.option("--name", help="A short name for the described event.")
@click.option("--keyword", is_flag=True, help="Take several words as a keyword too.")
@watch_option
@feature_options
@log_options
def command(
    what: str,
    name: str | None,
    keyword: bool,
    watch: str,
    features: FeatureSettings,
    log_settings: LogSettings,
) -> None:
    """Get `watched` alerts about an event: its first match, then new developments.

    WHAT is an event's id, a keyword, or a description of several words. A description needs
    the same feature settings as the watch.
    """
    if keyword and name:
        raise click.UsageError("--name is for a description, not for a --keyword")
    change = Follow(name=name or what, watch=watch)
    with open_watched(log_settings) as log:
        if name or (" " in what and not keyword):
            change = described(log, change, what, features)
        send_changes(log, [change], f"Following {change.name!r}.")
