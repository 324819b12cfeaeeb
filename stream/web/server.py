"""Serves the page, its API and its pictures."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlencode

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from stream.errors import StreamError
from stream.log import Log
from stream.places import outlines
from stream.web.access import Gate
from stream.web.api import Api
from stream.web.figures import MetricsSource
from stream.web.follower import Follower, open_index
from stream.web.links import PICTURE_ROUTE, Pictures
from stream.web.page import app_page
from stream.web.settings import DEFAULT_PORT, WebSettings

logger = logging.getLogger(__name__)

_KEEP = {"Cache-Control": "private, max-age=3600"}


@contextmanager
def serving(
    log: Log,
    settings: WebSettings,
    index_folder: Path | None = None,
    metrics: MetricsSource | None = None,
    note: str = "",
) -> Iterator[str]:
    """Serves the log's results from threads of its own, and yields the view's address.

    An index that is kept in `index_folder` spares the next start from reading the topic again.
    `note` is shown on every page.
    """
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port))
        # uvicorn sets this only on sockets of its own; without it each answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        folder = index_folder or Path(stack.enter_context(TemporaryDirectory(prefix="copmht-")))
        index = stack.enter_context(closing(open_index(folder, log)))
        follower = Follower(log, index)
        follower.start()
        stack.callback(follower.stop)

        pictures = Pictures(settings.image_folders)
        routes = [
            *_routes(pictures, follower, note),
            *Api(index, follower, pictures, metrics).routes(),
        ]
        app = Starlette(
            routes=routes,
            middleware=[
                Middleware(GZipMiddleware, compresslevel=3),
                Middleware(BaseHTTPMiddleware, dispatch=Gate(settings.token)),
            ],
            exception_handlers={HTTPException: _error},
        )
        server = uvicorn.Server(
            uvicorn.Config(
                app, log_config=None, log_level="error", lifespan="off", timeout_graceful_shutdown=2
            )
        )
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)

        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        logger.info("Web view: %s", url)
        yield url


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, DEFAULT_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        raise StreamError(f"Cannot serve the web view on {host}:{port or 0}: {error}") from error


def _routes(pictures: Pictures, follower: Follower, note: str) -> list[Route]:
    page = "".join(app_page(note))

    def event_page(request: Request) -> Response:
        query = urlencode(request.query_params)
        return RedirectResponse(f"../#/events/{quote(request.path_params['id'], safe='')}?{query}")

    def picture(request: Request) -> Response:
        if jpeg := pictures.thumbnail(**request.path_params):
            return Response(jpeg, media_type="image/jpeg", headers=_KEEP)
        raise HTTPException(404, "There is no such picture.")

    def healthz(_: Request) -> Response:
        if follower.problem:
            raise HTTPException(503, "The results cannot be read.")
        return JSONResponse({"caught_up": follower.caught_up})

    return [
        Route("/", lambda _: HTMLResponse(page)),
        Route("/events/{id}", event_page),
        Route("/outlines.json", lambda _: Response(outlines(), 200, _KEEP, "application/json")),
        Route("/" + PICTURE_ROUTE + "{number:int}/{name:path}", picture),
        Route("/healthz", healthz),
    ]


def _error(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
