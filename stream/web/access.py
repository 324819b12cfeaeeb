"""Who may read the view: anyone on this machine, or else whoever has the token."""

import hashlib
import hmac
from urllib.parse import parse_qs

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from stream.web.page import sign_in_page
from stream.web.settings import is_loopback

COOKIE = "copmht"
COOKIE_SECONDS = 30 * 86400
MAX_FORM_BYTES = 4096
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # the rest is in the page itself
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, token: str | None) -> None:
        self._pass = token and _pass_for(token)

    async def __call__(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        response = await self._refusal(request) or await proceed(request)
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    async def _refusal(self, request: Request) -> Response | None:
        if not self._pass:
            # Another site could point its own name at 127.0.0.1, and read the view that way.
            if is_loopback(request.url.hostname):
                return None
            return JSONResponse({"error": "Use localhost, or serve with a token."}, 403)
        path = request.scope["path"]
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.method == "POST" and path == "/":
            return await self._sign_in(request)
        if path == "/healthz" or self._opens(request.cookies.get(COOKIE, ""), _pass_for(bearer)):
            return None
        if path.startswith("/events/"):
            return None  # only a redirect to the page, which keeps the event through signing in
        if path == "/":
            return HTMLResponse(sign_in_page(refused=False), 401, {"WWW-Authenticate": "Bearer"})
        advice = "Send the header `Authorization: Bearer TOKEN`."
        return JSONResponse({"error": advice}, 401, {"WWW-Authenticate": "Bearer"})

    def _opens(self, *passes: str) -> bool:
        return any(hmac.compare_digest(p.encode(), str(self._pass).encode()) for p in passes)

    async def _sign_in(self, request: Request) -> Response:
        form = b""
        async for chunk in request.stream():
            if len(form := form + chunk) > MAX_FORM_BYTES:
                return JSONResponse({"error": "That is too long for a token."}, 413)
        offered = _pass_for(parse_qs(form.decode("latin-1")).get("token", [""])[0])
        if not self._opens(offered):
            return HTMLResponse(sign_in_page(refused=True), 401, {"WWW-Authenticate": "Bearer"})
        response = RedirectResponse("./", 303)
        secure = request.url.scheme == "https"
        response.set_cookie(COOKIE, offered, COOKIE_SECONDS, httponly=True, secure=secure)
        return response


def _pass_for(token: str) -> str:
    """What the cookie holds in place of the token itself."""
    return hashlib.sha256(f"copmht web view {token}".encode()).hexdigest()
