import asyncio
import gzip
import itertools
import time

import pytest

from producers import download as module
from producers.download import DownloadError, download, fetch, is_public
from tests.feed_servers import Reply


def test_downloads_and_follows_redirects(server):
    server.route("/photo", Reply(gzip.compress(b"pixels"), headers={"Content-Encoding": "gzip"}))
    url = server.route("/moved", Reply(status=302, headers={"Location": "/photo"}))
    assert download(url, allow_private=True) == b"pixels"
    assert server.requests[0].headers["User-Agent"].startswith("copmht")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_by_default(server, host):
    server.route("/photo", Reply(b"pixels"))
    with pytest.raises(DownloadError, match="private or loopback"):
        download(f"http://{host}:{server.server_port}/photo")
    assert server.requests == []


def test_loopback_is_refused_after_a_redirect(server):
    target = f"http://localhost:{server.server_port}/secret"
    url = server.route("/moved", Reply(status=302, headers={"Location": target}))
    with pytest.raises(DownloadError, match="private or loopback"):
        asyncio.run(fetch(url, trusts=lambda host: host == "127.0.0.1"))
    assert [request.path for request in server.requests] == ["/moved"]


def test_an_address_that_counts_as_public_is_fetched(server, monkeypatch):
    monkeypatch.setattr(module, "is_public", lambda address: address == "127.0.0.1")
    assert download(server.route("/photo", Reply(b"pixels"))) == b"pixels"


def test_a_name_that_turns_private_after_its_look_up_is_refused(server, monkeypatch):
    verdicts = iter([True, False])  # of the look-up, then of the connection
    monkeypatch.setattr(module, "is_public", lambda _: next(verdicts))
    with pytest.raises(DownloadError, match="private or loopback"):
        download(server.route("/photo", Reply(b"pixels")))
    assert server.requests == []


@pytest.mark.parametrize(
    "address",
    [
        *("10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"])
def test_addresses_that_are_public(address):
    assert is_public(address)


def test_a_local_file_is_never_read(server, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("secret")
    redirect = server.route("/moved", Reply(status=302, headers={"Location": secret.as_uri()}))
    for url in (secret.as_uri(), str(secret)):
        with pytest.raises(DownloadError, match="not an http"):
            download(url, allow_private=True)
    with pytest.raises(DownloadError):
        download(redirect, allow_private=True)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(itertools.repeat(b"x" * 4096)),
        Reply(headers={"Content-Length": "1000000000"}),
        Reply(gzip.compress(bytes(5_000_000)), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["endless", "announced", "packed"],
)
def test_size_is_capped(server, reply):
    with pytest.raises(DownloadError, match="larger than 50,000 bytes"):
        download(server.route("/big", reply), allow_private=True, max_bytes=50_000)


def test_the_timeout_covers_a_slow_drip(server):
    def drip():
        while not server.closing.is_set():
            time.sleep(0.02)
            yield b"x"

    with pytest.raises(DownloadError, match="no complete answer"):
        download(server.route("/slow", Reply(drip())), allow_private=True, timeout=0.3)


def test_errors_name_the_cause_and_not_the_url(server):
    loop = server.route("/loop", Reply(status=302, headers={"Location": "/loop"}))
    for url, cause in [
        (f"{server.url}/absent?key=secret", "HTTP 404"),
        (loop, "more than 5 redirects"),
        ("http://127.0.0.1:port/", "not a valid address"),
    ]:
        with pytest.raises(DownloadError) as error:
            download(url, allow_private=True)
        assert str(error.value) == cause
