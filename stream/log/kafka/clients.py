"""kafka-python's clients, with our settings and our errors."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from stream.errors import LogUnavailable, StreamError
from stream.log.base import Message, Topic
from stream.log.settings import LogSettings

Client = TypeVar("Client")

_BATCH_BYTES = 900_000
# Sent between flushes. The client's own buffer has no limit, and once it holds a second batch
# for a partition, every further record wakes its sending thread.
_SEND_BYTES = 700_000
_LASTING = (
    errors.AuthorizationError,
    errors.IncompatibleBrokerVersion,
    errors.InvalidReplicationFactorError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTopicError,
    errors.KafkaConfigurationError,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
    errors.UnsupportedCodecError,
)


class _LastRefusal(logging.Handler):
    """A client that cannot connect raises a bare timeout; only its log has the cause."""

    cause = ""

    def emit(self, record: logging.LogRecord) -> None:
        for error in record.args or ():
            if not isinstance(error, Exception) or isinstance(error, errors.KafkaTimeoutError):
                continue
            # A broker that refuses a login also hangs up, which says less.
            if not (self.cause and isinstance(error, errors.KafkaConnectionError)):
                self.cause = f" ({error})"


_refusal = _LastRefusal()
_connections = logging.getLogger("kafka.net.manager")
_connections.addHandler(_refusal)
_connections.setLevel(logging.WARNING)
_connections.propagate = False


class Clients:
    def __init__(self, settings: LogSettings) -> None:
        self.settings = settings
        self.timeout_ms = int(settings.timeout * 1000)
        self.delivery_seconds = 2 * settings.timeout
        self.group = settings.group or settings.prefix

    def topic(self, topic: str) -> str:
        return f"{self.settings.prefix}.{topic}"

    def admin(self) -> KafkaAdminClient:
        return self._connect(KafkaAdminClient)

    def consumer(self, isolation_level: str = "read_committed", **settings: Any) -> KafkaConsumer:
        return self._connect(
            KafkaConsumer,
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            isolation_level=isolation_level,
            allow_auto_create_topics=False,
            fetch_max_wait_ms=200,
            max_poll_records=2000,
            metrics_enabled=False,
            **settings,
        )

    def producer(self, **settings: Any) -> KafkaProducer:
        return self._connect(
            KafkaProducer,
            batch_size=_BATCH_BYTES,
            linger_ms=500,  # every send ends in a flush, so nothing waits this long
            delivery_timeout_ms=int(self.delivery_seconds * 1000),
            max_block_ms=int(self.delivery_seconds * 1000),
            allow_auto_create_topics=False,
            metrics_enabled=False,
            **settings,
        )

    def deliver(
        self, producer: KafkaProducer, messages: Sequence[Message], partition: int | None = None
    ) -> dict[Topic, int]:
        """Returns only if the broker has every message: `flush` alone would hide a failure.

        For each topic, the offset of its last message.
        """
        futures, size, offsets = defaultdict(list), 0, {}
        for count, message in enumerate(messages, 1):
            topic, key, value = message.topic, message.key, message.value
            futures[topic].append(producer.send(self.topic(topic), value, key, partition=partition))
            size += len(value or b"") + len(key or b"")
            if size > _SEND_BYTES or count == len(messages):
                producer.flush(self.delivery_seconds)
                for topic, sent in futures.items():
                    # `get` raises a failure, but is too slow to ask of every message.
                    for future in (*(f for f in sent if not f.succeeded()), sent[-1]):
                        offsets[topic] = future.get(self.delivery_seconds).offset  # type: ignore[no-untyped-call]
                futures, size = defaultdict(list), 0
        return offsets

    @contextmanager
    def translating(self, passing: type[LogUnavailable] = LogUnavailable) -> Iterator[None]:
        try:
            yield
        except _LASTING as error:
            advice = " See the ACLs in the docs." * isinstance(error, errors.AuthorizationError)
            raise StreamError(f"Kafka refused: {_brief(error)}.{advice}") from error
        except errors.KafkaError as error:
            raise passing(f"Kafka at {self.settings.kafka} failed: {_brief(error)}.") from error

    def _connect(self, kind: Callable[..., Client], **settings: Any) -> Client:
        address = str(self.settings.kafka)
        _refusal.cause = ""
        try:
            with self.translating():
                return kind(
                    bootstrap_servers=address.split(","),
                    client_id="copmht",
                    bootstrap_timeout_ms=self.timeout_ms,
                    request_timeout_ms=self.timeout_ms,
                    reconnect_backoff_max_ms=1000,
                    **{"sasl_mechanism": "PLAIN"} | self.settings.security,
                    **settings,
                )
        except LogUnavailable as error:
            raise LogUnavailable(
                f"Cannot reach Kafka at {address}{_refusal.cause}. Check the address and the"
                " security settings."
            ) from error
        except (ValueError, OSError) as error:
            raise StreamError(f"Cannot connect to Kafka at {address}: {error}") from error


def abandon(producer: KafkaProducer) -> None:
    """Closes it without waiting for what it has not delivered."""
    try:
        producer.close(timeout=0)
    except errors.KafkaError:
        # `close` gives up before it has stopped its thread, which would go on sending.
        producer._sender.force_close()  # type: ignore[attr-defined]


def _brief(error: Exception) -> str:
    """Some errors quote a whole request."""
    return str(error).partition("\n")[0][:200].rstrip(".")
