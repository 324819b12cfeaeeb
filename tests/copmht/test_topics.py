from random import Random

import pytest

from copmht.topics import topics

RESCUE = ["boats", "rescue", "stranded", "roofs", "crews", "helicopter", "Harwick", "night"]
RELIEF = ["donate", "blankets", "shelter", "fund", "volunteers", "meals", "appeal", "церковь"]


def test_two_themes_become_two_topics_of_seven_words():
    random = Random(0)
    stories = [random.sample(theme, 4) for theme in [RESCUE] * 90 + [RELIEF] * 30]
    rescue, relief = topics(stories, 2)
    assert len(rescue.words) == len(relief.words) == 7
    assert set(rescue.words) < set(RESCUE) and set(relief.words) < set(RELIEF)
    assert (rescue.share, relief.share) == pytest.approx((0.75, 0.25), abs=0.02)
    assert topics(stories, 2) == [rescue, relief]


def test_spellings_of_a_word_count_as_its_commonest():
    assert topics([["HARWICK"], ["Harwick"], ["Harwick"]])[0].words == ["Harwick"]


def test_no_words_give_no_topics():
    assert topics([]) == topics([[], []]) == []
