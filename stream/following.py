"""Changing what a running watch follows, and finding out whether it worked."""

import time

from copmht.records import Follow
from copmht.results import Rejected
from stream.consumer.checkpoint import unread
from stream.errors import StreamError
from stream.log import Log
from stream.reading import ResultReader
from stream.sending import send

_PATIENCE_SECONDS = 3.0


def request(log: Log, changes: list[Follow]) -> bool:
    """Whether a tracker has read these changes to one watch. Raises StreamError if it refused."""
    watch, action = changes[0].watch, changes[0].action
    partition = log.partition_of(watch.encode())
    with ResultReader(log, "now") as results:
        send(log, changes)
        end = sum(unread(log)[partition])
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (read := unread(log)[partition][1] >= end) and time.monotonic() < deadline:
            time.sleep(0.1)
        for result in results.drain():
            refused = isinstance(result, Rejected) and result.watch == watch and result.reason
            if refused and refused.startswith(f"cannot {action} "):
                raise StreamError(f"The tracker {refused}")
    return read
