"""Changing the featurizer of watches that are running."""

from functools import partial

from msgspec.structs import replace

from copmht.records import Block, Story
from copmht.results import Result
from producers.featurizer import Featurizer
from stream.consumer.loop import Consumer
from stream.consumer.watch import Watch
from stream.errors import StreamError
from stream.features import OWN_VECTOR, SameFeatures, forget_features
from stream.log import Log
from stream.sending import flush_messages


def migrate(log: Log, consumer: Consumer, featurizer: Featurizer) -> list[str]:
    """Returns the watches. Each partition moves in one commit, and a repeat does no harm."""

    same_features = SameFeatures(log, featurizer)

    def featurize(watch: str, stories: list[Story]) -> list[Story]:
        return same_features([replace(s, watch=watch, features=_own_vector(s)) for s in stories])

    def move(watch: Watch) -> list[Result]:
        forget_features(log, watch.name)
        return watch.tracker.refeaturize(partial(featurize, watch.name))

    consumer.catch_up()
    watches = sorted(
        name for partition in consumer.partitions.values() for name in partition.watches
    )
    if not watches:
        raise StreamError("The log has no watches to move. Check --data, or --kafka and --prefix.")
    log.send(flush_messages(watches))  # so that no story in the old features is left waiting
    consumer.catch_up()
    for partition in consumer.partitions.values():
        partition.change(move)
    consumer.finish()
    return watches


def _own_vector(story: Story) -> dict[str, Block]:
    return {name: block for name, block in story.features.items() if name == OWN_VECTOR}
