"""Times the web view on a long results topic: python -m benchmarks.web [EVENTS [STORIES]]

Each story has its `story` result, a first assignment and a final one. Sizes follow Zipf's law, so
the largest of 5,000 events holds about a tenth of all stories. A run at a tenth of the size comes
first, and the last column is the ratio of the two. Times are processor time, the client's included.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from wordfreq import top_n_list

from copmht.records import DOMAINS
from copmht.results import (
    Activity,
    Alert,
    Assignment,
    EventChange,
    Place,
    Result,
    State,
    StoryResult,
    iso_time,
)
from stream.log import Log, LogSettings, Message, open_log
from stream.places.gazetteer import all_places
from stream.reading import ResultReader
from stream.web.report import write_report
from stream.web.server import serving
from stream.web.settings import WebSettings
from stream.wire import encode_result

STEPS, STEP, START, WATCH = 240, 3600, 1_700_000_000, "default"


def advances(events: int, stories: int) -> Iterator[list[Result]]:
    rng = np.random.default_rng(0)
    vocabulary = np.array(top_n_list("en", 20_000)[500:])
    topics = rng.choice(vocabulary, (events, 30))
    towns = all_places()[:events]
    odds = 1 / np.arange(1, events + 1)
    sizes = np.zeros((events, 2), int)
    for step in range(STEPS):
        now = iso_time(START + (step + 1) * STEP)
        told: list[Result] = []
        assigned: list[Result] = []
        chosen = rng.choice(events, stories // STEPS, p=odds / odds.sum()).tolist()
        born = {event for event in chosen if not sizes[event].any()}
        for n, event in enumerate(chosen):
            id, domain, town = rng.bytes(8).hex(), DOMAINS[n % 2], towns[event]
            words = topics[event, rng.integers(30, size=12)].tolist()
            told.append(
                StoryResult(
                    WATCH,
                    now,
                    id,
                    domain,
                    iso_time(START + (step + n / len(chosen)) * STEP),
                    text=f"{' '.join(words).capitalize()} in {town.own_name}, says Ann Other",
                    words=tuple(words),
                    url=f"https://example.org/{id}",
                    source=f"source {rng.integers(5000)}",
                    place=None if n % 7 else Place(town.lat + rng.normal(0, 0.1), town.lon),
                )
            )
            assigned += [
                Assignment(WATCH, now, id, domain, f"e{event}", 0.9, f) for f in (False, True)
            ]
            sizes[event, n % 2] += 1
        states = {}
        for event in set(chosen):
            news, social = (Activity(int(size), 1, 0.1, 0.1) for size in sizes[event])
            keywords = topics[event, :8].tolist()
            states[event] = State(
                WATCH, now, f"e{event}", " ".join(keywords), keywords, news, social
            )
        yield [
            *told,
            *(EventChange(WATCH, now, f"e{event}", "born") for event in born),
            *assigned,
            *states.values(),
            *(
                Alert(WATCH, now, f"a{e}", f"e{e}", "new", states[e].title, [], 1, 1, [])
                for e in born
            ),
        ]


def timed(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def serve(log: Log, folder: Path, start: str, paths: list[str]) -> dict[str, float]:
    started = time.process_time()
    with serving(log, WebSettings(port=0), folder) as url, httpx.Client(timeout=60) as client:

        def get(path: str) -> httpx.Response:
            return client.get(f"{url}/api/{path}").raise_for_status()

        get("events")
        figures = {f"{start}: first answer, s": time.process_time() - started}
        while not get("status").json()["caught_up"]:
            time.sleep(0.25)
        figures[f"{start}: caught up, s"] = time.process_time() - started
        for path in paths:
            times = [timed(lambda: get(path)) for _ in range(7)]  # noqa: B023
            figures[f"{path}: first, ms"] = 1000 * times[0]
            figures[f"{path}: median, ms"] = 1000 * statistics.median(times)
    return figures


def measure(events: int, stories: int) -> dict[str, float]:
    with TemporaryDirectory() as name, open_log(LogSettings(data=Path(name))) as log:
        folder = Path(name)
        for results in advances(events, stories):
            log.send([Message("results", WATCH.encode(), encode_result(r)) for r in results])
        paths = [
            "status",
            "events",
            "events?sort=largest",
            "events?q=ing",
            f"events?offset={events - 50}",
            "events/e0",
            "events/e50",
            "events/e0/stories",
            "events/e0/topics",
            "alerts",
        ]
        figures = serve(log, folder, "first start", []) | serve(log, folder, "restart", paths)
        figures["index, MB"] = sum(path.stat().st_size for path in folder.glob("web-*")) / 1e6
        report = folder / "report.html"
        with ResultReader(log) as reader:
            figures["report, s"] = timed(lambda: write_report(reader.drain(), report))
        return figures | {"report, MB": report.stat().st_size / 1e6}


def main(events: int = 5000, stories: int = 1_000_000) -> None:
    small, large = measure(events // 10, stories // 10), measure(events, stories)
    print(f"{'':42}{'a tenth':>10}{'full':>10}{'ratio':>8}")
    for (name, full), tenth in zip(large.items(), small.values(), strict=True):
        print(f"{name:42}{tenth:10.2f}{full:10.2f}{full / tenth:8.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
