import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copmht import Story, Tracker
from producers.centre import centre
from producers.words import Words, clean

WORDS = Words()


def weights(text):
    block = WORDS.describe(text).block
    columns, values = np.frombuffer(block.columns, "<u4"), np.frombuffer(block.values, "<f2")
    return dict(zip(columns.tolist(), values.tolist(), strict=True))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Kenya", "Kenyan"),
        ("Zürich", "zurich"),
        ("Lisbon's", "LISBON"),
        ("flooding", "floods"),
        ("#PrayForLisbon", "Lisbon"),
        ("#lisbonfire", "Lisbon"),
        ("東京で地震", "東京都"),
    ],
)
def test_spellings_of_a_word_meet(one, other):
    assert weights(one).keys() & weights(other).keys()


def test_a_name_outweighs_an_ordinary_word_and_has_an_odd_column():
    (name,), (ordinary,) = weights("Lisbon"), weights("warehouse")
    both = weights("a warehouse in lisbon")
    assert both[name] > 1.5 * both[ordinary]
    assert (name % 2, ordinary % 2) == (1, 0)


def test_words_are_shown_as_written():
    assert set(WORDS.describe("Ash over Zürich #MountKarra").words) == {
        "Ash",
        "Zürich",
        "MountKarra",
    }


def test_a_retweet_is_a_copy_but_a_short_text_is_not():
    text = "The old dam has burst this morning"
    assert (
        WORDS.describe(f"RT @a: {text} http://a.example").signature
        == WORDS.describe(text).signature
    )
    assert WORDS.describe(f"{text} again").signature != WORDS.describe(text).signature
    assert WORDS.describe("Dam burst").signature is None


def test_camera_tags_go_but_their_namesakes_stay():
    assert clean("Smoke over the bay, Nikon D750 #canon #50mm") == "Smoke over the bay,"
    assert clean("Sony cuts jobs as canon law changes") == "Sony cuts jobs as canon law changes"


@given(st.text(min_size=1).filter(str.strip))
def test_any_text_gives_features_that_the_tracker_takes(text):
    tracker, block = Tracker(), WORDS.describe(text).block
    tracker.add(Story(id="1", time=0, domain="news", features={"words": block}))
    assert tracker.flush()[-1].final
    assert sum(value**2 for value in weights(text).values()) < 1.01


def test_centring_treats_each_vector_alone():
    vectors = np.random.default_rng(0).normal(size=(5, 384)).astype(np.float32)
    assert np.array_equal(centre(vectors)[2], centre(vectors[2:3])[0])
    np.testing.assert_allclose(np.linalg.norm(centre(vectors), axis=1), 1, atol=1e-6)
