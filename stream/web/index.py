"""Keeps the results in SQLite, in the shape that the pages ask for."""

import logging
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from importlib.resources import files
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import regex

from copmht.results import Alert, Assignment, EventChange, Rejected, Result, State, StoryResult

logger = logging.getLogger(__name__)

EXCERPT_LENGTH = 400
WORDS_KEPT = 16  # of a story, the most telling first
TERMS_KEPT = 100  # of an event: a search also finds it by earlier titles and keywords
SCHEMA = files(__package__).joinpath("schema.sql").read_text()
# The schema's text names the file, and a new file lacks what has expired from the topic.
# So what a stored file can take on is kept apart.
_ADDITIONS = """
CREATE INDEX IF NOT EXISTS events_by_state ON events (watch, state);
CREATE INDEX IF NOT EXISTS alerts_by_watch ON alerts (watch);
"""

_ACCENTS = regex.compile(r"[\u0300-\u036f]")
_STARTS = ("born", "split", "revived")


class Limits(msgspec.Struct, frozen=True):
    """How many rows of each table are kept. The oldest go first."""

    stories: int = 2_000_000
    events: int = 20_000
    changes: int = 200_000
    alerts: int = 50_000
    rejections: int = 200


LIMITS = Limits()


def seconds(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


def search_terms(text: str) -> list[str]:
    """Without case and accents."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).lower().split()


def _identity(result: StoryResult | Assignment) -> tuple[str, int, str]:
    """A story's id, is_news and watch. sqlite3 binds an int much faster than a bool."""
    return result.story, int(result.domain == "news"), result.watch


class Index:
    """One thread writes with `add`; any thread reads with `reading`."""

    def __init__(self, path: Path, limits: Limits | None = LIMITS, journal: str = "WAL") -> None:
        self._path = path
        self._limits = limits
        self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        self._db.executescript(
            f"""PRAGMA journal_mode = {journal}; PRAGMA synchronous = NORMAL;
            PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 16384;
            BEGIN IMMEDIATE; {SCHEMA} {_ADDITIONS} COMMIT;"""
        )
        self._event_keys: dict[tuple[str, str], int] = {}  # within one transaction

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A view that stays the same while results keep coming."""
        with closing(sqlite3.connect(self._path, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN")
            yield db

    @property
    def positions(self) -> bytes | None:
        """Where in the results topic the last `add` ended."""
        saved: bytes | None = self._db.execute("SELECT positions FROM progress").fetchone()[0]
        return saved

    def add(
        self,
        results: Iterable[Result],
        start: bytes | None = None,
        end: Callable[[], bytes | None] = lambda: None,
    ) -> bool:
        """Adds the results from the position `start` on, all or none. `end` says where they ended.

        Returns False if the index does not end at `start`: another process got there first.
        """
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self.positions != start:
                return False
            self._event_keys.clear()
            for _, run in groupby(results, attrgetter("watch", "time", "__class__")):
                self._add_usable(list(run))
            if self._limits:
                self._expire(self._limits)
            self._db.execute("UPDATE progress SET revision = revision + 1, positions = ?", (end(),))
        return True

    def clear(self) -> None:
        tables = ["watches", *Limits.__struct_fields__]
        self._db.executescript(
            f"BEGIN IMMEDIATE; {''.join(f'DELETE FROM {table};' for table in tables)}"
            "UPDATE progress SET revision = revision + 1, positions = NULL; COMMIT;"
        )

    def _add_usable(self, run: list[Result]) -> None:
        """Anyone can write to the topic. What a failed run has written can be written again."""
        try:
            self._add_run(run)
        except (ValueError, OverflowError) as error:  # a time that is none, or a huge count
            if len(run) == 1:
                logger.warning("The web view skipped a result: %s", error)
                return
            for result in run:
                self._add_usable([result])

    def _add_run(self, run: list[Any]) -> None:
        """`run` holds results of one watch, time and type."""
        watch = run[0].watch
        self._db.execute("INSERT OR IGNORE INTO watches (name) VALUES (?)", (watch,))
        if isinstance(run[0], Rejected):  # its time is no step's
            self._add_rejections(watch, run)
            return
        time = seconds(run[0].time)
        self._db.execute(
            """UPDATE watches SET time = :time, step = min(coalesce(step, 1e99), :time - time)
            WHERE name = :watch AND (time IS NULL OR time < :time)""",
            {"time": time, "watch": watch},
        )
        match run[0]:
            case StoryResult():
                self._add_stories(run)
            case Assignment():
                self._assign(watch, time, run)
            case EventChange():
                for change in run:
                    self._change(time, change)
            case State():
                for state in run:
                    self._update(time, state)
            case Alert():
                self._db.executemany(
                    "INSERT INTO alerts (watch, event, record) VALUES (?, ?, ?)",
                    [(watch, self._key(watch, a.event, time), msgspec.json.encode(a)) for a in run],
                )

    def _key(self, watch: str, event: str, time: float) -> int:
        """An event whose birth has expired from the topic starts where it is first named."""
        if (watch, event) not in self._event_keys:
            row = (
                self._db.execute(
                    "SELECT key FROM events WHERE watch = ? AND id = ?", (watch, event)
                ).fetchone()
                or self._db.execute(
                    "INSERT INTO events (watch, id, born, changed) VALUES (?,?,?,?) RETURNING key",
                    (watch, event, time, time),
                ).fetchone()
            )
            self._event_keys[watch, event] = row[0]
        return self._event_keys[watch, event]

    def _add_stories(self, stories: Iterable[StoryResult]) -> None:
        self._db.executemany(
            """INSERT INTO stories
                (id, is_news, watch, published, title, text, words, url, image, source, lat, lon)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
            ON CONFLICT DO UPDATE SET (title, text, words, url, image, source, lat, lon)
                = (?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)""",
            [
                (
                    *_identity(story),
                    seconds(story.published),
                    story.title[:EXCERPT_LENGTH],
                    story.text[:EXCERPT_LENGTH],
                    msgspec.json.encode(story.words[:WORDS_KEPT]),
                    story.url,
                    story.image,
                    story.source,
                    story.place and story.place.lat,
                    story.place and story.place.lon,
                )
                for story in stories
            ],
        )

    def _assign(self, watch: str, time: float, assignments: list[Assignment]) -> None:
        # Most final assignments repeat the first one, and then write nothing.
        self._db.executemany(
            """UPDATE stories SET (event, probability, is_copy) = (?1, ?2, ?3)
            WHERE id = ?4 AND is_news = ?5 AND watch = ?6
                AND (event, probability, is_copy) IS NOT (?1, ?2, ?3)""",
            [
                (
                    a.event and self._key(watch, a.event, time),
                    round(a.probability, 2),
                    int(a.duplicate_of is not None),
                    *_identity(a),
                )
                for a in assignments
            ],
        )
        final = [a for a in assignments if a.final]
        clutter = [_identity(a) for a in final if a.event is None]
        self._db.executemany(
            "DELETE FROM stories WHERE id = ? AND is_news = ? AND watch = ?", clutter
        )
        self._db.execute(
            "UPDATE watches SET finished = finished + ?, clutter = clutter + ? WHERE name = ?",
            (len(final), len(clutter), watch),
        )

    def _change(self, time: float, change: EventChange) -> None:
        key = self._key(change.watch, change.event, time)
        self._db.execute(
            "UPDATE events SET state = ?, changed = ?, name = coalesce(?, name) WHERE key = ?",
            ("live" if change.change in _STARTS else change.change, time, change.name, key),
        )
        history: list[tuple[int, float, str, str | None]] = [
            (key, time, change.change, change.into or change.parent)
        ]
        if change.into:
            survivor = self._key(change.watch, change.into, time)
            history.append((survivor, time, "absorbed", change.event))
            for statement in (
                "UPDATE events SET survivor = ?1 WHERE key = ?2 OR survivor = ?2",
                "UPDATE stories SET event = ?1 WHERE event = ?2",
                "UPDATE alerts SET event = ?1 WHERE event = ?2",
            ):
                self._db.execute(statement, (survivor, key))
        self._db.executemany(
            "INSERT INTO changes (event, time, change, other) VALUES (?, ?, ?, ?)", history
        )

    def _update(self, time: float, state: State) -> None:
        key = self._key(state.watch, state.event, time)
        (earlier,) = self._db.execute("SELECT terms FROM events WHERE key = ?", (key,)).fetchone()
        now = search_terms(" ".join([state.event, state.name or "", *state.keywords, state.title]))
        self._db.execute(
            """UPDATE events SET (changed, title, keywords, terms, news, social, image, lat, lon)
                = (?, ?, ?, ?, ?, ?, ?, ?, ?), name = coalesce(?, name)
            WHERE key = ?""",
            (
                time,
                state.title,
                msgspec.json.encode(state.keywords),
                " ".join(list(dict.fromkeys(now + earlier.split()))[:TERMS_KEPT]),
                state.news.stories,
                state.social.stories,
                state.image,
                state.place and state.place.lat,
                state.place and state.place.lon,
                state.name,
                key,
            ),
        )

    def _add_rejections(self, watch: str, rejections: list[Rejected]) -> None:
        self._db.executemany(
            "INSERT INTO rejections (record) VALUES (?)",
            [(msgspec.json.encode(rejection),) for rejection in rejections],
        )
        self._db.execute(
            "UPDATE watches SET rejected = rejected + ? WHERE name = ?", (len(rejections), watch)
        )

    def _expire(self, limits: Limits) -> None:
        for table in ("stories", "changes", "alerts", "rejections"):
            self._db.execute(
                f"DELETE FROM {table} WHERE key <= (SELECT max(key) FROM {table}) - ?",
                (getattr(limits, table),),
            )
        self._db.execute(  # bad input can name any number of watches that never come to be
            """DELETE FROM watches
            WHERE time IS NULL AND rowid <= (SELECT max(rowid) FROM watches) - ?""",
            (limits.rejections,),
        )
        if self._db.execute("SELECT count(*) FROM events").fetchone()[0] > limits.events:
            self._db.execute(
                """DELETE FROM events WHERE key IN (SELECT key FROM events
                ORDER BY state = 'live' DESC, changed DESC LIMIT -1 OFFSET ?)""",
                (limits.events,),
            )
