"""What a running process shows of itself: /metrics, /healthz and /readyz."""

import logging
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from stream.errors import StreamError

logger = logging.getLogger(__name__)

DEFAULT_PORT = 9464
Check = Callable[[], str | None]  # what is wrong, or None


class Monitor:
    """Each part of a process adds its metrics to `registry`, and its checks to the two lists."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.alive: list[Check] = []  # a failure means: restart this process
        self.ready: list[Check] = []  # a failure means: it cannot work just now
        self._metrics = make_wsgi_app(self.registry)

    @contextmanager
    def serving(self, host: str = "127.0.0.1", port: int | None = None) -> Iterator[str]:
        """Yields the server's address. Without a port: the default one, or any if it is taken."""
        with _listen(host, port) as server:
            server.set_app(self._respond)
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            url = f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
            logger.info("Metrics: %s/metrics", url)
            try:
                yield url
            finally:
                server.shutdown()

    def _respond(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        checks = {"/healthz": self.alive, "/readyz": self.alive + self.ready}
        path = request["PATH_INFO"]
        if path == "/metrics":
            metrics: Iterable[bytes] = self._metrics(request, start)
            return metrics
        if path not in checks:
            status, text = "404 Not Found", "Try /metrics, /healthz or /readyz"
        elif problems := [problem for check in checks[path] if (problem := check())]:
            status, text = "503 Service Unavailable", "\n".join(problems)
        else:
            status, text = "200 OK", "ok"
        start(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode()]


class _Quiet(WSGIRequestHandler):
    timeout = 30

    def log_message(self, format: str, *args: object) -> None:
        """A line per scrape would drown the log."""


def _listen(host: str, port: int | None) -> ThreadingWSGIServer:
    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    if port is None:
        with suppress(OSError):
            return Server((host, DEFAULT_PORT), _Quiet)
    try:
        return Server((host, port or 0), _Quiet)
    except OSError as error:
        raise StreamError(f"Cannot serve metrics on {host}:{port or 0}: {error}") from error
