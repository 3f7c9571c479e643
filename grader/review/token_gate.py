"""Lets in only a browser on this machine that has been given the token.

Browsers send a cookie to every port of a host, so anyone else's server on this machine could
collect it. All pages therefore lie under a secret path, and the cookie goes only to that.
"""

import hashlib
import re
import secrets
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may use another at its near end.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-src 'self'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def secret_path(cache: Path) -> str:
    """Kept for the course, so that open tabs and bookmarks work again after a restart."""
    file = cache / "marking-path"
    if not (file.exists() and file.stat().st_size):
        cache.mkdir(exist_ok=True, mode=0o700)
        file.write_text(secrets.token_hex(8))
    return f"/{file.read_text()}"


class TokenGate:
    def __init__(self, app: ASGIApp, token: str, path: str) -> None:
        self._app, self._token, self._path = app, token, path
        # Two servers for one course share the path, so their cookies need different names.
        self._cookie = f"grader-{hashlib.sha256(token.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        invited = self._is_token(request.query_params.get("token", ""))
        refusal = self._refusal(request, invited)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if invited and not refusal:
                    cookie = f"{self._cookie}={self._token}; Path={self._path}/"
                    headers.append("set-cookie", f"{cookie}; HttpOnly; SameSite=Strict")
            await send(message)

        await (refusal or self._app)({**scope, "root_path": self._path}, receive, send_guarded)

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self._token.encode())

    def _refusal(self, request: HTTPConnection, invited: bool) -> Response | None:
        headers = request.headers
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return PlainTextResponse("Open this page at localhost, or through an SSH tunnel.", 403)
        # The printed address may be a link in another page; nothing else may come from one.
        followed_link = invited and headers.get("sec-fetch-mode") == "navigate"
        from_here = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        own_origin = f"http://{host}"
        if headers.get("origin", own_origin) != own_origin or not (from_here or followed_link):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        has_token = invited or self._is_token(request.cookies.get(self._cookie, ""))
        if not (has_token and request.url.path.startswith(f"{self._path}/")):
            advice = (
                "Open the whole address that `grader review` printed, with its token. "
                "It changes at each start. Once it is open in a new tab, your old tabs work again."
            )
            return PlainTextResponse(advice, 401)
        return None
