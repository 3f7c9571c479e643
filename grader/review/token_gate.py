"""Lets in only a browser on this machine that has been given the token."""

import hashlib
import re
import secrets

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


class TokenGate:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token
        # Browsers share cookies between ports, so two servers need different names.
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
                    cookie = f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("set-cookie", cookie)
            await send(message)

        await (refusal or self._app)(scope, receive, send_guarded)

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
        if not invited and not self._is_token(request.cookies.get(self._cookie, "")):
            advice = "Open the whole address that `grader review` printed, with its token."
            return PlainTextResponse(advice, 401)
        return None
