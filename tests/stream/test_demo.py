import json
import re
import signal
import subprocess
import sys
from collections import Counter

import httpx

from tests.feed_servers import wait_for

COPMHT = [sys.executable, "-m", "stream.cli"]
DEMO = [*COPMHT, "demo", "--duration", "0", "--port", "0", "--metrics-port", "0"]
NAMES = ["Ilvane", "Alvorna", "Tiponi", "Aurelia", "Skarnfell", "Okabe"]


def test_the_demo_finds_its_six_events_and_shows_them_until_it_is_stopped(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with (output := tmp_path / "output").open("w") as file:
        demo = subprocess.Popen(DEMO, cwd=scratch, stdout=file, stderr=file)
    try:
        wait_for(lambda: "Ctrl-C" in output.read_text() or demo.poll() is not None, 240)
        printed = output.read_text()
        assert demo.poll() is None, printed
        with httpx.Client(base_url=re.search(r"Web view: (\S+)", printed)[1]) as web:
            wait_for(lambda: web.get("/api/status").json()["watches"][0]["finished"] == 583)
            cards = web.get("/api/events?state=all").json()["items"]
            found = {name: c for c in cards for name in NAMES if name in " ".join(c["keywords"])}
            assert len(cards) == len({card["id"] for card in found.values()}) == 6
            assert cards[0] == found["Skarnfell"]  # it has just erupted
            for card in cards:
                assert card["news"] and card["social"] and card["place"]
                assert web.get(card["picture"]).headers["Content-Type"] == "image/jpeg"
            periods = web.get(f"/api/events/{found['Ilvane']['id']}").json()["periods"]
            assert periods[0]["place"]["lat"] < 49 < 53 < periods[-1]["place"]["lat"]
            assert "copmht_em_iterations{" in web.get(re.search(r"Metrics: (\S+)", printed)[1]).text
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    finally:
        demo.kill()
        demo.wait()
    assert output.read_text().count("New: ") >= 6
    assert not list(scratch.iterdir())


def test_the_demo_exits_by_itself_when_asked_to(tmp_path):
    command = [*DEMO, "--exit", "--text", "words", "--features", "textual"]
    demo = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    assert demo.returncode == 0, demo.stderr
    assert "events in 583 stories." in demo.stderr


def test_the_sample_can_be_saved_but_overwrites_nothing(tmp_path):
    save = [*COPMHT, "demo", "--save", tmp_path]
    subprocess.run(save, check=True)
    stories = [json.loads(line) for line in (tmp_path / "stories.jsonl").read_text().splitlines()]
    assert len(Counter(story["label"] for story in stories)) == 7  # with the chatter
    assert all((tmp_path / story["image"]).is_file() for story in stories if "image" in story)
    assert "not empty" in subprocess.run(save, capture_output=True, text=True).stderr
