import numpy as np
import pytest
from msgspec.structs import replace

from copmht.blocks import dense_block
from copmht.evaluation.runs import retrieve
from copmht.evaluation.sample import SEED_CHOICE, Sample, key
from copmht.evaluation.study import Study, Trial
from copmht.records import Story
from copmht.settings import HOUR, Settings

PAPER = Settings.paper(step=HOUR, noise=0.05)


def pairs(social_noise=0.0, count=90):
    """Three events take turns, in pairs. The news is always clear."""
    random, stories, labels = np.random.default_rng(0), [], {}
    for index in range(count):
        for domain, noise in (("news", 0.1), ("social", social_noise)):
            features = {"vector": dense_block(random.normal(np.eye(16)[index % 3], noise))}
            time, name = index * HOUR / 30, str(index)
            stories.append(Story(id=name, time=time, domain=domain, link=name, features=features))
            labels[domain, name] = "abc"[index % 3]
    return Sample(stories, labels)


def test_an_event_starts_from_one_of_its_first_pairs():
    sample = pairs()
    draws = [sample.seeds(draw) for draw in range(8)]
    for label, (news, social) in (item for seeds in draws for item in seeds.items()):
        assert news.link == social.link and sample.labels[key(news)] == label
        assert int(news.id) < 3 * SEED_CHOICE
    assert draws[0] == sample.seeds(0) != draws[1]
    assert [story.domain for story in sample.unlinked().seeds(0)["a"]] == ["news", "social"]


def test_the_visual_view_has_each_image_once_and_no_text():
    words, images = dense_block([1]), [dense_block([n, 1]) for n in range(9)]
    features = [{"words": words}] + [{"words": words, "image": image} for image in images * 2]
    sample = Sample(
        [Story(id=str(i), time=i, domain="news", features=f) for i, f in enumerate(features)], {}
    )
    visual, shuffled = sample.view("visual").stories, sample.view("shuffled").stories
    assert [story.features for story in visual] == [{"image": image} for image in images]
    assert [story.time for story in shuffled] == [story.time for story in visual]
    assert shuffled != visual
    assert all(story.features == {"words": words} for story in sample.view("textual").stories)
    assert sample.views() == ["fused", "textual", "visual"]


def test_clear_events_score_one_and_seeds_are_not_scored():
    sample = pairs()
    outcome = retrieve(sample, PAPER, sample.seeds(0))
    assert outcome.map == {"news": 1, "social": 1}
    assert outcome.confusion["news"].counts == [[29, 0, 0, 0], [0, 29, 0, 0], [0, 0, 29, 0]]


def test_labels_may_look_like_the_trackers_own_ids():
    sample = pairs()
    names = {"a": "a", "b": "e1", "c": "e2"}
    sample = Sample(sample.stories, {story: names[label] for story, label in sample.labels.items()})
    outcome = retrieve(sample, PAPER, sample.seeds(0))
    assert outcome.confusion["news"].counts == [[29, 0, 0, 0], [0, 29, 0, 0], [0, 0, 29, 0]]


def test_labels_that_mean_nothing_score_as_chance():
    sample = pairs()
    mixed = np.random.default_rng(1).permutation(list(sample.labels.values())).tolist()
    sample = Sample(sample.stories, dict(zip(sample.labels, mixed, strict=True)))
    outcome = retrieve(sample, PAPER, sample.seeds(0))
    assert outcome.map["news"] == pytest.approx(outcome.chance["news"], abs=0.1)


def test_an_event_waits_for_its_first_story():
    sample = pairs()
    start = [s for s in sample.stories if sample.labels[key(s)] != "c" or s.time >= 2 * HOUR]
    early = replace(sample.stories[4], id="early", link=None)  # just like c, but labelled a
    stories = sorted([*start, early], key=lambda story: story.time)
    sample = Sample(stories, {**sample.labels, key(early): "a"})
    seeds = {"a": stories[:2], "b": stories[2:4], "c": stories[-2:]}
    counts = retrieve(sample, replace(PAPER, window=1), seeds).confusion["news"].counts
    assert counts[0][2] == 0 and counts[2][2] > 0


@pytest.fixture(scope="module")
def findings():
    return Study(pairs(0.6), PAPER, draws=2).findings()


def test_pairs_help_the_noisy_domain_and_the_gain_goes_with_the_links(findings):
    rows = {(row.links, row.domain): row for row in findings.map}
    assert rows["kept", "social"].gain > 0.15
    assert rows["removed", "social"].gain == 0


def test_the_baseline_gets_its_best_r(findings):
    (row,) = [row for row in findings.map if (row.links, row.domain) == ("kept", "social")]
    for noise in PAPER.noise * 2.0 ** np.arange(-4, 4):
        settings = replace(PAPER, coupling=0.0, noise=noise)
        runs = [Trial("textual", True, settings, draw).run(pairs(0.6)) for draw in range(2)]
        assert np.mean([run.map["social"] for run in runs]) <= row.pmht.mean + 1e-9


def test_the_passes_that_a_study_skips_would_give_the_same():
    sample = pairs(0.6)
    pmht, *same = (
        Trial("textual", linked, replace(PAPER, coupling=coupling), 0).run(sample).map
        for linked, coupling in [(False, 0.0), (False, 1.0), (True, 0.0)]
    )
    assert same == [pmht, pmht]


@pytest.mark.parametrize("settings", [PAPER, Settings(step=HOUR, discover=False)])
@pytest.mark.parametrize(("source", "passes"), [(None, 1), ("ann", 2)])
def test_pmht_runs_with_and_without_links_only_where_they_change_it(settings, source, passes):
    sample, settings, made = pairs(0.6), replace(settings, coupling=0.0), []
    sample = Sample([replace(story, source=source) for story in sample.stories], sample.labels)

    def runner(trials):
        made.extend(trials)
        return [trial.run(sample) for trial in trials]

    for row in Study(sample, settings, draws=1, tune=False, runner=runner).findings().map:
        alone = Trial("textual", row.links == "kept", settings, 0).run(sample)
        assert row.pmht.mean == alone.map[row.domain]
    assert len(made) == passes


def test_the_sweep_of_lambda_runs_from_pmht_to_copmht():
    findings = Study(pairs(0.6), PAPER, draws=2, tune=False).findings(["coupling"])
    (row,) = [row for row in findings.map if (row.links, row.domain) == ("kept", "social")]
    first, *_, last = findings.sweeps["coupling"]
    assert (first.map["social"], last.map["social"]) == (row.pmht, row.copmht)
    assert sum(findings.convergence.advances.values()) == 2 * 3  # draws x steps
