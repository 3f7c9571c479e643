"""Runs the real `grader review`, and uses its page as a TA does."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import expect

from grader.review.app import guarded_app
from grader.review.server import _listen
from grader.review.shared import Shared

expect.set_options(timeout=30_000)


@contextmanager
def serving(root, stop=signal.SIGINT):
    """Gives the printed address. On leaving, the server has ended well."""
    command = [sys.executable, "-m", "grader", "review", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=root, **pipes) as server:
        try:
            line = server.stdout.readline()
            address = re.search(r"http://\S+", line)
            assert address, line + server.stdout.read()
            yield address[0]
            server.send_signal(stop)
            said = server.communicate(timeout=60)[0]
            assert server.returncode == 0 and "Traceback" not in said, said
        finally:
            server.kill()


@contextmanager
def serving_without_reports(book):
    """The same app from a thread. Rewriting the reports would take most of a test's time."""
    app = guarded_app(shared := Shared(book), "secret")
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
    with _listen(0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}{shared.path}/?token=secret"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def ta(browser, address, name):
    with browser.new_context() as context:
        page = context.new_page()
        # Keeps interception on. A request can slip past a test's route while that is switched on.
        page.route("**/never", lambda route: route.abort())
        troubles = []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda r: r.url.startswith(address[:17]) or troubles.append(r.url))
        page.on("response", lambda r: r.status < 500 or troubles.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        page.wait_for_url(lambda url: "token" not in url)
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        page.wait_for_selector("#progress, #assignments")
        page.wait_for_load_state()
        yield page
        assert not troubles


def keys(page, *presses):
    """Types without waiting for the page between keys, as a fast TA does."""
    for press in presses:
        named = press.startswith(("Arrow", "Escape", "Tab", "Shift+", "Backspace"))
        (page.keyboard.press if named else page.keyboard.type)(press)
    page.wait_for_selector("body:not([aria-busy=true])")


def slow_down(page, milliseconds):
    """Delays each request and each reply, until the page is next opened afresh."""
    page.evaluate(
        """delay => {
            const direct = (window.direct ??= window.fetch);
            const pause = () => new Promise((resume) => setTimeout(resume, delay / 2));
            window.fetch = (...request) => pause().then(() => direct(...request)).finally(pause);
        }""",
        milliseconds,
    )
