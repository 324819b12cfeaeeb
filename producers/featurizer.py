"""Stories in, featurized stories out."""

import os
import pkgutil
import runpy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from copmht.blocks import dense_block
from copmht.records import Block, Follow, Story
from producers import centre
from producers.errors import InputError
from producers.files import read_stories
from producers.settings import FeatureSettings
from producers.stories import Defaults
from producers.words import Words, clean

if TYPE_CHECKING:
    from producers.meaning import MiniLM
    from producers.tfidf import TfIdf

# The user's own featurizer: for each story, its blocks by name.
OwnFeaturizer = Callable[[Sequence[Story]], Sequence[Mapping[str, Block]]]


def whole_text(story: Story) -> str:
    """The title and the text, without the title twice when the text repeats it."""
    if story.text.startswith(story.title):
        return story.text
    return f"{story.title}\n{story.text}".strip()


class Featurizer:
    """Fills in features, words and signature. A story's features depend on it alone.

    A story that brings its own features, such as a `vector`, keeps just those. Models load when
    a story first needs them, except that files which the user names are checked at once.
    """

    def __init__(self, settings: FeatureSettings | None = None) -> None:
        self.settings = settings = settings or FeatureSettings()
        self.image_failures: Counter[str] = Counter()  # by cause
        self._words = Words()
        self._own = _load_own(settings.featurizer) if settings.featurizer else None
        self._tfidf = _fit_tfidf(settings.corpus) if settings.text == "tfidf" else None
        if settings.model:
            self._minilm  # noqa: B018

    def __call__(self, stories: Sequence[Story]) -> list[Story]:
        done, textual, bare = [], [], []
        for story in stories:
            description = self._words.describe(whole_text(story))
            new = replace(
                story,
                features=dict(story.features),
                words=tuple(description.words),
                signature=description.signature,
            )
            done.append(new)
            if story.features:
                continue
            bare.append(new)
            if not self._own and self.settings.of(story.domain) != "visual":
                textual.append(new)
                if self._tfidf:
                    _put(new, "tfidf", self._tfidf.block(whole_text(story)))
                else:
                    _put(new, "words", description.block)
        if self._own:
            for story, blocks in zip(bare, self._own(bare), strict=True):
                story.features.update(blocks)
        elif self.settings.text == "meaning":
            self._add_meaning(textual)
        return done

    def follows(self, follows: Sequence[Follow]) -> list[Follow]:
        """The same changes, with their examples featurized."""
        examples = iter(self([follow.example for follow in follows if follow.example]))
        return [replace(f, example=next(examples)) if f.example else f for f in follows]

    def _add_meaning(self, stories: list[Story]) -> None:
        readable = [(s, text) for s in stories if (text := clean(whole_text(s))).strip()]
        if not readable:
            return
        with ThreadPoolExecutor(_cores()) as pool:
            vectors = self._minilm.embed([text for _, text in readable], pool)
        fingerprint = f"{self._minilm.fingerprint}-{centre.FINGERPRINT}"
        for (story, _), vector in zip(readable, centre.centre(vectors), strict=True):
            _put(story, "meaning", dense_block(vector, fingerprint))

    @cached_property
    def _minilm(self) -> "MiniLM":
        from producers.meaning import MiniLM

        return MiniLM(self.settings.model)


def _put(story: Story, name: str, block: Block | None) -> None:
    if block is not None:
        story.features[name] = block


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _fit_tfidf(corpus: Sequence[str]) -> "TfIdf":
    from producers.tfidf import TfIdf

    stories = read_stories(corpus, Defaults(domain="news", date_order=None))
    return TfIdf(whole_text(story) for story in stories if isinstance(story, Story))


def _load_own(name: str) -> OwnFeaturizer:
    place, _, function = name.rpartition(":")
    try:
        own: OwnFeaturizer = (
            runpy.run_path(place)[function] if place.endswith(".py") else pkgutil.resolve_name(name)
        )
    except (OSError, ImportError, AttributeError, KeyError, ValueError) as error:
        raise InputError(
            f"cannot load the featurizer {name}, given as FILE.py:NAME or MODULE:NAME: {error!r}"
        ) from None
    return own
