"""An event's LDA topics, which cost more than all the rest of its page."""

import threading
from functools import lru_cache

from stream.web.models import Topic

_fitting = threading.Lock()  # one model at a time leaves a core for the tracker


@lru_cache(maxsize=32)
def topics_of(words: tuple[tuple[str, ...], ...]) -> list[Topic]:
    from copmht.topics import topics  # scikit-learn would double the time to start

    with _fitting:
        return [Topic(topic.words, topic.share) for topic in topics(words)]
