"""The commands `evaluate`, `topics` and `codebook`."""

import hashlib
import json
from random import Random

import pytest
from click.testing import CliRunner

from copmht.evaluation.measures import b_cubed
from copmht.evaluation.membership import last_events
from stream.cli import main
from stream.wire import decode_result
from tests.pictures import scene

EVENTS = {
    "dam $\\x$ \x1b[31m": ["Harwick", "dam", "burst", "flood", "valley", "reservoir"],
    "[bold]ferry": ["Aurelia", "ferry", "sinks", "lifeboats", "passengers", "coastguard"],
}
QUICK = ["--text", "words", "--draws", "1"]


def copmht(*arguments, fails=False, input=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.stderr if fails else result.stdout


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("labelled"), Random(0), []
    for index in range(40):
        label = list(EVENTS)[index // 2 % 2]
        scene(index // 2 % 2).crop((index, 0, 320, 240)).save(folder / f"{index}.jpg")
        rows.append(
            {
                "id": index,
                "time": 1_700_000_000 + 200 * (index // 2),
                "domain": ["news", "social"][index % 2],
                "text": " ".join(random.sample(EVENTS[label], 5)),
                "image": f"{index}.jpg",
                "link": index // 2,
                "label": label,
            }
        )
    rows.append(rows[-1] | {"id": "n", "text": "Muffins", "image": "", "link": "", "label": None})
    rows.append({"time": rows[-1]["time"], "domain": "news", "text": "Nobody labelled this"})
    (folder / "stories.jsonl").write_text("\n".join([*map(json.dumps, rows), "broken"]))
    return folder / "stories.jsonl"


@pytest.fixture(scope="module")
def results(stories):
    return copmht("track", stories, "--text", "words")


def test_evaluate_scores_what_track_gives_and_records_how(stories, results):
    evaluation = json.loads(copmht("evaluate", stories, *QUICK, "--json"))
    digest = hashlib.sha256(stories.read_bytes()).hexdigest()
    counts = {"stories": 42, "labelled": 41, "events": 2, "pairs": 20, "left_out": 1}
    assert evaluation["input"] == {"sha256": {str(stories): digest}, **counts}
    assert set(evaluation["fingerprints"]) == {"words", "image"}
    assert "label information" in evaluation["notes"][0] and evaluation["versions"]["numpy"]

    findings = evaluation["findings"]
    rows = {(r["features"], r["links"], r["domain"]): r["copmht"]["mean"] for r in findings["map"]}
    assert len(rows) == 4 * 2 * 2
    assert rows["textual", "kept", "news"] == 1
    assert rows["visual", "removed", "social"] > 0.9 > rows["shuffled", "removed", "social"]

    found = last_events(decode_result(line.encode()) for line in results.splitlines())
    labelled = [json.loads(line) for line in stories.read_text().splitlines()[:41]]
    events = [found.get(("default", row["domain"], str(row["id"]))) for row in labelled]
    (fused,) = [r for r in findings["b_cubed"] if (r["features"], r["coupling"]) == ("fused", 1)]
    assert fused["scores"]["overall"]["f1"] == b_cubed([r["label"] for r in labelled], events).f1


def test_tables_and_plots_of_the_papers_preset(stories, tmp_path):
    flags = ["--preset", "paper", "--noise", "0.02", "--features", "textual", "--draws", "1"]
    shown = copmht("evaluate", stories, *flags, "--sweep", "--plots", tmp_path / "plots")
    for expected in ("tfidf", "0.02 / 0.02", "Confusion in social", "Sweep: T", "[bold]ferry"):
        assert expected in shown
    assert "\x1b" not in shown and "label information" in shown
    plots = {path.stem for path in (tmp_path / "plots").glob("*.png")}
    assert plots > {"map", "confusion-news", "convergence", "sweep-coupling", "sweep-window"}


def test_saved_features_and_processes_change_nothing(stories, tmp_path, caplog):
    flags = [stories, *QUICK, "--features", "textual", "--json", "--cache", tmp_path]
    first = copmht("evaluate", *flags)
    assert "features saved" not in caplog.text
    assert copmht("evaluate", *flags, "--jobs", 2) == first
    assert "features saved" in caplog.text
    assert "tfidf" in json.loads(copmht("evaluate", *flags, "--text", "tfidf"))["fingerprints"]


def test_evaluate_needs_labels_and_takes_very_few():
    row = {"time": 0, "domain": "news", "text": "Flood"}
    assert "`label`" in copmht("evaluate", "-", input=json.dumps(row), fails=True)
    assert "1 events" in copmht("evaluate", "-", *QUICK, input=json.dumps(row | {"label": "a"}))


def test_a_blank_label_is_no_label():
    labels = ["a", "a", " ", "", float("nan"), None]
    rows = [
        {"time": t, "domain": "news", "vector": [1, t], "label": x} for t, x in enumerate(labels)
    ]
    given = json.loads(copmht("evaluate", "-", "--json", input=json.dumps(rows)))["input"]
    assert (given["labelled"], given["events"]) == (3, 1)


def test_topics_have_each_events_own_words(results):
    events = [json.loads(line) for line in copmht("topics", "-", input=results).splitlines()]
    words = [{word for topic in event["topics"] for word in topic["words"]} for event in events]
    assert sorted(map(sorted, words)) == sorted(map(sorted, EVENTS.values()))
    assert (
        json.loads(copmht("topics", "-", "--event", events[1]["event"], input=results)) == events[1]
    )
    assert "No event 'x'" in copmht("topics", "-", "--event", "x", input=results, fails=True)
    assert "Line 1" in copmht("topics", "-", input='{"text": "a story"}', fails=True)


def test_a_codebook_from_own_photos_is_used(stories, tmp_path):
    book = tmp_path / "book.npz"
    assert "add photos" in copmht("codebook", stories.parent / "1.jpg", "-o", book, fails=True)
    copmht("codebook", stories.parent, "-o", book, "--words", 32)
    flags = ["--features", "visual", "--codebook", book]
    results = map(json.loads, copmht("track", stories, *flags).splitlines())
    assert len({result["event"] for result in results if result.get("final")} - {None}) == 2


def test_a_story_that_the_tracker_would_reject_counts_as_a_miss(caplog):
    vectors = [[1, 0], [1, 0, 0], [1, 0.1], [1, 0.2]]
    rows = [{"time": t, "domain": "news", "vector": v, "label": "a"} for t, v in enumerate(vectors)]
    findings = json.loads(copmht("evaluate", "-", "--json", input=json.dumps(rows)))["findings"]
    assert findings["confusion"]["news"]["counts"] == [[2, 1]]
    assert "3 dimensions" in caplog.text


@pytest.mark.parametrize("text", ["meaning", "tfidf"])
def test_posts_that_say_nothing_are_in_no_event_and_not_rejected(stories, text):
    texts = [f"@user{n} https://a.example/{n}" for n in range(6)]
    rows = [{"time": 1_700_000_000, "domain": "social", "text": text} for text in texts]
    lines = copmht("track", "-", "--text", text, "--corpus", stories, input=json.dumps(rows))
    results = [json.loads(line) for line in lines.splitlines()]
    assert [result["event"] for result in results if result.get("final")] == [None] * 6
