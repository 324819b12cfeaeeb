"""The topics within one event, by latent Dirichlet allocation. Too slow for the hot path."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

TOP_WORDS = 7
MAX_STORIES = 1000  # a larger event is sampled evenly, which bounds the time
_STORIES_PER_TOPIC = 5
_MAX_VOCABULARY = 2000


class Topic(Struct, frozen=True):
    words: list[str]  # as written, the likeliest first
    share: float  # of the event's words


def topics(stories: Sequence[Sequence[str]], count: int = 4) -> list[Topic]:
    """At most `count` topics, the largest first, from each story's `words`.

    >>> [sorted(topic.words) for topic in topics([["Flood", "river"], ["river", "Flood"]])]
    [['Flood', 'river']]
    """
    sample = [words for words in stories if words]
    if len(sample) > MAX_STORIES:
        sample = [sample[i] for i in np.linspace(0, len(sample) - 1, MAX_STORIES, dtype=int)]
    if not sample:
        return []
    spellings = Counter(word for words in sample for word in words)
    usual = {_key(word): word for word, _ in reversed(spellings.most_common())}
    vectorizer = CountVectorizer(
        analyzer=lambda words: map(_key, words), max_features=_MAX_VOCABULARY
    )
    counts = vectorizer.fit_transform(sample)
    vocabulary = vectorizer.get_feature_names_out()

    count = max(1, min(count, len(sample) // _STORIES_PER_TOPIC))
    model = LatentDirichletAllocation(count, random_state=0).fit(counts)
    explained = model.components_ - model.topic_word_prior_  # topics x words, in occurrences
    found = [
        Topic(
            [
                usual[vocabulary[i]]
                for i in np.argsort(-row, kind="stable")[:TOP_WORDS]
                if row[i] > 0.5
            ],
            round(float(row.sum() / explained.sum()), 3),
        )
        for row in explained
    ]
    return sorted((topic for topic in found if topic.words), key=lambda topic: -topic.share)


def _key(word: str) -> str:
    return word.casefold().lstrip("#")
