"""Stand-ins on loopback for feeds, Flickr and webhooks. All their content is invented."""

import json
import threading
import time
from collections import namedtuple
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

import pytest

from copmht.results import iso_time

Request = namedtuple("Request", "path params headers body time")
Reply = namedtuple("Reply", "body status headers", defaults=(b"", 200, {}))


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Server(ThreadingHTTPServer):
    """`routes` maps a path to a Reply, or to a function from a Request to one.

    A reply's body may be a generator of chunks.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes, self.requests, self.closing = {}, [], threading.Event()

    def route(self, path, reply):
        self.routes[path] = reply
        return self.url + path

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    def stall(self, _):
        self.closing.wait(120)
        return Reply(status=504)

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(url.path, dict(parse_qsl(url.query)), self.headers, body, time.time())
        self.server.requests.append(request)
        reply = self.server.routes.get(url.path, Reply(status=404))
        reply = reply(request) if callable(reply) else reply
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [reply.body] if isinstance(reply.body, bytes) else reply.body:
            self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def item(name, title=None, date=None, link=None, extra="", site="outlet.example"):
    """An RSS item. `date` is Unix seconds, or text to be written as it is."""
    date = formatdate(date) if isinstance(date, int | float) else date
    return (
        f"<item><title>{escape(title or name)}</title>"
        f"<link>{escape(link or f'https://{site}/{name}')}</link>"
        + (f"<pubDate>{date}</pubDate>" if date else "")
        + f"{extra}</item>"
    )


def rss(items, head="<title>An outlet</title>"):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>'
        '<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/">'
        f"<channel>{head}{''.join(items)}</channel></rss>"
    ).encode()


class Outlet:
    """A feed that honours If-None-Match. `failures` are the replies that come first."""

    def __init__(self, *items, failures=()):
        self.items, self.failures, self.unchanged = list(items), list(failures), 0

    def __call__(self, request):
        if self.failures:
            return self.failures.pop(0)
        body = rss(self.items)
        tag = f'"{hash(body)}"'
        if request.headers["If-None-Match"] == tag:
            self.unchanged += 1
            return Reply(status=304)
        return Reply(body, headers={"ETag": tag, "Content-Type": "application/rss+xml"})


Photo = namedtuple("Photo", "id time owner title tags description", defaults=("", (), ""))


class Flickr:
    """The public feed, and the search API with its cap of 4,000 results."""

    def __init__(self, server, key="good-key"):
        self.photos, self.key, self.base = [], key, server.url
        self.feed_url = server.route("/flickr/feed", self._feed)
        self.api_url = server.route("/flickr/rest", self._search)

    def _feed(self, request):
        tags = set(request.params["tags"].split(","))
        found = sorted((p for p in self.photos if tags <= set(p.tags)), key=lambda p: -p.time)
        return Reply(flickr_atom(found[:20], self.base))

    def _search(self, request):
        params = request.params
        if params["api_key"] != self.key:
            return Reply(b'{"stat":"fail","code":100,"message":"Invalid API Key"}')
        found = [
            photo
            for photo in self.photos
            if int(photo.time) >= int(params["min_upload_date"])
            and set(params["text"].lower().split()) <= {*photo.title.lower().split(), *photo.tags}
        ]
        found.sort(key=lambda photo: photo.time, reverse=params["sort"] == "date-posted-desc")
        size = int(params["per_page"])
        first = min((int(params.get("page", 1)) - 1) * size, 4000 - size)
        page = [
            {
                "id": str(photo.id),
                "owner": f"{photo.owner}@N00",
                "ownername": photo.owner,
                "title": photo.title,
                "tags": " ".join(photo.tags),
                "dateupload": str(int(photo.time)),
            }
            for photo in found[first : first + size]
        ]
        photos = {"pages": -(-len(found) // size), "photo": page}
        return Reply(json.dumps({"photos": photos, "stat": "ok"}).encode())


def flickr_atom(photos, base="https://flickr.example"):
    def entry(photo):
        content = (
            f'<p><a href="{base}">{photo.owner}</a> hat ein Foto gepostet:</p>'
            f'<p><img src="{base}/{photo.id}_m.jpg"/></p><p>{photo.description}</p>'
        )
        tags = "".join(f'<category term="{tag}"/>' for tag in photo.tags)
        return f"""<entry><title>{escape(photo.title)}</title>
        <link rel="alternate" type="text/html" href="{base}/photos/{photo.owner}/{photo.id}/"/>
        <id>tag:flickr.com,2005:/photo/{photo.id}</id>
        <published>{iso_time(photo.time)}</published>
        <content type="html">{escape(content)}</content>
        <author><name>{photo.owner}</name></author>
        <link rel="enclosure" type="image/jpeg" href="{base}/{photo.id}_b.jpg"/>{tags}</entry>"""

    head = '<feed xmlns="http://www.w3.org/2005/Atom"><generator>Flickr</generator>'
    return f"{head}{''.join(map(entry, photos))}</feed>".encode()


class Inbox:
    """A webhook's receiving end. While `status` is an error it takes nothing."""

    def __init__(self, server, path="/hook"):
        self.messages, self.status, self.refused = [], 200, 0
        self.url = server.route(path, self._receive)

    def _receive(self, request):
        status = self.status
        if status == 200:
            self.messages.append(json.loads(request.body))
        else:
            self.refused += 1
        return Reply(status=status)

    def of(self, **fields):
        return [message for message in self.messages if fields.items() <= message.items()]
