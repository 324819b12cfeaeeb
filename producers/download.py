"""Downloads from servers that we do not trust: http(s) only, capped in size and in time."""

import asyncio
import ipaddress
import logging
import socket
import ssl
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx

USER_AGENT = "copmht (live event tracker)"
MAX_BYTES = 50 * 2**20  # these two are for an image; feeds set their own
TIMEOUT_SECONDS = 10.0
MAX_REDIRECTS = 5
_NAT64 = ipaddress.ip_network("64:ff9b::/96")

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs URLs, and URLs hold keys


class DownloadError(Exception):
    """Why a download failed. The message never holds the URL, which may hold a key."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes  # empty unless the status is 200


def download(
    url: str,
    *,
    allow_private: bool = False,
    max_bytes: int = MAX_BYTES,
    timeout: float = TIMEOUT_SECONDS,
) -> bytes:
    """The body at `url`, or a DownloadError. Blocks; any number of threads may call it."""
    reply = asyncio.run(
        fetch(url, trusts=lambda _: allow_private, max_bytes=max_bytes, timeout=timeout)
    )
    if reply.status != httpx.codes.OK:
        raise DownloadError(f"HTTP {reply.status}")
    return reply.body


async def fetch(
    url: str,
    *,
    trusts: Callable[[str], bool],
    headers: Mapping[str, str] | None = None,
    max_bytes: int = MAX_BYTES,
    timeout: float = TIMEOUT_SECONDS,
) -> Reply:
    """GET `url`. Only a host that `trusts` accepts may be private, at any redirect.

    `timeout` covers the whole exchange, so a server cannot hold us by sending slowly.
    """
    sent = {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip", **(headers or {})}
    try:
        async with (
            asyncio.timeout(timeout),
            httpx.AsyncClient(verify=tls_context(), timeout=None) as client,
        ):
            request = client.build_request("GET", url, headers=httpx.Headers(sent, "latin-1"))
            # httpx can follow redirects itself, but it reads their bodies with no limit.
            for _ in range(1 + MAX_REDIRECTS):
                await _guard(request, trusts)
                response = await client.send(request, stream=True)
                try:
                    if response.next_request is None:
                        body = await _read(response, max_bytes)
                        return Reply(response.status_code, response.headers, body)
                    request = response.next_request
                finally:
                    await response.aclose()
    except TimeoutError:
        raise DownloadError(f"no complete answer within {timeout:g} s") from None
    except (httpx.InvalidURL, ValueError, OverflowError):
        raise DownloadError("not a valid address") from None
    except (httpx.HTTPError, OSError) as error:
        raise DownloadError(f"the connection failed ({type(error).__name__})") from None
    raise DownloadError(f"more than {MAX_REDIRECTS} redirects")


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, also when IPv6 wraps an IPv4 one."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


@cache
def tls_context() -> ssl.SSLContext:
    """Shared, because loading the certificates costs more than most downloads."""
    return httpx.create_ssl_context()


async def _guard(request: httpx.Request, trusts: Callable[[str], bool]) -> None:
    url = request.url
    if url.scheme not in ("http", "https") or not url.host:
        raise DownloadError("not an http(s) address")
    if (url.port or 0) not in range(2**16):
        raise DownloadError("not a valid address")
    request.extensions = {**request.extensions, "trace": None}
    if trusts(url.host):
        return
    host = url.raw_host.decode()
    for *_, peer in await asyncio.get_running_loop().getaddrinfo(
        host, None, type=socket.SOCK_STREAM
    ):
        _refuse_private(str(peer[0]))

    direct = False

    # The name may resolve differently a moment later, so check the connection too, before
    # anything is sent. A connection to another host is one to the user's own proxy.
    async def check_peer(event: str, info: dict[str, Any]) -> None:
        nonlocal direct
        if event == "connection.connect_tcp.started":
            direct = info["host"] == host
        elif event == "connection.connect_tcp.complete" and direct:
            try:
                _refuse_private(info["return_value"].get_extra_info("server_addr")[0])
            except DownloadError:
                await info["return_value"].aclose()
                raise

    request.extensions["trace"] = check_peer


def _refuse_private(address: str) -> None:
    if not is_public(address):
        raise DownloadError("refused: a private or loopback address")


async def _read(response: httpx.Response, max_bytes: int) -> bytes:
    if response.status_code != httpx.codes.OK:
        return b""
    too_large = DownloadError(f"larger than {max_bytes:,} bytes")
    if int(response.headers.get("Content-Length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > max_bytes:
            raise too_large
    if response.headers.get("Content-Encoding", "").lower() != "gzip":
        return bytes(body)
    try:  # httpx would unpack with no limit
        unpacked = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, max_bytes + 1)
    except zlib.error:
        raise DownloadError("damaged gzip data") from None
    if len(unpacked) > max_bytes:
        raise too_large
    return unpacked
