"""Labelled files as a featurized sample, with features that can be saved and used again."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import msgpack
from msgspec.structs import replace

from copmht.blocks import FeatureSpace
from copmht.evaluation.measures import Label
from copmht.evaluation.sample import Key, key
from copmht.records import Story, StoryError
from copmht.tracker import MAX_FOLLOWED
from producers.errors import InputError
from producers.featurizer import Featurizer
from producers.files import BadLine, Item, find_files, read_items
from producers.stories import Defaults
from stream.replay import BATCH

logger = logging.getLogger(__name__)


@dataclass
class Labelled:
    stories: list[Story]  # in time order
    labels: dict[Key, Label]
    files: dict[str, str]  # the SHA-256 of each
    left_out: int


def read_labelled(paths: Sequence[str], defaults: Defaults) -> Labelled:
    stories: dict[Key, Story] = {}
    labels: dict[Key, Label] = {}
    hashes: dict[str, str] = {}
    items: list[Item | BadLine] = []
    for file in find_files(paths):
        items += read_items(file, defaults)
        with file.path.open("rb") as opened:
            hashes[file.name] = hashlib.file_digest(opened, "sha256").hexdigest()
    watches, left_out = set(), 0
    for item in items:
        if isinstance(item, BadLine):
            if not left_out:
                logger.warning("Left out: %s, line %s: %s", item.file, item.line, item.reason)
            left_out += 1
        elif stories.setdefault(key(item.story), item.story) is item.story:
            watches.add(item.story.watch)
            label = item.fields.get("label", "")
            if (name := "null" if label is None else str(label).strip()) not in ("", "nan"):
                labels[key(item.story)] = None if name == "null" else name
    if len(watches) > 1:
        raise InputError(f"the stories are of {len(watches)} watches; evaluate one at a time")
    if not any(labels.values()):
        raise InputError("no story has a `label` that names its true event")
    # A seed in each domain counts twice among what a tracker follows.
    if len(set(labels.values()) - {None}) > MAX_FOLLOWED // 2:
        raise InputError(f"the labels name more events than the limit of {MAX_FOLLOWED // 2}")
    return Labelled(sorted(stories.values(), key=lambda s: s.time), labels, hashes, left_out)


def featurized(
    stories: list[Story],
    featurizer: Featurizer,
    cache: Path | None,
    progress: Callable[[int], None],
) -> list[Story]:
    path = cache and cache / f"{_features_key(stories, featurizer)}.msgpack"
    if path:
        with suppress(FileNotFoundError, msgspec.DecodeError):  # one cut short is made again
            saved = msgpack.decode(path.read_bytes(), type=list[Story])
            logger.info("Using the features saved in %s", path)
            return saved
        path.parent.mkdir(parents=True, exist_ok=True)
    done: list[Story] = []
    for start in range(0, len(stories), BATCH):
        done += featurizer(stories[start : start + BATCH])
        progress(len(done))
    if path:
        path.write_bytes(msgpack.encode(done))
    return done


def usable(stories: list[Story]) -> list[Story]:
    """A story that a tracker would reject loses its features, so it counts as a miss."""
    space, checked, rejected = FeatureSpace(), [], 0
    for story in stories:
        try:
            space.admit(story)
        except StoryError as error:
            if not rejected:
                logger.warning("Story %r counts as in no event: %s", story.id, error)
            story, rejected = replace(story, features={}), rejected + 1
        checked.append(story)
    if rejected == len(stories):
        raise InputError("no story has the features asked for")
    return checked


def _features_key(stories: list[Story], featurizer: Featurizer) -> str:
    """Changes with the stories, their image files and whatever the featurizer makes of them."""
    pictured = [story for story in stories if story.images]
    probe = featurizer(stories[:8] + pictured[:8])
    featurizer.image_failures.clear()
    images = [Path(image) for story in pictured for image in story.images]
    stamps = []
    for image in images:
        with suppress(OSError, ValueError):
            stamps.append((image.stat().st_size, image.stat().st_mtime))
    parts = (version("copmht"), featurizer.settings, stories, stamps, probe)
    return hashlib.sha256(msgpack.encode(parts)).hexdigest()[:32]
