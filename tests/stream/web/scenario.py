"""Invented results, written out so that the tests do not depend on the tracker's choices."""

import contextlib
from itertools import count

import httpx

from copmht.results import (
    Activity,
    Alert,
    Assignment,
    EventChange,
    Example,
    Place,
    Rejected,
    State,
    StoryResult,
    iso_time,
)
from stream.log import LogSettings, Message, open_log
from stream.web.server import serving
from stream.web.settings import WebSettings
from stream.wire import encode_result
from tests.feed_servers import wait_for

START = 1_700_006_400  # a midnight
MARKUP = '</script><b id="injected">bold</b> & "quoted" <!--'
BREST, PLYMOUTH = Place(48.39, -4.49), Place(50.37, -4.14)
_ids = count()


def at(hour):
    return iso_time(START + hour * 3600)


def story(event, hour, text="A story", watch="default", domain="social", copy=None, **fields):
    """Its `story` and its `assignment`."""
    id, time = fields.pop("id", f"s{next(_ids)}"), at(hour // 1 + 1)
    words = tuple(word for word in text.split() if len(word) > 3)
    return [
        StoryResult(watch, time, id, domain, at(hour), text=text, words=words, **fields),
        Assignment(watch, time, id, domain, event, 0.9, False, copy),
    ]


def change(event, hour, kind, watch="default", **fields):
    return [EventChange(watch, at(hour), event, kind, **fields)]


def state(event, hour, title, keywords=(), news=0, social=0, watch="default", **fields):
    counts = [Activity(stories, 1.0, 0.1, 0.1) for stories in (news, social)]
    return [State(watch, at(hour), event, title, list(keywords), *counts, **fields)]


def alert(event, hour, title, watch="default", url="https://example.org/a"):
    examples = [Example("s", "news", title, url)]
    return [Alert(watch, at(hour), f"a{next(_ids)}", event, "new", title, [], 1, 2, examples)]


def newsroom(picture=None):
    """A large storm that slows, a small fire that rises, and some odd ones."""
    results = change("storm", 1, "born") + change("gale", 1, "born") + change("odd", 1, "born")
    for n in range(60):
        text, place = ("Storm ferries cancelled", BREST) if n < 30 else ("Storm waves", PLYMOUTH)
        results += story(
            "gale" if n < 5 else "storm",
            n / 3,
            text,
            domain="news" if n % 3 == 0 else "social",
            place=place,
            image=picture,
            url=f"https://example.org/{n}",
        )
    results += story("odd", 2, MARKUP, url="javascript:void(0)", source=MARKUP, title=MARKUP)
    results += state("odd", 3, MARKUP, [MARKUP]) + alert("odd", 3, MARKUP, url="data:text/html,x")
    results += change("odd", 9, "ended") + alert("gale", 3, "Gale warning")
    results += change("gale", 20, "merged", into="storm")
    results += state("storm", 10, "Ferries cancelled", ["ferries"], 10, 20)
    results += state("storm", 20, "Storm batters the coast", ["Storm", "waves"], 20, 40)
    results += change("fire", 22, "born")
    for n in range(12):
        results += story("fire", 21.5 + n / 5, "Wildfire near Coimbra, Portugal")
    results += state("fire", 24, "Incêndio perto de Coimbra", ["Incêndio", "Пожар"], 0, 12)
    results += alert("fire", 24, "Incêndio perto de Coimbra")
    results += change("storm", 24, "born", "東京") + state("storm", 24, "台風が接近", watch="東京")
    return [*results, Rejected("default", at(24), "time is missing", file="in.jsonl", line=7)]


def publish(log, results):
    log.send([Message("results", r.watch.encode(), encode_result(r)) for r in results])


@contextlib.contextmanager
def site(folder, results=(), metrics=None, **settings):
    """Yields a log with the results, and the address of a view that has read them."""
    with open_log(LogSettings(data=folder)) as log:
        publish(log, results)
        with serving(log, WebSettings(**{"port": 0} | settings), folder, metrics) as url:
            with httpx.Client() as client:
                wait_for(lambda: client.get(f"{url}/healthz").json()["caught_up"])
            yield log, url
