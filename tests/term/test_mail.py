"""Against a real SMTP server on loopback."""

import os
import pty
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from grader.cli.mail import mail
from grader.errors import GraderError
from grader.gradebook import Mark
from grader.interop.mail import server
from grader.reports import student_page
from grader.roster import Student
from grader.sandbox import environment
from tests.gradebook.samples import TA
from tests.interop.in_process import command
from tests.support import run_grader
from tests.term.samples import give, term

PASSWORD = "correct horse"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class Postbox:
    def __init__(self):
        self.messages, self.logins, self.mishaps = [], [], {}

    @property
    def readers(self):
        return [to for to, _ in self.messages]

    def check(self, smtp, session, envelope, mechanism, login):
        self.logins.append(bool(smtp.transport.get_extra_info("ssl_object")))
        return AuthResult(success=login.password == PASSWORD.encode(), handled=False)

    async def handle_RCPT(self, smtp, session, envelope, address, options):
        envelope.rcpt_tos.append(address[: address.index("@")])
        return self._reply(smtp, "RCPT", *envelope.rcpt_tos)

    async def handle_DATA(self, smtp, session, envelope):
        [to] = envelope.rcpt_tos
        if not (reply := self._reply(smtp, "DATA", to)).startswith("5"):
            self.messages.append((to, message_from_bytes(envelope.content, policy=policy.default)))
        return reply

    def _reply(self, smtp, step, to):
        mishaps = self.mishaps.get((step, to))
        mishap = mishaps.pop(0) if mishaps else "250 OK"
        if mishap == "cut":
            smtp.transport.abort()
        return (mishap() and "250 OK") if callable(mishap) else mishap


@pytest.fixture
def start(opened, tmp_path, monkeypatch):
    """Gives a server, and a gradebook in which ann, bob and cy have 7, 8 and 9."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(server.PASSWORD_VARIABLE, PASSWORD)

    def start(**options):
        box = Postbox()
        options |= {"authenticator": box.check, "auth_require_tls": False}
        box.controller = Controller(box, "127.0.0.1", port, server_hostname="test", **options)
        box.controller.start()
        stack.callback(box.controller.stop)
        box.port, sender = port, 'sender = "Équipe ML <ml@example.org>"'
        book = opened(term(f'[mail]\nhost = "127.0.0.1"\nport = {port}\nuser = "ml"\n{sender}'))
        for score, who in enumerate(("ann", "bob", "cy"), 7):
            give(book, "a", score, who=Student(who, email=f"{who}@example.org"))
        return box, book

    with ExitStack() as stack:
        yield start


def run(*args, status=0):
    return command(".", "mail", "a", *args, status=status)


def test_each_gets_their_own_report_once_after_a_preview(start):
    box, book = start()
    said = run()
    assert "bob: bob@example.org" in said and "Total: 7 of 10." in said
    assert "Nothing was sent" in said and box.messages == box.logins == []
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    assert "Sent 3 of 3" in run_grader("mail", "a", cwd=".", stdin=terminal).stdout
    os.close(keyboard), os.close(terminal)
    for who, message in box.messages:
        [report] = message.iter_attachments()
        assert report.get_content() == student_page(book, "a", who)
        assert (message["To"], message["From"]) == (
            f"{who}@example.org",
            "Équipe ML <ml@example.org>",
        )
    give(book, "a", 7)  # a regrade that changes nothing
    assert "3 students already had" in run("--yes")
    book.set_marks("a", "code", {"bob": Mark(10, "Très bien.")}, TA)
    run("--yes", "--again", "cy")
    assert box.readers == ["ann", "bob", "cy", "bob", "cy"]
    assert box.messages[3][1]["Subject"] == "Homework: your updated report"
    assert "Très bien." in box.messages[3][1].get_body().get_content()


def test_a_report_is_sent_again_when_late_days_move_its_penalty(start, opened):
    box, book = start()
    toml = (book.course.root / "course.toml").read_text()
    book = opened(toml.replace("[late]", "[late]\nfree_days = 2"))
    give(book, "a", 10, late=2)
    give(book, "b", 10, late=1)
    for _ in range(2):
        mail("b", yes=True)
    book.excuse("a", "ann", True, TA)
    mail("b", yes=True)
    first, second = (message.get_body().get_content() for _, message in box.messages)
    assert "0 used here, 0 left." in first and "Total: 9 of 10." in first
    assert "1 used here, 1 left." in second and "Total: 10 of 10." in second


def test_who_is_left_out_is_named(start):
    box, book = start()
    give(book, "a", 0, who=Student("di", email="di@example.org"), problem="It is a PDF.")
    give(book, "a", 5, who=Student("ed", email="ed@example.org, spy@example.org"))
    give(book, "a", 5, who=Student("flo", email="CY@example.org"))
    give(book, "a", 5, who="gus@example.org")
    book.enrol("a", Student("hal", email="hal@example.org"), {})
    book.excuse("a", "bob", True, TA)
    said = run("--yes", "--again", "di")
    for words in ("Held back:\n  di, as the work", "theirs:\n  ed", "share an address:\n  cy"):
        assert words in said
    assert "mailed:\n  bob" in said and "--zero-missing:\n  hal" in said
    assert box.readers == ["ann", "gus"]
    run("--yes", "--zero-missing")
    assert box.readers == ["ann", "gus", "hal"]


def test_a_lost_connection_neither_repeats_nor_skips_anyone(start):
    box, _ = start()
    box.mishaps = {
        ("DATA", "ann"): ["cut"],  # it arrived, and the sender cannot know
        ("RCPT", "bob"): ["421 Too many on one connection"],
        ("RCPT", "cy"): ["cut", "cut"],
    }
    said = run("--yes", status=2)
    assert "Sent 1 of 3" in said and "Mail cannot go through 127.0.0.1" in said
    assert box.readers == ["ann", "bob"]
    assert "use --again STUDENT:\n  ann" in run("--yes")
    assert box.readers == ["ann", "bob", "cy"]
    run("--yes", "--again", "ann")
    assert "nothing to send" in run("--yes") and box.readers[3:] == ["ann"]


def test_a_killed_command_repeats_nothing(start):
    box, _ = start()
    box.mishaps["DATA", "bob"] = [lambda: [process.kill(), time.sleep(0.2)]]
    process = subprocess.Popen([sys.executable, "-m", "grader", "mail", "a", "--yes"])
    assert process.wait() == -9
    assert "use --again STUDENT:\n  bob" in run("--yes")
    assert box.readers == ["ann", "bob", "cy"]


def test_a_refusal_stops_nobody_else_and_is_tried_again(start):
    box, _ = start()
    box.mishaps = {("RCPT", "ann"): ["550 No such user"], ("DATA", "bob"): ["552 Too large"]}
    assert "  ann, 550 No such user\n  bob, 552 Too large" in run("--yes", status=2)
    run("--yes")
    assert box.readers == ["cy", "ann", "bob"]


def test_a_grade_that_is_held_after_the_preview_stays_back(start):
    box, book = start()
    box.mishaps["DATA", "ann"] = [lambda: [give(book, "a", 0, 1, "bob", problem="A PDF.")]]
    assert "changed after the preview. Run the command again:\n  bob" in run("--yes", status=2)
    assert box.readers == ["ann", "cy"]


def test_the_password_is_kept_nowhere(start, tmp_path, monkeypatch):
    box, _ = start()
    assert PASSWORD not in str(environment(tmp_path))
    box.mishaps["RCPT", "ann"] = [f"550 Not with {PASSWORD}"]
    done = run_grader("mail", "a", "--yes", "--verbose", cwd=".", status=2)
    assert PASSWORD not in done.stdout + done.stderr
    files = filter(os.path.isfile, tmp_path.rglob("*"))
    assert not any(PASSWORD.encode() in path.read_bytes() for path in files)
    for password, words in [("wr0ng", "did not accept"), ("é", "ASCII"), ("", "needs a password")]:
        monkeypatch.setenv(server.PASSWORD_VARIABLE, password)
        assert words in run("--yes", status=2)
    (tmp_path / "course.toml").write_text("")
    assert "names no mail server" in run(status=2)


@pytest.mark.parametrize("kind", ["tls_context", "ssl_context", None])
def test_off_loopback_nothing_goes_without_verified_tls(start, tmp_path, monkeypatch, kind):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    box, _ = start(**{kind: context} if kind else {})
    monkeypatch.setattr(server, "_LOOPBACK", ())
    if kind == "ssl_context":
        monkeypatch.setattr(server, "_TLS_PORT", box.port)
    with pytest.raises(GraderError, match="certificate verify failed" if kind else "offers no TLS"):
        mail("a", yes=True)
    assert box.messages == box.logins == []
    if kind:
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        mail("a", yes=True)
        assert (box.readers, box.logins) == (["ann", "bob", "cy"], [True])
