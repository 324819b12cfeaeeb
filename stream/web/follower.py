"""Keeps the index up with the results topic."""

import logging
import secrets
import sqlite3
import threading
import time
from pathlib import Path

import msgspec
from xxhash import xxh32_hexdigest

from copmht.results import Result
from stream.errors import StreamError
from stream.log import Log
from stream.reading import Positions, ResultReader
from stream.web.index import SCHEMA, Index

logger = logging.getLogger(__name__)

BATCH = 20_000  # results in one transaction while catching up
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
            checked = 0.0
            while not self._stopping.is_set():
                results = reader.poll(0.25)
                while 0 < len(results) < BATCH and (more := reader.poll(0)):
                    results += more
                if results:
                    reached = msgspec.json.encode(reader.positions)
                    if not self._add(results, saved, reached):
                        return
                    saved = reached
                if not self.caught_up or time.monotonic() > checked + CHECK_SECONDS:
                    at_end = reader.caught_up()
                    self.caught_up = at_end or (self.caught_up and len(results) < BATCH)
                    self.problem, checked = None, time.monotonic()

    def _add(self, results: list[Result], start: bytes | None, end: bytes) -> bool:
        try:
            return self._index.add(results, start, end)
        except (ValueError, OverflowError):  # someone else wrote to the topic: find that message
            for result in results:
                try:
                    self._index.add([result], start, start)
                except (ValueError, OverflowError) as error:
                    logger.warning("The web view skipped a result: %s", error)
            return self._index.add([], start, end)
