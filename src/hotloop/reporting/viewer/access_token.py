"""Turns away every request that lacks the token or names another host.

The token travels in the address, not in a cookie: a browser sends a host's cookies to all of its ports,
and on a login node those belong to other people.
"""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since `ssh -L` may forward from another. Any other name could be a site rebinding its DNS.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.I)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    """The page itself takes `?token=`, and all that it loads lies under `/<token>/`."""

    def refusal(request: HTTPConnection) -> str | None:
        if not _LOOPBACK.fullmatch(request.headers.get("host", "")):
            return "The hotloop viewer answers only at 127.0.0.1 or localhost.\n"
        path: str = request.scope["path"]
        offered = request.query_params.get("token", "") if path == "/" else path[1:].partition("/")[0]
        if not secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
            return "Open the whole address that `hotloop view` printed, token included.\n"
        return None

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        reason = refusal(HTTPConnection(scope))
        await (PlainTextResponse(reason, 403) if reason else app)(scope, receive, send_with_headers)

    return guard
