"""An event's stories, as the index holds them."""

import math
from sqlite3 import Connection, Row

from copmht.results import iso_time
from stream.web.links import Pictures, web_link
from stream.web.models import StoryView


def sample(db: Connection, event: int, size: int, since: float = -math.inf) -> list[Row]:
    """About `size` stories that are no copies, in time order.

    They are picked by a hash, so that a page changes little when further stories come.
    """
    stories = "stories WHERE event = ? AND published >= ? AND NOT is_copy"
    (total,) = db.execute(f"SELECT count(*) FROM {stories}", (event, since)).fetchone()
    return db.execute(
        f"SELECT * FROM {stories} AND (key % 65521) * 40503 % 65521 < ? ORDER BY published",
        (event, since, 65521 * size / max(total, 1)),
    ).fetchall()


def story_view(story: Row, pictures: Pictures) -> StoryView:
    return StoryView(
        id=story["id"],
        domain="news" if story["is_news"] else "social",
        published=iso_time(story["published"]),
        probability=story["probability"],
        title=story["title"],
        text=story["text"],
        url=web_link(story["url"]),
        source=story["source"],
        picture=pictures.address(story["image"]),
        copy=bool(story["is_copy"]),
    )


def witness(story: Row) -> str | int:
    """One source is one witness, however much it posts; a story without one is its own."""
    source: str | int = story["source"] or story["key"]
    return source
