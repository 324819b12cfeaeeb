"""Replace the featurizer, here by character trigrams, which need no model and forgive spelling.

python examples/own_featurizer.py
copmht track stories.jsonl --featurizer examples/own_featurizer.py:trigrams
"""

from collections.abc import Sequence

from sklearn.feature_extraction.text import HashingVectorizer

from copmht import Settings, Tracker
from copmht.blocks import sparse_block
from copmht.records import Block, Story
from copmht.results import Assignment

WIDTH = 2**14
# Change it whenever the features change: a tracker refuses to mix fingerprints.
FINGERPRINT = f"trigrams-{WIDTH}"


def trigrams(stories: Sequence[Story]) -> list[dict[str, Block]]:
    """For each story, its blocks by name. A story that gets none is rejected."""
    vectorizer = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=WIDTH)
    rows = vectorizer.transform([f"{story.title} {story.text}" for story in stories])
    return [
        {"trigrams": sparse_block(row.indices, row.data, WIDTH, FINGERPRINT)} if row.nnz else {}
        for row in rows
    ]


if __name__ == "__main__":
    texts = [
        "Harwick dam bursts, valley flooded",
        "Valley flooding after Harwik dam burst",
        "Burst Harwick dam floods the valley",
        "Harwick valley flooded as dam bursts",
        "Quiz: pick your jazz name",
    ]
    stories = [
        Story(id=str(index), time=60.0 * index, domain="news", text=text)
        for index, text in enumerate(texts)
    ]
    tracker = Tracker(Settings(step=3600))
    for story, blocks in zip(stories, trigrams(stories), strict=True):
        story.features = blocks
        tracker.add(story)
    for result in tracker.flush():
        if isinstance(result, Assignment) and result.final:
            print(result.event, texts[int(result.story)])
