"""Stories in, featurized stories out."""

import pkgutil
import runpy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from copmht.blocks import dense_block
from copmht.records import Block, Follow, Story
from producers import centre
from producers.errors import InputError
from producers.files import read_texts
from producers.settings import FeatureSettings
from producers.stories import whole_text
from producers.words import Words, clean

if TYPE_CHECKING:
    from producers.images.batch import Images
    from producers.meaning import MiniLM
    from producers.tfidf import TfIdf

# The user's own featurizer: for each story, its blocks by name.
OwnFeaturizer = Callable[[Sequence[Story]], Sequence[Mapping[str, Block]]]

MAX_DESCRIBED = 20_000  # characters; by then any article has said what it is about


class Featurizer:
    """Fills in features, words and signature. A story's features depend on it alone.

    A story that brings its own features, such as a `vector`, keeps just those. Models load when
    a story first needs them, except that files which the user names are checked at once.
    """

    def __init__(self, settings: FeatureSettings | None = None) -> None:
        self.settings = settings = settings or FeatureSettings()
        self.image_failures: Counter[str] = Counter()  # by cause: unavailable, broken or huge
        self._words = Words()
        self._own = _load_own(settings.featurizer) if settings.featurizer else None
        self._tfidf = self._fit_tfidf() if settings.text == "tfidf" else None
        if settings.model:
            _ = self._minilm
        if settings.codebook:
            _ = self._images

    def __call__(self, stories: Sequence[Story]) -> list[Story]:
        described = [self._describe(story) for story in stories]
        bare = [new for new, old in zip(described, stories, strict=True) if not old.features]
        if self._own:
            for story, blocks in zip(bare, self._own(bare) if bare else [], strict=True):
                story.features = dict(blocks)
        else:
            self._add_text([s for s in bare if self.settings.of(s.domain) != "visual"])
            self._add_images([s for s in bare if self.settings.of(s.domain) != "textual"])
        for story in described:
            _sign_images(story)
        return described

    def follows(self, follows: Sequence[Follow]) -> list[Follow]:
        """The same changes, with their examples featurized."""
        examples = iter(self([follow.example for follow in follows if follow.example]))
        return [replace(f, example=next(examples)) if f.example else f for f in follows]

    def _describe(self, story: Story) -> Story:
        """A copy with words and signature, and with the "words" block if that is wanted."""
        block, words, signature = self._words.describe(_read(story))
        features = dict(story.features)
        wanted = not (features or self._tfidf or self.settings.of(story.domain) == "visual")
        if wanted and block:
            features["words"] = block
        return replace(story, features=features, words=words, signature=signature)

    def _add_text(self, stories: list[Story]) -> None:
        if self._tfidf:
            _put(stories, "tfidf", [self._tfidf.block(_read(story)) for story in stories])
        elif self.settings.text == "meaning":
            readable = [(story, text) for story in stories if (text := clean(_read(story)))]
            if readable:
                vectors = centre.centre(self._minilm.embed([text for _, text in readable]))
                # The words' fingerprint stands for `clean`.
                sources = (self._minilm.fingerprint, centre.FINGERPRINT, self._words.fingerprint)
                fingerprint = f"meaning-{xxh3_64_hexdigest(repr(sources).encode())}"
                blocks = [dense_block(vector, fingerprint) for vector in vectors]
                _put([story for story, _ in readable], "meaning", blocks)

    def _add_images(self, stories: list[Story]) -> None:
        if pictured := [story for story in stories if story.images]:
            _put(pictured, "image", self._images.blocks([story.images for story in pictured]))

    @cached_property
    def _minilm(self) -> "MiniLM":
        from producers.meaning import MiniLM

        return MiniLM(self.settings.model)

    @cached_property
    def _images(self) -> "Images":
        from producers.images.batch import Images
        from producers.images.codebook import BUNDLED, Codebook

        codebook = Codebook.load(Path(self.settings.codebook or BUNDLED))
        return Images(codebook, self.image_failures, allow_private=self.settings.private_images)

    def _fit_tfidf(self) -> "TfIdf":
        from producers.tfidf import TfIdf

        return TfIdf(read_texts(self.settings.corpus), self._words.fingerprint)


def _read(story: Story) -> str:
    return whole_text(story)[:MAX_DESCRIBED]


def _put(stories: Sequence[Story], name: str, blocks: Sequence[Block | None]) -> None:
    for story, block in zip(stories, blocks, strict=True):
        if block:
            story.features[name] = block


def _sign_images(story: Story) -> None:
    """One caption under two photos is no copy, though one wire text with two photos is."""
    if story.signature and story.images and story.domain == "social":
        block = story.features.get("image")
        pictures = block.values if block else repr(story.images).encode()
        story.signature = xxh3_64_hexdigest(story.signature.encode() + pictures)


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
    if not callable(own):
        raise InputError(f"cannot load the featurizer {name}: it is not a function")
    return own
