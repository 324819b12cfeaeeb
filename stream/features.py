"""Keeping the producers of a watch to one set of features."""

from collections.abc import Iterable, Sequence

import msgspec
from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from copmht.records import Story
from producers.featurizer import Featurizer
from stream.errors import StreamError
from stream.log import Log
from stream.sending import is_watch

OWN_VECTOR = "vector"  # the block of a story that brings its own features


class SameFeatures:
    """A featurizer that stops before it sends a watch other features than the watch has had.

    The consumer would reject such stories one by one. Stopping the producer loses none.
    """

    def __init__(self, log: Log, featurizer: Featurizer) -> None:
        self._log, self._featurizer = log, featurizer
        self._known: dict[str, dict[str, str]] = {}

    def __call__(self, stories: Sequence[Story]) -> list[Story]:
        featurized = self._featurizer(stories)
        kinds = {
            (story.watch, story.domain, name, block.fingerprint)
            for story in featurized
            for name, block in story.features.items()
            if name != OWN_VECTOR
        }
        settings = self._featurizer.settings
        for watch, domain, name, fingerprint in sorted(kinds):
            used = {
                f"--{domain}-features": settings.of(domain),
                f"{domain} --text": "own featurizer" if settings.featurizer else settings.text,
                f"the fingerprint of {name}": fingerprint,
            }
            if is_watch(watch):
                self._agree(watch, used)
        return featurized

    def _agree(self, watch: str, used: dict[str, str]) -> None:
        if watch not in self._known:
            saved = self._log.load_cursor(_cursor(watch)) or b"{}"
            self._known[watch] = msgspec.json.decode(saved, type=dict[str, str])
        known = self._known[watch]
        for what, value in used.items():
            if known.get(what, value) != value:
                raise StreamError(
                    f"Watch {watch!r} has other features: {what} was {known[what]}, and is now"
                    f" {value}. Use the earlier settings, change them with `copmht migrate`, or"
                    " choose another --watch, --data or --prefix."
                )
        if not used.keys() <= known.keys():
            known |= used
            self._log.save_cursor(_cursor(watch), msgspec.json.encode(known))


def forget_features(log: Log, watch: str) -> None:
    log.save_cursor(_cursor(watch), None)


def _cursor(watch: str) -> str:
    return f"features/{watch}"


class ImageFailures(Collector):
    def __init__(self, featurizer: Featurizer, registry: CollectorRegistry) -> None:
        self._failures = featurizer.image_failures
        registry.register(self)

    def collect(self) -> Iterable[CounterMetricFamily]:
        family = CounterMetricFamily(
            "copmht_image_failures", "Images that gave no features", labels=["cause"]
        )
        for cause in ("unavailable", "broken", "huge"):
            family.add_metric([cause], self._failures[cause])
        yield family
