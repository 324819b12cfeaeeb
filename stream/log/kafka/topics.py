"""Creating the topics on first use, and checking those that were made beforehand."""

from contextlib import closing, suppress
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from stream.errors import StreamError
from stream.log.base import COMPACTED, TOPICS, Topic
from stream.log.kafka.clients import Clients
from stream.log.settings import LogSettings


def ensure_topics(clients: Clients) -> int:
    """Returns the number of partitions that they all have."""
    names = {clients.topic(topic): topic for topic in TOPICS}
    with closing(clients.admin()) as admin, clients.translating():
        counts = partition_counts(admin, list(names))
        _check_partitions(counts)
        _check_cleanup(admin, {name: names[name] for name in counts})
        count = next(iter(counts.values()), clients.settings.partitions)
        if missing := [name for name in names if name not in counts]:
            new = {name: _new_topic(names[name], count, clients.settings) for name in missing}
            with suppress(errors.TopicAlreadyExistsError):  # another process was quicker
                admin.create_topics(new)
            admin.wait_for_topics(missing, clients.timeout_ms)
            counts = partition_counts(admin, list(names))
            _check_partitions(counts)
    return next(iter(counts.values()))


def partition_counts(admin: KafkaAdminClient, names: list[str]) -> dict[str, int]:
    """Of those topics that exist."""
    counts = {}
    for topic in admin.describe_topics(names):
        error = errors.for_code(topic["error_code"])  # type: ignore[no-untyped-call]
        if error is errors.NoError:
            counts[topic["name"]] = len(topic["partitions"])
        elif error is not errors.UnknownTopicOrPartitionError:
            raise error(topic["name"])
    return counts


def _new_topic(topic: Topic, partitions: int, settings: LogSettings) -> dict[str, Any]:
    configs = {"retention.ms": str(int(settings.retention * 1000))}
    if topic in COMPACTED:
        # The open segment is never compacted, and a restart reads all of it.
        configs = {"cleanup.policy": "compact", "segment.bytes": str(64 << 20)}
    return {
        "num_partitions": partitions,
        "replication_factor": settings.replication or -1,
        "configs": {"cleanup.policy": "delete"} | configs,
    }


def _check_partitions(counts: dict[str, int]) -> None:
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in sorted(counts.items()))
        raise StreamError(f"The topics need equal numbers of partitions, but {found}.")


def _check_cleanup(admin: KafkaAdminClient, topics: dict[str, Topic]) -> None:
    if not topics:
        return
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in topics]
    for name, configs in admin.describe_configs(resources, config_filter="all")["topic"].items():
        needed = "compact" if topics[name] in COMPACTED else "delete"
        # A client that may not read the setting gets none.
        found = configs.get("cleanup.policy", {}).get("value", needed)
        if found != needed:
            raise StreamError(
                f"The topic {name} needs cleanup.policy={needed}; {found} would lose records."
            )
