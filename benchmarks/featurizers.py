"""Times the featurizers against bare libraries: python -m benchmarks.featurizers FILE...

Text: every story's words and meaning, against the same model in fp32 on onnxruntime, in batches of
32 in arrival order. Images: loading and coding, against OpenCV's decoding and SIFT alone. Both
sides get every core, load their models beforehand, and see each text or image once a round.
"""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import cv2
import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

from copmht.records import Story
from producers.cores import cores
from producers.featurizer import Featurizer
from producers.files import read_stories
from producers.meaning import MAX_TOKENS, MODEL, REVISION, onnx_session
from producers.settings import FeatureSettings
from producers.stories import is_web_url, whole_text
from producers.words import clean
from stream.replay import BATCH

ROUNDS = 3
TEXTS = 768  # a round; each round has new ones, so that word caches do not flatter us
IMAGES = 512

Work = Callable[[Sequence[Story]], object]


def bare_text() -> Work:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
    tokenizer.padding, tokenizer.truncation = Padding(), Truncation(max_length=MAX_TOKENS)
    encode = tokenizer.compile().encode_batch
    weights = hf_hub_download(MODEL, "onnx/model.onnx", revision=REVISION)
    session = onnx_session(weights, cores())

    def embed(stories: Sequence[Story]) -> None:
        for start in range(0, len(stories), 32):
            encodings = encode([clean(whole_text(story)) for story in stories[start : start + 32]])
            ids = np.array([encoding.ids for encoding in encodings], np.int64)
            mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            np.einsum("btd,bt->bd", session.run(None, inputs)[0], mask.astype(np.float32))

    return embed


def bare_images(stories: Sequence[Story]) -> None:
    def describe(story: Story) -> None:
        if (grey := cv2.imread(story.images[0], cv2.IMREAD_GRAYSCALE)) is not None:
            cv2.SIFT.create().detectAndCompute(grey, None)

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(describe, stories))


def ours(settings: FeatureSettings) -> Work:
    featurizer = Featurizer(settings)
    return lambda stories: [
        featurizer(stories[start : start + BATCH]) for start in range(0, len(stories), BATCH)
    ]


def compare(name: str, product: Work, bare: Work, rounds: Sequence[Sequence[Story]]) -> None:
    seconds = np.zeros((2, 2))  # ours and bare, by the wall clock and the CPU's
    for index, stories in enumerate([rounds[0][:1], *rounds]):
        for side, work in enumerate((product, bare)):
            start = np.array([time.perf_counter(), time.process_time()])
            work(stories)
            if index:  # the first story loads the models
                seconds[side] += [time.perf_counter(), time.process_time()] - start
    rates = sum(map(len, rounds)) / seconds[:, 0]
    wall, cpu = seconds[1] / seconds[0]
    print(f"{name:<8}{rates[0]:>10,.0f}{rates[1]:>10,.0f}{wall:>8.2f}{cpu:>14.2f}")


def main(paths: Sequence[str]) -> None:
    stories = [story for story in read_stories(paths) if isinstance(story, Story)]
    texts = iter({clean(whole_text(s)): s for s in stories if whole_text(s)}.values())
    images = {s.images: s for s in stories if len(s.images) == 1 and not is_web_url(s.images[0])}
    print(f"{'':<8}{'ours/s':>10}{'bare/s':>10}{'ratio':>8}{'ratio by CPU':>14}")
    if rounds := [batch for _ in range(ROUNDS) if (batch := list(islice(texts, TEXTS)))]:
        compare("text", ours(FeatureSettings(features="textual")), bare_text(), rounds)
    if pictured := list(images.values())[:IMAGES]:
        compare(
            "images", ours(FeatureSettings(features="visual")), bare_images, [pictured] * ROUNDS
        )


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
