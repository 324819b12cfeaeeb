"""`track`, `produce`, `consume` and `results`, as a user runs them."""

import json
import os
import signal
import subprocess
import sys

import pytest

from stream.log import LogSettings, open_log
from stream.wire import decode_result
from tests.kafka_broker import free_port
from tests.stream.helpers import (
    Running,
    copmht,
    endings,
    flags_of,
    results_of,
    wait_for,
    write_stories,
)

ORDER = ["story", "event", "assignment", "state", "alert", "rejected"]


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def ended(done):
    return endings(map(decode_result, done.stdout.splitlines()))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Several batches, and a bad line."""
    path = write_stories(tmp_path_factory.mktemp("files") / "stories.jsonl", 1100)
    path.write_text(path.read_text() + '{"id": "undated", "domain": "news", "text": "x"}\n')
    return path


@pytest.fixture(scope="module")
def tracked(file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    return copmht("track", file, cwd=folder, env={"TMPDIR": str(folder)}), folder


def test_track_accounts_for_every_story_and_leaves_nothing_behind(file, tracked):
    done, folder = tracked
    assert ended(done) == {f"s{i}": 1 for i in range(1100)} | {"undated": 1}
    (rejected,) = [record for record in records(done) if record["type"] == "rejected"]
    assert (rejected["file"], rejected["line"]) == (str(file), 1101)
    assert "time" in rejected["reason"]
    assert "steps of 1h" in done.stderr
    assert "in 1,100 stories. 1 rejected" in done.stderr
    assert list(folder.iterdir()) == []


def test_results_come_by_time_and_within_an_advance_by_type(tracked):
    places = [(record["time"], ORDER.index(record["type"])) for record in records(tracked[0])]
    assert places == sorted(places)


def test_an_unsorted_file_on_standard_input_gives_the_same_results(file, tracked):
    backwards = "".join(reversed(file.read_text().splitlines(keepends=True)[:-1]))
    assert records(copmht("track", "-", input=backwards)) == records(tracked[0])[:-1]


def test_produce_then_consume_gives_what_track_gives(file, tracked, either):
    copmht("produce", file, *flags_of(either))
    copmht("consume", "--drain", "--step", "1h", "--metrics-port", 0, *flags_of(either))
    assert copmht("results", *flags_of(either)).stdout == tracked[0].stdout


def test_consume_then_produce_too_and_the_metrics_show_it(file, tracked, either, tmp_path):
    flags = ["--step", "1h", "--idle", "0.2s", "--metrics-port", 0, *flags_of(either)]
    expected = [decode_result(line) for line in tracked[0].stdout.splitlines()]
    with open_log(either) as log, Running(tmp_path, "consume", *flags) as consumer:
        consumer.wait_until_ready()
        copmht("produce", file, *flags_of(either))
        wait_for(lambda: len(results_of(log)) >= len(expected), "the results")
        assert results_of(log) == expected
        samples = [line for line in consumer.get("/metrics").text.splitlines() if line[0] != "#"]
    metrics = {name: float(value) for name, value in (line.rsplit(" ", 1) for line in samples)}
    assert metrics['copmht_stories_total{domain="news",watch="default"}'] == 550
    assert metrics['copmht_rejected_total{watch="default"}'] == 1
    assert metrics['copmht_em_iterations{watch="default"}'] >= 1
    assert metrics["copmht_advance_seconds_count"] >= 18
    for name in ("em_log_likelihood", "em_weight_change", "em_converged", "domain_disagreement"):
        assert f'copmht_{name}{{watch="default"}}' in metrics


def test_a_kept_log_goes_on_with_a_second_file_and_ignores_a_repeat(tmp_path):
    first = write_stories(tmp_path / "1.jsonl", 120)
    second = write_stories(tmp_path / "2.jsonl", 120, start=120)
    data = ["--data", tmp_path / "log"]
    before = copmht("track", first, "--step", "30m", *data)
    after = copmht("track", second, first, *data)
    assert "steps of 30m" in after.stderr
    assert ended(after) == {f"s{i}": 1 for i in range(120, 240)}
    assert copmht("results", *data).stdout == before.stdout + after.stdout


def test_one_file_per_domain_is_merged_when_the_first_is_not_flushed(file, tracked, tmp_path):
    lines = file.read_text().splitlines(keepends=True)[:-1]
    for domain, flush in [("news", "--no-flush"), ("social", "--flush")]:
        own = "".join(line for line in lines if f'"{domain}"' in line)
        copmht("produce", "-", flush, "--data", tmp_path, input=own)
    copmht("consume", "--drain", "--step", "1h", "--metrics-port", 0, "--data", tmp_path)
    done = copmht("results", "--data", tmp_path)
    assert ended(done) == {f"s{i}": 1 for i in range(1100)}
    assert '"late":true' not in done.stdout


def test_given_events_are_in_force_from_the_first_story(tmp_path):
    file = write_stories(tmp_path / "s.jsonl", 90, domain="news", watch="desk")
    example = json.loads(file.read_text().splitlines()[0])["vector"]
    (events := tmp_path / "events.jsonl").write_text(
        json.dumps({"name": "Fire", "vector": example})
    )
    found = records(copmht("track", file, "--events", events, "--no-discover"))
    (born,) = [record for record in found if record["type"] == "event"]
    assert (born["name"], born["watch"], born["time"]) == ("Fire", "desk", found[0]["time"])
    first = next(r for r in found if r["type"] == "assignment" and r["story"] == "s0")
    assert first["event"] == born["event"]


def test_the_table_shows_story_text_as_text(tmp_path):
    file = write_stories(tmp_path / "s.jsonl", 60, title="[red]Fire\x1b[2J at the harbour")
    done = copmht("track", file, "--report", tmp_path / "out.html", env={"COLUMNS": "200"})
    assert "[red]Fire" in done.stderr
    assert "\x1b" not in done.stderr
    assert "Fire" in (tmp_path / "out.html").read_text()


def test_expected_failures_get_one_line_and_a_non_zero_exit(file, tmp_path):
    nobody = ["--kafka", f"127.0.0.1:{free_port()}", "--kafka-timeout", "1s"]
    with open_log(LogSettings(data=tmp_path / "busy")) as log:
        member = log.join()
        for arguments, cause in [
            (["track", tmp_path / "absent.jsonl"], "absent.jsonl"),
            (["consume", *nobody], "Cannot reach Kafka"),
            (["results", "--data", tmp_path / "absent"], "no log"),
            (["consume", "--data", tmp_path / "busy"], "Another consumer"),
        ]:
            done = copmht(*arguments, check=False)
            (line,) = done.stderr.splitlines()
            assert (done.returncode, done.stdout) == (1, "")
            assert cause in line
        member.close()


def test_results_follows_until_it_is_stopped(tmp_path):
    command = [sys.executable, "-m", "stream.cli", "results", "--follow", "--data", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        try:
            done = copmht("track", write_stories(tmp_path / "s.jsonl", 9), "--data", tmp_path)
            assert follower.stdout.read(len(done.stdout)) == done.stdout
            os.kill(follower.pid, signal.SIGTERM)
            assert follower.wait(60) == 0
        finally:
            follower.kill()
