import errno
import socket

import pytest

from grader.cli import review
from grader.errors import GraderError
from grader.review import (
    copying,
    decisions,
    edits,
    marking,
    questions,
    rubric,
    server,
    students,
    work,
)
from grader.review.shared import Shared
from grader.review.token_gate import secret_path

ROUTES = [
    (method, route.path)
    for module in (copying, decisions, edits, marking, questions, rubric, students, work)
    for route in module.router.routes
    for method in route.methods
] + [("GET", path) for path in ("/review.js", "/review.css", "/docs", "/nowhere")]


def test_every_route_needs_the_token(stranger):
    for method, path in ROUTES:
        for query in ("", "?token=", "?token=sécret"):
            assert stranger.request(method, path + query).status_code == 401, path
    assert not stranger.cookies


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.org"},
        {"host": "localhost.example.org:8642"},
        {"origin": "http://example.org"},
        {"origin": "http://localhost:8888"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site", "sec-fetch-mode": "no-cors"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(client, headers):
    for method, path in ROUTES:
        assert client.request(method, f"{path}?token=secret", headers=headers).status_code == 403


def test_a_tunnel_on_another_port_and_a_link_to_the_printed_address_work(client):
    tunnel = {"host": "127.0.0.1:9000", "origin": "http://127.0.0.1:9000"}
    assert client.get("/?token=secret", headers=tunnel).status_code == 200
    link = {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}
    reply = client.get("/?token=secret", headers=link)
    assert "HttpOnly; SameSite=Strict" in reply.headers["set-cookie"]
    assert "script-src 'self';" in reply.headers["content-security-policy"]
    assert client.get("/", headers=link).status_code == 403


def test_no_other_server_on_this_machine_is_sent_the_token(client, shared, book):
    elsewhere = client.build_request("GET", "http://localhost:9999/")
    assert "secret" not in elsewhere.headers["cookie"]
    bare = client.get("http://localhost:8642/?token=secret")
    assert bare.status_code == 401 and shared.path not in bare.text
    assert Shared(book).path == shared.path  # so an open tab works after a restart


def test_a_taken_port_is_named_unless_it_was_only_the_default(book, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(GraderError, match=f"Port {port} is in use"):
            server.serve(book.course, port, print)
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server._listen(None) as listener:
            host, other = listener.getsockname()
        assert host == "127.0.0.1" and other != port


def test_a_forbidden_port_is_named(book, monkeypatch):
    def refuse(address):  # root may bind any port, so the system's refusal is played here
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(GraderError, match="Port 80 is not open to you"):
        server.serve(book.course, 80, print)


def test_without_the_extra_it_says_how_to_add_it(monkeypatch):
    monkeypatch.setattr(review, "find_spec", lambda name: None)
    with pytest.raises(GraderError, match=r'pip install "\.\[review\]"'):
        review.review()


def test_the_secret_path_is_kept_from_other_users_and_outlives_a_cut_write(tmp_path):
    cache = tmp_path / ".grader"
    assert secret_path(cache) == secret_path(cache)
    assert cache.stat().st_mode & 0o077 == 0
    (cache / "marking-path").write_text("")
    assert len(secret_path(cache)) > 1
