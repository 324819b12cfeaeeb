"""One log interface with two back ends: Kafka, and an embedded one on SQLite."""

from stream.log.base import Log, Message, Record, Shard
from stream.log.settings import LogSettings

__all__ = ["Log", "LogSettings", "Message", "Record", "Shard", "open_log"]


def open_log(settings: LogSettings) -> Log:
    """Creates whatever does not exist yet."""
    if settings.kafka:
        from stream.log.kafka.log import KafkaLog

        return KafkaLog(settings)
    from stream.log.embedded import EmbeddedLog

    return EmbeddedLog(settings)
