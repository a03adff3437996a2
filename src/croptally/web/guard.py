"""Keeping other web pages away from an app that has no accounts.

Any page in the user's browser can send requests to loopback, directly or by pointing its own host
name there. The first kind carries a foreign Origin, and the second a foreign Host.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        cause = _refusal(scope) if scope["type"] == "http" else None
        app = JSONResponse({"detail": cause}, 403) if cause else self._app
        await app(scope, receive, send_guarded)


def _refusal(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not LOOPBACK.fullmatch(host):
        return "croptally answers only at localhost or 127.0.0.1"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return "requests from other origins are refused"
    # A plain GET has no Origin. A link from another page may open the app, and nothing else.
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if foreign and scope["path"] != "/":
        return "requests from other origins are refused"
    return None
