import socket
from contextlib import closing

import httpx
import pytest
from PIL import Image

from copmht.results import EventChange
from stream.errors import StreamError
from stream.log import LogSettings, Message, open_log
from stream.web.figures import scraper
from stream.web.index import Index
from stream.web.links import Pictures
from stream.web.settings import WebSettings
from tests.feed_servers import Reply, server, wait_for  # noqa: F401
from tests.stream.web.scenario import alert, change, newsroom, publish, site, state, story


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with (
        site(tmp_path_factory.mktemp("log"), newsroom()) as (_, url),
        httpx.Client(base_url=f"{url}/api/") as client,
    ):
        yield client


def ids(api, **params):
    return [(c["watch"], c["id"]) for c in api.get("events", params=params).json()["items"]]


def test_a_small_rising_event_leads_a_large_one_that_slows(api):
    assert ids(api, watch="default") == [("default", "fire"), ("default", "storm")]
    assert ids(api, watch="default", sort="largest")[0] == ("default", "storm")


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"q": "INCENDIO"}, [("default", "fire")]),
        ({"q": "пожар"}, [("default", "fire")]),
        ({"q": "台風"}, [("東京", "storm")]),
        ({"q": "ferries coast"}, [("default", "storm")]),  # an earlier title and the present one
        ({"q": "%"}, []),
        ({"state": "ended"}, [("default", "odd")]),
        ({"watch": "東京"}, [("東京", "storm")]),
    ],
)
def test_search_and_filters(api, params, expected):
    assert ids(api, **params) == expected


@pytest.mark.parametrize(
    ("path", "total"),
    [("events?state=all&limit=3", 4), ("alerts?limit=2", 3), ("events/storm/stories?limit=7", 60)],
)
def test_following_next_gives_every_item_once(api, path, total):
    reply, items = api.get(path), []
    while True:
        page = reply.json()
        items += map(str, page["items"])
        if not page["next"]:
            break
        reply = api.get(reply.url.join(page["next"]))
    assert len(items) == len(set(items)) == page["total"] == total


def test_an_event_has_its_volume_path_keywords_and_topics(api):
    event = api.get("events/storm").json()
    first, last = event["periods"][0], event["periods"][-1]
    assert (sum(event["volume"]["news"]), sum(event["volume"]["social"])) == (20, 40)
    assert [p["place"]["name"] for p in (first, last)] == [
        "Brest, France",
        "Plymouth, United Kingdom",
    ]
    assert "ferries" in first["keywords"] and "ferries" not in last["keywords"]
    assert [word for period in event["periods"] for word in period["new_keywords"]] == ["waves"]
    assert {story["domain"] for story in first["stories"]} == {"news", "social"}
    words = {word for topic in api.get("events/storm/topics").json() for word in topic["words"]}
    assert words == {"Storm", "ferries", "cancelled", "waves"}


def test_without_geotags_the_place_is_the_one_that_stories_name(api):
    assert api.get("events/fire").json()["card"]["place"]["name"] == "Coimbra, Portugal"


def test_a_merged_event_leads_to_its_survivor(api):
    reply = api.get("events/gale/stories?limit=1", follow_redirects=True)
    assert str(reply.url).endswith("/api/events/storm/stories?limit=1")
    alerts = {alert["title"]: alert["event"] for alert in api.get("alerts").json()["items"]}
    assert alerts["Gale warning"] == "storm"


def test_only_web_addresses_are_links(api):
    assert "url" not in api.get("events/odd/stories").json()["items"][0]
    urls = {e["url"] for alert in api.get("alerts").json()["items"] for e in alert["examples"]}
    assert urls == {None, "https://example.org/a"}


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("events?limit=0", 400, "limit"),
        ("events?offset=99999999999999999999", 400, "offset"),
        ("events?sort=best", 400, "sort"),
        ("events?serach=x", 400, "serach"),
        ("events/storm/stories?after=x", 400, "after"),
        ("events/nothing", 404, "nothing"),
        ("events/fire?watch=other", 404, "other"),
    ],
)
def test_a_bad_request_is_told_its_fault(api, path, status, cause):
    reply = api.get(path)
    assert (reply.status_code, cause in reply.json()["error"]) == (status, True)


def test_every_documented_path_answers_and_none_writes(api):
    paths = api.get("openapi.json").json()["paths"]
    assert len(paths) == 7
    for path in paths:
        path = path.removeprefix("/api/").format(id="storm")
        assert (api.get(path).status_code, api.post(path).status_code) == (200, 405)


def test_a_restart_reads_only_what_is_new(tmp_path, monkeypatch):
    with site(tmp_path, newsroom()):
        pass
    added, add = [], Index.add
    monkeypatch.setattr(
        Index, "add", lambda i, new, *rest: add(i, (added.append(r) or r for r in new), *rest)
    )
    with site(tmp_path, alert("fire", 25, "Later")) as (_, url):
        assert httpx.get(f"{url}/api/alerts").json()["total"] == 4
    assert len(added) == 1


def test_a_backlog_that_takes_several_transactions_is_read_once(tmp_path, monkeypatch):
    monkeypatch.setattr("stream.web.follower.TRANSACTION_SECONDS", 0)
    with site(tmp_path, [r for _ in range(5000) for r in alert("e", 1, "Again")]) as (_, url):
        assert httpx.get(f"{url}/api/status").json()["revision"] > 1
        assert httpx.get(f"{url}/api/alerts").json()["total"] == 5000


def test_a_stored_index_is_still_found(tmp_path):
    """Any edit of schema.sql renames it, which loses what the topic no longer holds."""
    with open_log(LogSettings(data=tmp_path)) as log:
        log.save_cursor("web/log-id", b"a log")
    with closing(Index(tmp_path / "web-index-2b7e6a7c.db")) as stored:
        stored.add(alert("e", 1, "Expired from the topic"))
    with site(tmp_path) as (_, url):
        assert httpx.get(f"{url}/api/alerts").json()["total"] == 1


def test_a_log_made_anew_does_not_show_the_old_one(tmp_path):
    with site(tmp_path, alert("old", 1, "Old")):
        pass
    (tmp_path / "copmht.db").unlink()
    with site(tmp_path, alert("a", 1, "New") + alert("b", 1, "New")) as (_, url):
        assert [a["title"] for a in httpx.get(f"{url}/api/alerts").json()["items"]] == ["New"] * 2


def test_foreign_messages_on_the_topic_do_not_stop_the_view(tmp_path):
    with open_log(LogSettings(data=tmp_path)) as log:
        log.send([Message("results", b"default", b"\xff not a result")])
    undated = EventChange("default", "yesterday", "x", "born")
    with site(tmp_path, [*change("a", 1, "born"), undated, *change("b", 1, "born")]) as (log, url):
        publish(log, change("c", 2, "born"))
        wait_for(lambda: httpx.get(f"{url}/api/events").json()["total"] == 3)


def test_a_log_that_fails_is_reported_while_the_pages_stay(tmp_path):
    with site(tmp_path, newsroom()) as (log, url):
        log.close()
        assert "copmht.db" in wait_for(lambda: httpx.get(f"{url}/api/status").json()["problem"])
        assert httpx.get(f"{url}/healthz").status_code == 503
        assert httpx.get(f"{url}/api/events").json()["total"] == 3


def test_health_shows_a_consumers_metrics_and_says_when_they_are_gone(tmp_path, server):  # noqa: F811
    text = b'copmht_em_iterations{watch="a"} 3\ncopmht_em_iterations{watch="b"} 9\n'
    with site(tmp_path, newsroom(), scraper(server.route("/metrics", Reply(text)))) as (_, url):
        health = httpx.get(f"{url}/api/health").json()
        assert health["metrics"] == {"copmht_em_iterations": 9}
        assert health["rejections"][0]["reason"] == "time is missing"
        server.route("/metrics", Reply(status=500))
        assert "do not answer" in httpx.get(f"{url}/api/health").json()["metrics_problem"]


def test_only_pictures_inside_the_named_folder_are_served(tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    for path in (shared / "a b#.png", tmp_path / "private.png"):
        Image.new("RGB", (2000, 1000)).save(path)
    (shared / "notes.jpg").write_text("not a picture")
    (shared / "link.png").symlink_to(tmp_path / "private.png")
    names = ["a b#.png", "../private.png", "link.png", "notes.jpg", "\0", "x" * 5000]
    results = [r for n, name in enumerate(names) for r in story("e", -n, image=f"{shared}/{name}")]

    with site(tmp_path, results + state("e", 1, "E"), image_folders=(shared,)) as (_, url):
        stories = httpx.get(f"{url}/api/events/e/stories").json()["items"]
        assert [bool(s.get("picture")) for s in stories] == [True, False, False, True, False, False]
        assert httpx.get(f"{url}/{stories[0]['picture']}").content.startswith(b"\xff\xd8")
        for name in [
            "0/notes.jpg",
            "0/link.png",
            "0/..%2Fprivate.png",
            f"0/{tmp_path}/private.png",
        ]:
            assert httpx.get(f"{url}/pictures/{name}").status_code == 404
    with site(tmp_path) as (_, url):
        assert httpx.get(f"{url}/api/events/e").json()["card"]["picture"] is None
        assert httpx.get(f"{url}/{stories[0]['picture']}").status_code == 404


def test_pictures_from_the_web_are_asked_for_by_https():
    assert Pictures().address("HTTP://example.org/a.jpg") == "https://example.org/a.jpg"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "example.org"])
def test_binding_beyond_loopback_needs_a_token(host):
    with pytest.raises(ValueError, match="COPMHT_TOKEN"):
        WebSettings(host=host)
    assert "secret" not in repr(WebSettings(host=host, token="secret"))


def test_a_token_guards_all_data(tmp_path):
    with site(tmp_path, newsroom(), token="sesame") as (_, url), httpx.Client(base_url=url) as web:
        for path in ["/", "/api/events", "/api/events/storm", "/pictures/0/a.jpg"]:
            assert web.get(path).status_code == 401
            assert web.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert web.get("/api/events", headers={"Authorization": "Bearer sesame"}).is_success
        assert web.post("/", content=b"x" * 100_000).status_code == 413


def test_without_a_token_only_loopback_names_are_answered(api):
    assert api.get("status", headers={"Host": "example.org"}).status_code == 403
    assert api.get("status", headers={"Host": "localhost:1"}).is_success


def test_a_port_that_is_taken_is_one_clear_line(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(StreamError, match="Cannot serve the web view"),
        site(tmp_path, port=taken.getsockname()[1]),
    ):
        pass
