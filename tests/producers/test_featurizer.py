import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from copmht.blocks import dense_block, stack
from copmht.records import Follow, Story
from producers.errors import InputError
from producers.featurizer import Featurizer
from producers.meaning import FILES, MODEL, REVISION
from producers.settings import FeatureSettings
from producers.tfidf import TfIdf
from tests.feed_servers import Reply, server  # noqa: F401
from tests.pictures import encoded, scene

TEXTS = [
    "A powerful earthquake flattens homes in the mountains",
    "Strong tremor destroys houses in highland villages",
    "The bakery now sells blueberry muffins " * 40,
]


def story(text="", domain="news", **fields):
    return Story(id="1", time=0, domain=domain, text=text, **fields)


def featurizer_with(**settings):
    return Featurizer(FeatureSettings(**settings))


@pytest.fixture(scope="module")
def featurizer():
    return Featurizer()


@pytest.fixture
def photos(tmp_path):
    for seed in range(2):
        scene(seed).save(tmp_path / f"{seed}.jpg")
    return [str(tmp_path / f"{seed}.jpg") for seed in range(2)]


def test_meaning_joins_texts_that_share_no_word(featurizer):
    blocks = [s.features["meaning"] for s in featurizer([story(text) for text in TEXTS])]
    vectors = stack(blocks, blocks[0])
    assert vectors[0] @ vectors[1] > 0.3 > 0.15 > vectors[0] @ vectors[2]


def test_features_do_not_depend_on_the_batch(featurizer, photos):
    stories = [story(text, images=(photos[i % 2],)) for i, text in enumerate(TEXTS)]
    together = featurizer(stories)
    assert (
        together == [Featurizer()([one])[0] for one in stories] == featurizer(stories[::-1])[::-1]
    )
    assert all(not original.features for original in stories)
    assert featurizer([]) == []


def test_a_story_gets_the_blocks_that_it_has_material_for(featurizer, photos):
    stories = [
        story("Flood", images=(photos[0],)),
        story(title="Flood", images=(photos[0] + ".gone",)),
        story(images=(photos[0],)),
        story("Flood", images=(photos[0],), features={"vector": dense_block([1, 2])}),
        story("@someone"),
    ]
    done = featurizer(stories)
    assert [set(s.features) for s in done] == [
        {"words", "meaning", "image"},
        {"words", "meaning"},
        {"image"},
        {"vector"},
        {"words"},
    ]
    assert done[3].words == ("Flood",)


@pytest.mark.parametrize(
    ("settings", "news", "social"),
    [
        ({}, {"words", "image"}, {"words", "image"}),
        ({"features": "textual"}, {"words"}, {"words"}),
        ({"features": "visual", "text": "meaning"}, {"image"}, {"image"}),
        ({"features": "visual", "news_features": "textual"}, {"words"}, {"image"}),
    ],
)
def test_features_can_be_chosen_for_each_domain(photos, settings, news, social):
    stories = [story("Flood", domain, images=(photos[0],)) for domain in ("news", "social")]
    done = featurizer_with(**{"text": "words"} | settings)(stories)
    assert [set(s.features) for s in done] == [news, social]


def test_one_caption_under_two_photos_is_a_copy_only_in_the_news(featurizer, photos):
    def signatures(domain):
        stories = [story(TEXTS[0], domain, images=(photo,)) for photo in [*photos, photos[0]]]
        return {s.signature for s in featurizer(stories)}

    assert (len(signatures("news")), len(signatures("social"))) == (1, 2)


def test_follows_get_their_examples_featurized(featurizer):
    keyword, given = featurizer.follows(
        [Follow(name="a"), Follow(name="b", example=story("Flood"))]
    )
    assert (keyword.example, given.example) == (None, featurizer([story("Flood")])[0])


def test_tfidf_is_equation_26():
    block = TfIdf(["flood river", "flood", "fire", "quake"]).block(
        "The flood, river, River: unseen"
    )
    values = sorted(np.frombuffer(block.values, block.dtype))
    assert values == pytest.approx([1 / 4 * math.log(4 / 2), 2 / 4 * math.log(4 / 1)], rel=1e-3)


def test_tfidf_is_frozen_on_its_corpus(tmp_path):
    def block(corpus, *others):
        path = tmp_path / "corpus.jsonl"
        path.write_text("\n".join(json.dumps({"text": text}) for text in corpus))
        tfidf = featurizer_with(text="tfidf", corpus=(str(path),))
        (only,) = tfidf([story(text) for text in (TEXTS[0], *others)])[0].features.values()
        return only

    assert block(TEXTS) == block(TEXTS[::-1], "earthquake", "earthquake homes")
    assert block(TEXTS).fingerprint != block([*TEXTS, "homes"]).fingerprint
    with pytest.raises(InputError, match="--corpus"):
        featurizer_with(text="tfidf")


def test_the_model_loads_from_a_folder(featurizer, tmp_path):
    with pytest.raises(InputError, match=r"folder needs tokenizer\.json"):
        featurizer_with(model=str(tmp_path))
    (tmp_path / "onnx").mkdir()
    for name in FILES:
        (tmp_path / name).symlink_to(hf_hub_download(MODEL, name, revision=REVISION))
    assert featurizer_with(model=str(tmp_path))([story("Flood")]) == featurizer([story("Flood")])
    (tmp_path / FILES[1]).unlink()
    (tmp_path / FILES[1]).write_text("cut short")
    with pytest.raises(InputError, match="damaged"):
        featurizer_with(model=str(tmp_path))


def test_only_the_first_use_needs_the_hub(featurizer, server, tmp_path):  # noqa: F811
    inherited = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}

    def load(**environment):
        return subprocess.run(
            [sys.executable, "-c", "from producers.meaning import MiniLM; MiniLM()"],
            env=inherited | {"HF_ENDPOINT": server.url, "TMPDIR": str(tmp_path)} | environment,
            capture_output=True,
            text=True,
        )

    featurizer([story("Flood")])
    assert (load().returncode, server.requests) == (0, [])
    assert not list(tmp_path.iterdir())  # where onnxruntime's telemetry would keep its session
    last_line = load(HF_HUB_CACHE=str(tmp_path)).stderr.splitlines()[-1]
    assert "InputError: cannot download" in last_line and "--text words" in last_line


def test_images_from_private_addresses_are_fetched_only_on_request(server):  # noqa: F811
    pictured = [story(images=(server.route("/1.jpg", Reply(encoded(scene(1)))),))]
    careful = featurizer_with()
    assert not careful(pictured)[0].features
    assert (careful.image_failures, server.requests) == ({"unavailable": 1}, [])
    assert "image" in featurizer_with(private_images=True)(pictured * 2)[1].features
    assert len(server.requests) == 1


def test_the_featurizer_can_be_replaced():
    (done,) = featurizer_with(featurizer="examples.own_featurizer:trigrams")([story("Flood")])
    assert (list(done.features), done.words) == (["trigrams"], ("Flood",))
    by_path = f"{sys.modules['examples.own_featurizer'].__file__}:trigrams"
    assert featurizer_with(featurizer=by_path)([story("Flood")]) == [done]
    for wrong in ("gone.py:f", "examples.own_featurizer:gone", "examples.own_featurizer", "a b"):
        with pytest.raises(InputError, match="cannot load the featurizer"):
            featurizer_with(featurizer=wrong)
