"""A class in an LMS, served on loopback. Each system's stand-in puts it in that system's words."""

import json
import threading
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

TOKEN = "f00dfeed0123456789abcdef01234567"
DUE = datetime(2026, 3, 27, 17, tzinfo=UTC)
_ids = count(900_001)


@dataclass(eq=False)
class Pupil:
    id: int
    login: str
    name: str
    group: str = ""
    due: datetime | None = DUE
    time: datetime | None = None
    files: dict = field(default_factory=dict)  # the ids of stored files, by name
    attempt: int = 0
    earlier: list = field(default_factory=list)  # themselves, as of each attempt that is kept
    grade: float | None = None

    email = property(lambda self: f"{self.login}@example.org")


@dataclass
class Request:
    method: str
    path: str
    fields: dict
    headers: dict
    text: str  # all of it


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    """`intercept(request, answer)` may stand between. If it gives None, the connection is cut."""

    def __init__(self, answer=None):
        self.requests, self.intercept, lock = [], None, threading.Lock()
        answer, server = answer or self.answer, self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                request = _read(self)
                with lock:
                    server.requests.append(request)
                    reply = (server.intercept or (lambda r, go: go(r)))(request, answer)
                if reply is None:
                    return
                is_raw = isinstance(reply.body, bytes)
                body = reply.body if is_raw else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in ({"Content-Length": len(body)} | reply.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = serve

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


def _read(handler):
    body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
    address, kind = urlsplit(handler.path), handler.headers.get("Content-Type", "")
    fields = dict(parse_qsl(address.query, keep_blank_values=True))
    if kind.startswith("multipart"):
        message = BytesParser(policy=HTTP).parsebytes(
            f"Content-Type: {kind}\r\n\r\n".encode() + body
        )
        for part in message.iter_parts():
            data, name = part.get_payload(decode=True), part.get_filename()
            key = part.get_param("name", header="content-disposition")
            fields[key] = (name, data) if name else data.decode()
    else:
        fields |= parse_qsl(body.decode(), keep_blank_values=True)
    text = f"{handler.path}\n{handler.headers}\n{body.decode(errors='replace')}"
    return Request(handler.command, address.path, fields, dict(handler.headers), text)


class StandIn(Server):
    keeps_attempts = False

    def __init__(self):
        super().__init__()
        people = [
            ("ann", "Ann Quill"),
            ("bo", "Bo Harrow"),
            ("cy", "Cy Pellam"),
            ("di", "Di Ñúñez"),
        ]
        self.pupils = [Pupil(5001 + n, *person) for n, person in enumerate(people)]
        self.token, self.title, self.maximum, self.blind = TOKEN, "HW", 100, False
        self.stored, self.fetched, self.saves = {}, [], 0

    def pupil(self, user):
        return next(pupil for pupil in self.pupils if pupil.id == int(user))

    def mates(self, pupil):
        return [p for p in self.pupils if p is pupil or (p.group and p.group == pupil.group)]

    def store(self, data):
        self.stored[number := next(_ids)] = data
        return number

    def hand_in(self, pupil, data, hours=-1, name="hw.ipynb"):
        files = {name: self.store(data)}
        for mate in self.mates(pupil):
            mate.earlier += [copy(mate)] if mate.time and self.keeps_attempts else []
            mate.files, mate.time = files, DUE + timedelta(hours=hours, seconds=20)
            mate.attempt += 1

    def grades(self):
        return {pupil.login: pupil.grade for pupil in self.pupils if pupil.grade is not None}
