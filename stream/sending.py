"""Putting stories and control records on the story topics."""

import time
from collections.abc import Iterable

from copmht.records import DEFAULT_WATCH, DOMAINS, Domain, Follow, Story
from stream.log import Log, Message
from stream.wire import (
    MAX_WATCH_BYTES,
    Flush,
    Input,
    Unusable,
    Watermark,
    encode_input,
    watch_named,
)


def send(log: Log, records: Iterable[Story | Follow]) -> None:
    """Sends featurized stories and changes to what is followed; returns once they are stored."""
    log.send(messages_of(records))


def send_watermark(log: Log, watch: str, until: float, domains: Iterable[Domain] = DOMAINS) -> None:
    """Says that nothing older than `until` is coming, so that steps can close."""
    log.send([message(watch, domain, Watermark(until)) for domain in domains])


def send_flush(log: Log, watch: str) -> None:
    """Makes every assignment so far final. The watch stays open."""
    log.send(flush_messages([watch]))


def flush_messages(watches: Iterable[str]) -> list[Message]:
    sent = time.time()
    return [message(watch, domain, Flush(), sent) for watch in watches for domain in DOMAINS]


def messages_of(records: Iterable[Story | Follow]) -> list[Message]:
    # A change to what is followed goes where the merge of the two topics begins.
    return [
        message(record.watch, record.domain if isinstance(record, Story) else DOMAINS[0], record)
        for record in records
    ]


def message(watch: str, domain: Domain, record: Input, sent: float | None = None) -> Message:
    if not is_watch(watch):
        reason = f"a watch's name is 1 to {MAX_WATCH_BYTES} bytes of printable text"
        record = Unusable(reason, record.id if isinstance(record, Story) else None)
        watch = DEFAULT_WATCH
    return Message(domain, watch.encode(), encode_input(record, sent or time.time()))


def is_watch(name: str) -> bool:
    return watch_named(name.encode(errors="surrogatepass")) is not None
