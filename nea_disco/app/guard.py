"""What every request passes first: its host, its origin, its token, its size, and the server's load."""

import ipaddress
import secrets
from contextvars import ContextVar
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nea_disco.feedback.pages import POLICY

BODY_BYTES = 10 * 10**6
UPLOAD_BYTES = 200 * 10**6
# Of the requests that bring work, no more are let in at once.
MOST_REQUESTS = 256
MOST_BYTES = 4 * BODY_BYTES
COOKIE = "nea-disco-token"
SIGN_IN = "/sign-in"
_BUSY = "The server is busy. Try again in a moment."
_HEADERS = {
    "content-security-policy": f"{POLICY}; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}

has_token = ContextVar("has_token", default=False)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode(errors="replace"))


def refusal(status: int, cause: str, **headers: str) -> Response:
    return JSONResponse({"detail": cause}, status, {name.replace("_", "-"): value for name, value in headers.items()})


class Guard:
    """Without a `token`, only this computer's own names are served, so that no web site can lend the server its own."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token
        self._requests = 0
        self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        has_token.set(bool(self._token))
        received = 0
        is_upload = scope["path"].endswith("/uploads")
        is_work = scope["method"] == "POST"
        most = UPLOAD_BYTES if is_upload else BODY_BYTES
        stated = request.headers.get("content-length", "")
        too_large = f"The request is larger than the limit of {most // 10**6} MB. Send it in parts."

        async def capped() -> Message:
            """An upload waits on the disk, and any other body in memory."""
            nonlocal received
            message = await receive()
            size = len(message.get("body", b""))
            received = received + size
            self._bytes = self._bytes + size * (not is_upload)
            if received > most:
                raise HTTPException(413, too_large)
            if size and not is_upload and self._bytes > MOST_BYTES:
                raise HTTPException(503, _BUSY)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    _HEADERS | ({"retry-after": "1"} if message["status"] == 503 else {})
                )
            await send(message)

        refused = self._stranger(request)
        if not refused and stated.isdecimal() and int(stated) > most:
            refused = refusal(413, too_large)
        elif not refused and is_work and self._requests >= MOST_REQUESTS:
            refused = refusal(503, _BUSY)
        self._requests += is_work
        try:
            await (refused or self._app)(scope, capped, with_headers)
        except ClientDisconnect:
            pass
        finally:
            self._requests = self._requests - is_work
            self._bytes = self._bytes - received * (not is_upload)

    def _stranger(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "")
        path = request.scope["path"]
        try:
            is_own = "@" not in host and is_loopback(urlsplit(f"//{host}").hostname)
        except ValueError:
            is_own = False
        if not (is_own or self._token):
            return refusal(403, "The Host header is not this computer's. Use 127.0.0.1 or localhost.")
        if self._is_from_another_site(request):
            return refusal(403, "The Origin is another site, whose pages may not use this server.")
        if not self._token or path in ("/health", SIGN_IN):
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if is_token(bearer if scheme.lower() == "bearer" else request.cookies.get(COOKIE, ""), self._token):
            return None
        if "text/html" in request.headers.get("accept", "") and not path.startswith("/v1/"):
            return RedirectResponse(SIGN_IN, 303)
        return refusal(
            401, 'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN".', WWW_Authenticate="Bearer"
        )

    def _is_from_another_site(self, request: HTTPConnection) -> bool:
        """A proxy may change the Host. The browser's word, or the proxy's, then tells whether the page is ours."""
        site = request.headers.get("sec-fetch-site", "none")
        if self._token and site == "same-origin":
            return False
        hosts = [request.headers.get("host"), request.headers.get("x-forwarded-host") if self._token else None]
        own = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts if host]
        is_posted_from_elsewhere = site not in ("none", "same-origin") and request.scope["method"] != "GET"
        return request.headers.get("origin") not in (None, *own) or is_posted_from_elsewhere
