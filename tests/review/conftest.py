import pytest
from fastapi.testclient import TestClient

from grader.gradebook import Gradebook
from grader.review.app import guarded_app
from grader.review.shared import NAME_COOKIE, Shared
from tests.gradebook.samples import LATE_POLICY, course_with, hand_in, outline, result

ESSAYS = {"s1": "Because.", "s2": "Because.", "s3": "Because.", "s4": "No idea."}


@pytest.fixture
def book(tmp_path):
    with Gradebook.open(course_with(tmp_path, LATE_POLICY)) as book:
        book.save_outline(outline())
        for who, essay in ESSAYS.items():
            hand_in(book, who, result(essay=essay))
        yield book


@pytest.fixture
def shared(book):
    return Shared(book)


@pytest.fixture
def stranger(shared):
    """Calls the app in this process, without the token `secret`."""
    return TestClient(guarded_app(shared, "secret"), base_url=f"http://localhost:8642{shared.path}")


@pytest.fixture
def client(stranger):
    stranger.get("/?token=secret")
    stranger.cookies[NAME_COOKIE] = "Ada"
    return stranger
