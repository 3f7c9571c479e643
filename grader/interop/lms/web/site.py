"""HTTP to one LMS: it keeps the token to that host, waits when told to, and tries again."""

import time
from typing import Any
from urllib.parse import urlsplit

import requests

from grader.errors import GraderError
from grader.interop.lms.web.service import Refused, Unreachable
from grader.settings import is_loopback, is_safe_for_token

ONLY_READS = {"X-Only-Reads": "1"}  # a header for a POST that is safe to repeat
WAITS = (0.5, 2, 5, 15)  # seconds before each further try
_LONGEST_WAIT = 120
_TIMEOUTS = (15, 300)  # to connect, and of silence


class Site(requests.Session):
    def __init__(self, url: str, bearer: str = "") -> None:
        """Without a `bearer` token for the headers, any request's body may hold a secret."""
        super().__init__()
        self.url, self._bearer = url, bearer
        self.trust_env = not is_loopback(url)  # a proxy could read plain HTTP

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Each step of a redirect comes through here too."""
        url = request.url or ""
        is_own = _origin(url) == _origin(self.url)
        if not is_safe_for_token(url) or (not is_own and request.body and not self._bearer):
            raise self.points_to(url)
        request.headers.pop("Authorization", None)
        if is_own and self._bearer:
            request.headers["Authorization"] = f"Bearer {self._bearer}"
        repeatable = request.method == "GET" or ONLY_READS.items() <= request.headers.items()
        options["timeout"] = _TIMEOUTS
        for wait in (*WAITS, None):
            asked, again = "", repeatable
            try:
                reply = super().send(request, **options)
            except requests.exceptions.SSLError:
                raise GraderError(
                    f"There is no secure connection to {self.url}. If your institution signs its "
                    "own certificates, name their file in REQUESTS_CA_BUNDLE."
                ) from None
            except requests.RequestException:  # its text may hold a signed address
                cause = "could not be reached, or the connection was lost"
            else:
                if _is_throttled(reply):
                    cause, again = "keeps refusing, as it has had too many requests", True
                elif reply.status_code >= 500:
                    cause = f"answered with error {reply.status_code}"
                else:
                    return reply
                asked = reply.headers.get("Retry-After", "")
            if wait is None or not again:
                break
            time.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)
        raise Unreachable(f"{self.url} {cause}. Try again later.")

    def points_to(self, url: str) -> Refused:
        return Refused(
            f"{self.url} points to {urlsplit(url).scheme}://{urlsplit(url).netloc}, and "
            "nothing is sent there. If the site has moved, correct `url` in course.toml."
        )

    def not_an_lms(self, system: str) -> Unreachable:
        return Unreachable(
            f"{self.url} did not answer as {system} does. It may be down for maintenance; "
            "if not, check `kind` and `url` in course.toml."
        )


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _is_throttled(reply: requests.Response) -> bool:
    as_canvas_says = reply.status_code == 403 and b"Rate Limit Exceeded" in reply.content
    return reply.status_code == 429 or as_canvas_says
