"""Keeps the index up with the results topic."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from xxhash import xxh32_hexdigest

from copmht.results import Result
from stream.errors import StreamError
from stream.log import Log
from stream.reading import Positions, ResultReader
from stream.web.index import SCHEMA, Index

logger = logging.getLogger(__name__)

# Story ids fall all over their index, so each commit of a backlog rewrites most of it.
TRANSACTION_SECONDS = 3.0
CHECK_SECONDS = 2.0  # between asking the log where it ends
_LOG_ID = "web/log-id"


def index_name(log: Log) -> str:
    """Differs for another log, also one made anew under the same name, and for another schema."""
    log_id = log.load_cursor(_LOG_ID)
    if log_id is None:
        log.save_cursor(_LOG_ID, log_id := secrets.token_bytes(16))
    return f"web-index-{xxh32_hexdigest(log_id + SCHEMA.encode())}.db"


def open_index(folder: Path, log: Log) -> Index:
    path = folder / index_name(log)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return Index(path)
    except sqlite3.Error as error:
        raise StreamError(f"Cannot open {path}: {error}. Delete it, and it is rebuilt.") from error


class Follower(threading.Thread):
    """Goes on from where the index ends. Pages are served meanwhile, and through any outage."""

    def __init__(self, log: Log, index: Index) -> None:
        super().__init__(name="web index", daemon=True)
        self.caught_up = False
        self.problem: str | None = None
        self._log, self._index = log, index
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow()
            except Exception as error:  # whatever it is, readers must learn that the view is stale
                if self.problem != str(error):
                    logger.warning("The web view cannot read the results: %s", error)
                self.problem = str(error) or type(error).__name__
                self._stopping.wait(CHECK_SECONDS)

    def _follow(self) -> None:
        """Returns when the index turns out to end elsewhere than this reader stands."""
        saved = self._index.positions
        start = msgspec.json.decode(saved or b"{}", type=Positions)
        ends = self._log.ends("results")
        if any(start.get(shard.partition, 0) > end for shard, end in ends.items()):
            self._index.clear()  # the topic has been made anew
            return
        with ResultReader(self._log, start) as reader:

            def reached() -> bytes:
                return msgspec.json.encode(reader.positions)

            checked = 0.0
            while not self._stopping.is_set():
                if first := reader.poll(0.25):
                    if not self._index.add(self._backlog(first, reader), saved, reached):
                        return
                    saved = reached()
                if not self.caught_up or time.monotonic() > checked + CHECK_SECONDS:
                    self.caught_up = reader.caught_up() or self.caught_up
                    self.problem, checked = None, time.monotonic()

    def _backlog(self, results: list[Result], reader: ResultReader) -> Iterator[Result]:
        """`results` and those that wait behind them, for as long as a transaction may last."""
        deadline = time.monotonic() + TRANSACTION_SECONDS
        while results:
            yield from results
            if time.monotonic() > deadline or self._stopping.is_set():
                self.caught_up = False
                return
            results = reader.poll(0)
