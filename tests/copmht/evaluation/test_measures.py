from itertools import permutations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from copmht.evaluation.measures import (
    Confusion,
    average_precision,
    b_cubed,
    chance_precision,
    confusion,
)
from copmht.evaluation.membership import last_events
from copmht.results import Assignment, EventChange

NAMES = st.sampled_from(["a", "b", "c", None])


@settings(derandomize=True)
@given(st.lists(st.tuples(NAMES, NAMES)).map(lambda stories: [("a", "b"), *stories]))
def test_b_cubed_is_its_definition_story_by_story(stories):
    precisions, recalls = [], []
    for index, (label, event) in enumerate(stories):
        if label:
            cluster = [s for i, s in enumerate(stories) if i == index or (event and s[1] == event)]
            right = sum(other == label for other, _ in cluster)
            precisions.append(right / len(cluster))
            recalls.append(right / sum(other == label for other, _ in stories))
    scores = b_cubed(*zip(*stories, strict=True))
    assert (scores.precision, scores.recall) == pytest.approx((fmean(precisions), fmean(recalls)))


def test_b_cubed_needs_a_true_event():
    assert b_cubed([None], ["a"]) is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4))))
def test_average_precision_agrees_with_scikit_learn_also_on_ties(ranking):
    relevant, scores = zip((True, 2), *ranking, strict=True)
    expected = average_precision_score(relevant, scores)
    assert average_precision(relevant, scores) == pytest.approx(expected)


@pytest.mark.parametrize("relevant", [1, 2, 5])
def test_chance_is_the_mean_over_all_orders(relevant):
    truth = [index < relevant for index in range(5)]
    mean = fmean(average_precision(truth, order) for order in permutations(range(5)))
    assert chance_precision(relevant, 5) == pytest.approx(mean)


def test_confusion_has_a_row_for_noise_and_a_column_for_no_event():
    assert confusion(["a", "a", "b", None], ["a", "b", None, "a"]) == Confusion(
        ["a", "b", None], ["a", "b", None], [[1, 1, 0], [0, 0, 1], [1, 0, 0]]
    )


def test_a_story_follows_its_last_assignment_and_every_later_merge():
    results = [
        Assignment("w", "", "1", "news", "e1", 1, True),
        Assignment("other", "", "1", "news", "e1", 1, True),
        Assignment("w", "", "2", "news", "e1", 1, False),
        Assignment("w", "", "2", "news", None, 1, True),
        EventChange("w", "", "e1", "merged", "e2"),
        EventChange("w", "", "e2", "merged", "e3"),
    ]
    assert last_events(results) == {("w", "news", "1"): "e3", ("other", "news", "1"): "e1"}
