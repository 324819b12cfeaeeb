"""Sending story files: in time order, featurized, with watermarks and a flush."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace
from xxhash import xxh3_128

from copmht.records import DOMAINS, Domain, Follow, Story
from producers.featurizer import Featurizer
from producers.files import SortedStories, read_events
from producers.settings import FeatureSettings
from stream.consumer.clock import WITNESSES
from stream.consumer.settings import Tracking, given_to
from stream.features import SameFeatures
from stream.log import Log, Message
from stream.sending import flush_messages, is_watch, message, messages_of
from stream.wire import Unusable, Watermark, printable

logger = logging.getLogger(__name__)

BATCH = 512  # fixed, as the watermarks between batches are part of the log


def featurizer_for(paths: Sequence[str], features: FeatureSettings) -> Featurizer:
    """TF-IDF is fitted on the files themselves, unless a corpus is named."""
    corpus = features.corpus or tuple(path for path in paths if path != "-")
    return Featurizer(replace(features, corpus=corpus) if features.text == "tfidf" else features)


def given_events(path: Path | None, featurizer: Featurizer) -> tuple[Follow, ...]:
    return tuple(featurizer.follows(read_events(path))) if path else ()


def with_events(tracking: Tracking, path: Path | None, featurizer: Featurizer) -> Tracking:
    return replace(tracking, given=given_events(path, featurizer))


class Replay:
    """With `flush`, the files are all there is: a domain absent from them is not waited for."""

    def __init__(
        self, log: Log, featurizer: Featurizer, given: Sequence[Follow] = (), *, flush: bool = True
    ) -> None:
        self._log, self._given, self._flush = log, given, flush
        self._featurize = SameFeatures(log, featurizer)
        self._image_failures = featurizer.image_failures
        self._recent: dict[str, deque[float]] = {}  # by watch, its last stories' times
        self._domains: dict[str, set[Domain]] = {}

    def send(self, stories: SortedStories, watch: str, *, resume: bool = False) -> Iterator[int]:
        """Yields how many stories are sent so far. Bad lines are rejected in `watch`.

        With `resume`, a run that was cut short on the same stories goes on where it stopped.
        """
        cursor = f"replay/{_digest(stories)}" if resume else None
        sent = int(self._log.load_cursor(cursor) or 0) if cursor else 0
        if sent:
            logger.info("An earlier run sent %s of these stories; going on from there.", sent)
        remaining = iter(stories)
        for story in islice(remaining, sent):
            self._note(story)
        for batch in self._featurized(remaining):
            self._log.send(self._messages(batch))
            sent += len(batch)
            if cursor:
                self._log.save_cursor(cursor, str(sent).encode())
            yield sent
        if self._flush:
            self._log.send(flush_messages(self._recent))
        else:
            self._log.send([m for w in self._recent for m in self._watermarks(w, replay=False)])
        rejections = [
            Unusable(
                printable(bad.reason),
                bad.story and printable(bad.story),
                printable(bad.file),
                bad.line,
            )
            for bad in stories.bad
        ]
        self._log.send([message(watch, DOMAINS[0], unusable) for unusable in rejections])
        if cursor:
            self._log.save_cursor(cursor, None)
        if self._image_failures:
            causes = ", ".join(
                f"{n:,} {cause}" for cause, n in sorted(self._image_failures.items())
            )
            logger.warning("Some images gave no features: %s.", causes)
        yield sent

    def _featurized(self, stories: Iterator[Story]) -> Iterator[list[Story]]:
        """The next batch is featurized while the caller deals with this one."""
        batches = iter(lambda: list(islice(stories, BATCH)), [])
        with ThreadPoolExecutor(1) as worker:
            jobs = (worker.submit(self._featurize, batch) for batch in batches)
            job = next(jobs, None)
            while job:
                current, job = job, next(jobs, None)
                yield current.result()

    def _messages(self, batch: list[Story]) -> list[Message]:
        watches = [watch for watch in dict.fromkeys(s.watch for s in batch) if is_watch(watch)]
        if new := [watch for watch in watches if watch not in self._recent]:
            # Stored before any story, so that no consumer takes a gap in this batch for silence.
            openings = [message(watch, DOMAINS[0], Watermark(replay=True)) for watch in new]
            follows = [follow for watch in new for follow in given_to(watch, self._given)]
            self._log.send(openings + messages_of(follows))
        for story in batch:
            self._note(story)
        watermarks = [m for watch in watches for m in self._watermarks(watch, replay=True)]
        return sorted(messages_of(batch) + watermarks, key=lambda message: message.topic)

    def _note(self, story: Story) -> None:
        if not is_watch(story.watch):
            return
        recent = self._recent.setdefault(story.watch, deque(maxlen=WITNESSES))
        self._domains.setdefault(story.watch, set(DOMAINS if self._flush else ())).add(story.domain)
        if story.time <= time.time():
            recent.append(story.time)

    def _watermarks(self, watch: str, *, replay: bool) -> list[Message]:
        """A few stories back, so that a wrong last date stays unconfirmed."""
        recent = self._recent[watch]
        watermark = Watermark(recent[0] if len(recent) == WITNESSES else None, replay)
        return [message(watch, domain, watermark) for domain in sorted(self._domains[watch])]


def _digest(stories: Iterable[Story]) -> str:
    digest = xxh3_128()
    for story in stories:
        digest.update(msgpack.encode(story))
    return digest.hexdigest()
