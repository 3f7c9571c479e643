import os
import stat
from contextlib import closing

import pytest

from tests.interop.lms.web.conftest import canvas, either, moodle
from tests.interop.lms.web.stand_in import TOKEN, Reply, Server
from tests.support import RIGHT


def kept(teacher):
    return list(teacher.root.parent.glob("config/mlgrader/tokens/*"))


def test_a_pasted_token_is_tried_and_kept_for_that_site_alone(lms, teacher):
    teacher.token = ""
    assert "Run `grader login`" in teacher("pull", "hw", status=2)
    assert "does not accept the token" in teacher("login", answer="wrong\n", status=2)
    assert "That is no token" in teacher("login", answer=f"{TOKEN} é\n", status=2)
    assert not kept(teacher)
    assert "shows you 2 assignments" in teacher("login", answer=f" {TOKEN}\n")
    [path] = kept(teacher)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "no new work" in teacher("pull", "hw")
    teacher.set(lms.url, f"{lms.url}/other")
    assert "There is no token for" in teacher("pull", "hw", status=2)
    (teacher.root / "course.toml").write_text("")
    assert "names no LMS" in teacher("login", status=2)


def test_only_moodle_takes_a_password(lms, teacher):
    said = teacher("login", "--username", "tess", answer="guess\n", status=2)
    assert ("With single sign-on" if lms.kind == "moodle" else "Leave out --username") in said
    if lms.kind == "moodle":
        teacher("login", "--username", "tess", answer="open sesame\n")
        assert [path.read_text() for path in kept(teacher)] == [TOKEN]


@either
def test_it_is_never_kept_in_the_course(lms, teacher, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(teacher.root / ".config"))
    assert "inside the course" in teacher("login", answer=TOKEN, status=2)


def test_a_students_token_is_refused(lms, teacher):
    lms.is_teacher = False
    assert "as a teacher" in teacher("pull", "hw", status=2)


@moodle
def test_neither_a_students_code_nor_any_file_gets_it(lms, teacher, built):
    teacher("login", answer=TOKEN)
    prying = f"""
        import os, pathlib
        print(dict(os.environ))
        for path in ({str(kept(teacher)[0])!r}, f"/proc/{{os.getppid()}}/environ"):
            try:
                print(pathlib.Path(path).read_bytes())
            except OSError as error:
                print("refused", error.errno)
        TOTAL = 7"""
    lms.hand_in(lms.pupils[0], built.submit("x", RIGHT | {"TOTAL =": prying}).read_bytes())
    options = {"env": os.environ | {"GRADER_LMS_TOKEN": TOKEN}}
    runs = [
        teacher.run("pull", "hw", "--verbose", **options),
        teacher.run("push", "hw", "--yes", **options),
    ]
    assert b"refused 13" in lms.report_of(lms.pupils[0])
    assert not any(TOKEN in run.stdout + run.stderr for run in runs)
    files = (path for path in teacher.root.rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)
    assert not any(TOKEN in request.text.partition("\n")[0] for request in lms.requests)


@pytest.mark.parametrize("status", [302, 307])
def test_no_redirect_takes_it_to_another_host(lms, teacher, status):
    with closing(Server(lambda request: Reply(b"<html>"))) as other:
        lms.intercept = lambda *_: Reply(b"", status, {"Location": other.url})
        assert "course.toml" in teacher("pull", "hw", status=2)
        assert not any(TOKEN in request.text for request in other.requests)


def test_no_files_address_takes_it_to_another_host(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[4])
    with closing(Server(lambda request: Reply(work[4]))) as other:
        lms.url = other.url if lms.kind == "moodle" else lms.url
        if lms.kind == "canvas":
            own = lms._file
            lms._file = lambda *file: own(*file) | {"url": other.url}
        said = teacher("pull", "hw")
    assert ("nothing is sent there" in said) == (lms.kind == "moodle")
    assert not any(TOKEN in request.text for request in other.requests)


@canvas
def test_canvass_file_store_never_sees_it(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[4])
    teacher.sync()
    assert {request.method for request in lms.storage.requests} == {"GET", "POST"}
    assert not any(TOKEN in request.text for request in lms.storage.requests)


def test_no_proxy_gets_plain_http_and_no_error_repeats_it(lms, teacher, monkeypatch):
    lms.intercept = lambda *_: Reply({"errorcode": "odd", "message": f"Not {TOKEN}"}, 400)
    with closing(Server(lambda request: Reply())) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert "Not …" in teacher("pull", "hw", status=2)
        assert not proxy.requests


def test_a_site_that_does_not_speak_tls_is_refused(lms, teacher):
    teacher.set("http://", "https://")
    assert "no secure connection" in teacher("pull", "hw", status=2)
    assert not lms.requests


@moodle
def test_a_token_that_expires_before_a_download_is_not_a_notebook(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[4])
    lms.intercept = lambda r, go: (lms.is_download(r) and r.fields.clear()) or go(r)
    assert "may have expired" in teacher("pull", "hw", status=2)
