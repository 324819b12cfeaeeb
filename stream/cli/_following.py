"""What `follow`, `unfollow` and `mute` share."""

import time

import click
from msgspec.structs import replace

from copmht.records import Follow, Story
from producers.settings import FeatureSettings
from stream.cli._live import phrase
from stream.errors import StreamError
from stream.log import Log, LogSettings, open_log

what_argument = click.argument(
    "what", nargs=-1, required=True, callback=lambda _, __, words: phrase(" ".join(words))
)


def open_watched(log_settings: LogSettings) -> Log:
    """A log that is there already: a change sent to a new one would reach nobody."""
    if not (log_settings.kafka or log_settings.data.is_dir()):
        raise StreamError(
            f"There is no watch in {log_settings.data}: give the same --data or --kafka as to it."
        )
    return open_log(log_settings)


def described(log: Log, change: Follow, text: str, features: FeatureSettings) -> Follow:
    """The change, for a given event that starts from this description."""
    from producers.featurizer import Featurizer
    from stream.features import SameFeatures

    story = Story(id=change.name, time=time.time(), domain="news", text=text, watch=change.watch)
    [example] = SameFeatures(log, Featurizer(features))([story])
    return replace(change, example=example)


def send_changes(log: Log, changes: list[Follow], done: str) -> None:
    from stream.following import request

    read = request(log, changes)
    click.echo(done if read else f"{done} No tracker has read this yet; it waits.", err=True)
