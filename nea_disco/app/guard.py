"""What every request passes first: its host, its origin, its token, its size and time, and the server's load."""

import asyncio
import ipaddress
import secrets
from contextvars import ContextVar
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nea_disco.feedback.pages import POLICY

BODY_BYTES = 10 * 10**6
UPLOAD_BYTES = 200 * 10**6
SIGN_IN_BYTES = 4000
# The whole body must arrive within this.
BODY_SECONDS = 20
UPLOAD_SECONDS = 600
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
_HEADERS_BY_STATUS = {408: {"connection": "close"}, 503: {"retry-after": "1"}}

has_token = ContextVar("has_token", default=False)


class _Allowance(NamedTuple):
    """What one request's body may take. `is_load` says whether the request counts toward the server's load."""

    most_bytes: int
    seconds: float
    is_load: bool
    is_in_memory: bool

    @property
    def too_large(self) -> str:
        limit = f"{self.most_bytes // 10**6} MB" if self.most_bytes > 10**6 else f"{self.most_bytes:,} bytes"
        return f"The request is larger than the limit of {limit}. Send it in parts."


def _allowance_of(scope: Scope) -> _Allowance:
    """Anyone can try to sign in, so that must take nothing from those who have. An upload waits on the disk."""
    if scope["path"] == SIGN_IN or scope["method"] != "POST":
        return _Allowance(SIGN_IN_BYTES, BODY_SECONDS, is_load=False, is_in_memory=False)
    if scope["path"].endswith("/uploads"):
        return _Allowance(UPLOAD_BYTES, UPLOAD_SECONDS, is_load=True, is_in_memory=False)
    return _Allowance(BODY_BYTES, BODY_SECONDS, is_load=True, is_in_memory=True)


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
        allowance = _allowance_of(scope)
        deadline: float | None = asyncio.get_running_loop().time() + allowance.seconds
        received = 0
        stated = request.headers.get("content-length", "")

        async def capped() -> Message:
            nonlocal received, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                too_slow = f"The request did not arrive within the limit of {allowance.seconds:g} seconds."
                raise HTTPException(408, too_slow) from None
            if not message.get("more_body"):
                deadline = None
            size = len(message.get("body", b""))
            received += size
            self._bytes += size * allowance.is_in_memory
            if received > allowance.most_bytes:
                raise HTTPException(413, allowance.too_large)
            if size and allowance.is_in_memory and self._bytes > MOST_BYTES:
                raise HTTPException(503, _BUSY)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | _HEADERS_BY_STATUS.get(message["status"], {}))
            await send(message)

        refused = self._stranger(request)
        if not refused and stated.isdecimal() and int(stated) > allowance.most_bytes:
            refused = refusal(413, allowance.too_large)
        elif not refused and allowance.is_load and self._requests >= MOST_REQUESTS:
            refused = refusal(503, _BUSY)
        self._requests += allowance.is_load
        try:
            await (refused or self._app)(scope, capped, with_headers)
        except ClientDisconnect:
            pass
        finally:
            self._requests -= allowance.is_load
            self._bytes -= received * allowance.is_in_memory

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
