"""Writes the demo's sample: a story file and its pictures."""

import random
from collections.abc import Iterator
from importlib.resources import files
from itertools import combinations, product
from pathlib import Path
from typing import Any

import msgspec
import orjson

from copmht.records import Domain
from copmht.results import iso_time
from copmht.settings import HOUR
from stream.demo.scenes import paint

HOURS = 48
PICTURES_PER_PHASE = 6
_HANDLES = ["amber", "brisk", "cedar", "dusty", "ember", "fern", "gull", "hazel", "inky", "juno"]

Fields = dict[str, Any]


class Phase(msgspec.Struct):
    hours: tuple[float, float]
    stories: dict[Domain, int]
    route: tuple[tuple[float, float], tuple[float, float]]
    posts: list[str]
    fading: float = 1.4  # above 1 its stories thin out, below 1 they build up
    headlines: list[str] = []
    details: list[str] = []


class Event(msgspec.Struct):
    label: str
    tags: list[str]
    remarks: list[str]
    phases: list[Phase]


def _read(name: str, kind: Any) -> Any:
    return msgspec.toml.decode(files(__package__).joinpath(name).read_bytes(), type=kind)


def write_sample(folder: Path, end: float) -> Path:
    """The same stories each time, over the `HOURS` before `end`. Returns the story file."""
    rng = random.Random(0)
    chatter = _read("chatter.toml", dict[str, list[str]])
    stories = [
        {"hour": rng.uniform(0, HOURS), "domain": domain, field: text, "label": None}
        for domain, field in (("news", "title"), ("social", "text"))
        for text in chatter[domain]
    ]
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    for event in _read("events.toml", dict[str, list[Event]])["events"]:
        for number, phase in enumerate(event.phases):
            pictures = [
                f"pictures/{event.label}-{number}{n}.jpg" for n in range(PICTURES_PER_PHASE)
            ]
            for picture in pictures:
                paint(event.label, rng).save(folder / picture, quality=88)
            stories += _stories_of(event, phase, pictures, rng)

    stories.sort(key=lambda story: story["hour"])
    for number, story in enumerate(stories):
        is_news = story["domain"] == "news"
        handle = f"{rng.choice(_HANDLES)}_{rng.randrange(100)}"
        story["id"] = f"demo-{number}"
        story["time"] = iso_time(end - (HOURS - story.pop("hour")) * HOUR)
        story["source"] = rng.choice(chatter["outlets"]) if is_news else handle
        story["url"] = f"https://example.org/{story['domain']}/{number}"
    path = folder / "stories.jsonl"
    path.write_bytes(b"".join(orjson.dumps(story) + b"\n" for story in stories))
    return path


def _stories_of(
    event: Event, phase: Phase, pictures: list[str], rng: random.Random
) -> Iterator[Fields]:
    articles = [
        {"title": headline, "text": " ".join(details)}
        for headline, details in product(phase.headlines, combinations(phase.details, 2))
    ]
    posts = [{"text": " ".join(parts)} for parts in product(phase.posts, event.remarks, event.tags)]
    wordings: dict[Domain, list[Fields]] = {"news": articles, "social": posts}
    (start, end), (origin, goal) = phase.hours, phase.route
    for domain, count in phase.stories.items():
        for n, wording in enumerate(rng.sample(wordings[domain], count)):
            progress = ((n + rng.random()) / count) ** phase.fading
            story = {"hour": start + progress * (end - start), "domain": domain, **wording}
            story["label"] = event.label
            if rng.random() < 0.55:
                story["image"] = rng.choice(pictures)
            if domain == "social" and rng.random() < 0.7:
                near = origin if progress < 0.5 else goal
                story["lat"], story["lon"] = (round(rng.gauss(x, 0.06), 4) for x in near)
            yield story
