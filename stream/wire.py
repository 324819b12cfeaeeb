"""Records as bytes on the topics: one JSON object each, keyed by its watch."""

from typing import Annotated, Any

import msgspec
import orjson
from msgspec import Meta, Struct

from copmht.records import Domain, Follow, Story
from copmht.results import Result

FORMAT = 1
MAX_MESSAGE_BYTES = 1_000_000  # Kafka's default is 1 MiB with all overhead
MAX_RECORD_BYTES = 900_000  # of input, so that its results fit too
MAX_WATCH_BYTES = 200


class Watermark(Struct, tag="watermark", omit_defaults=True):
    """Nothing older than `time` is coming in this domain. Without a time it is a sign of life."""

    time: float | None = None
    replay: bool = False  # a file is being sent, so a pause is not yet silence
    idle: bool = False  # written by the consumer, when both domains were silent


class Idle(Struct, tag="idle"):
    """This domain has nothing to say: records sent so far in the other need not wait for it."""


class Flush(Struct, tag="flush"):
    """Finalise the window. It is sent on both topics, and acts where the two meet."""


class Unusable(Struct, tag="unusable", omit_defaults=True):
    """Input that a producer could not make a story of; the consumer publishes its rejection."""

    reason: str
    story: str | None = None
    file: str | None = None
    line: int | None = None
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None


Input = Story | Follow | Watermark | Idle | Flush | Unusable


class Envelope(Struct):
    """The fields that every record on a story topic carries besides its own."""

    format: int
    sent: Annotated[
        float | None, Meta(description="Unix seconds; the log's own timestamp if absent")
    ] = None


class _Named(Struct):
    id: str


_encoder = msgspec.json.Encoder()
_envelopes = msgspec.json.Decoder(Envelope)
_inputs: msgspec.json.Decoder[Input] = msgspec.json.Decoder(Input)
_results: msgspec.json.Decoder[Result] = msgspec.json.Decoder(Result)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def encode_input(record: Input, sent: float) -> bytes:
    """A record that cannot travel is replaced by the reason why."""
    try:
        fields: dict[str, Any] = msgspec.to_builtins(record)
        value = orjson.dumps(fields | {"format": FORMAT, "sent": sent})
    except (TypeError, RecursionError) as error:
        reason = f"cannot be written as JSON: {error}"
    else:
        if len(value) <= MAX_RECORD_BYTES:
            return value
        reason = _too_large(len(value))
    story = printable(record.id) if isinstance(record, Story) else None
    return encode_input(Unusable(reason, story), sent)


def decode_input(value: bytes | None, timestamp: float) -> tuple[Input, float]:
    """The record and when it was sent. Bytes that are no record come back as `Unusable`."""
    if value is None:
        return Unusable("the message has no value"), timestamp
    sent = timestamp
    try:
        envelope = _envelopes.decode(value)
        sent = timestamp if envelope.sent is None else min(envelope.sent, timestamp)
        if envelope.format != FORMAT:
            reason = f"format version {envelope.format}, but this consumer reads {FORMAT}"
        elif len(value) > MAX_RECORD_BYTES:
            reason = _too_large(len(value))
        else:
            return _inputs.decode(value), sent
    except _UNREADABLE as error:
        reason = f"not a valid record: {error}"
    return Unusable(printable(reason), story_id(value)), sent


def encode_result(result: Result) -> bytes:
    return _encoder.encode(result)


def decode_result(value: bytes) -> Result:
    return _results.decode(value)


def watch_named(key: bytes | None) -> str | None:
    """The watch that a message's key names, if it is a valid name."""
    if not key or len(key) > MAX_WATCH_BYTES:
        return None
    try:
        name = key.decode()
    except UnicodeDecodeError:
        return None
    return name if name.isprintable() else None


def other(domain: Domain) -> Domain:
    return "social" if domain == "news" else "news"


def printable(text: str) -> str:
    """Valid Unicode and not much longer than any id, for a record that speaks of bad input."""
    return text[:5000].encode(errors="replace").decode()


def _too_large(size: int) -> str:
    return f"too large: {size:,} bytes, and the limit is {MAX_RECORD_BYTES:,}"


def story_id(value: bytes) -> str | None:
    try:
        return printable(msgspec.json.decode(value, type=_Named).id)
    except _UNREADABLE:
        return None
