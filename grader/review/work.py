"""The files that a student handed in: to download, and as pictures. None opens as a page here."""

import io
import subprocess
import sys
import threading
import zipfile
from base64 import b64decode
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends
from fastapi.responses import HTMLResponse, Response

from grader.errors import GraderError
from grader.libraries.others import NumPy
from grader.reports.charts import chart_policy, chart_script
from grader.results.record import File, Output
from grader.review.labels import hidden_name
from grader.review.shared import Visit
from grader.sandbox import environment
from grader.submissions.candidates import Search

router = APIRouter()

PAGE_SECONDS = 20
_drawing = threading.Semaphore(2)  # so that a long PDF leaves room for saving marks
_KEPT = {"cache-control": "private, max-age=3600"}  # a file's address holds its digest
_CHART_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Chart</title>
<style>body { margin: 0; background: #fff; font: italic .9rem system-ui }
img { display: block; width: 100vw; height: 100vh; object-fit: contain }
img + p { position: fixed; bottom: 0; margin: 0 }</style>
<div data-chart>Drawing the chart…</div><script>%s</script>"""
_NO_PAGE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 500 40">
<text x="10" y="25" font-family="sans-serif" font-size="13">%s</text></svg>"""


class _HandedIn:
    """One file of an attempt, by its digest."""

    def __init__(
        self, visit: Visit, assignment: str, at: str, file: str, attempt: int | None = None
    ) -> None:
        self.book = visit.book
        self._whose = (assignment, visit.shared.student(assignment, at), attempt)
        listed = (each for each in self.book.result(*self._whose).files if each.digest == file)
        if (found := next(listed, None)) is None:
            raise GraderError("That file is not in the student's submission. Reload the page.")
        self.file: File = found

    def read(self) -> bytes:
        files = self.book.files(*self._whose)
        if self.file.path in files:
            return files[self.file.path]
        with Search(files, self.book.course.settings.limits_of(self._whose[0])) as search:
            for inside in search.files:
                if str(inside.path) == self.file.path:
                    return inside.read()
        raise GraderError("That file is past the course's limits. Download all of their files.")


HandedIn = Annotated[_HandedIn, Depends()]


@router.get("/files")
def files(visit: Visit, assignment: str, at: str, attempt: int | None = None) -> Response:
    """All of them, as a zip."""
    handed_in = visit.book.files(assignment, visit.shared.student(assignment, at), attempt)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in handed_in:
            with suppress(GraderError):  # it was never stored, and their page says why
                archive.writestr(name, handed_in[name])
    return _download(data.getvalue(), "submission.zip", "application/zip")


@router.get("/work/file")
def file(visit: Visit, handed_in: HandedIn) -> Response:
    name = PurePosixPath(handed_in.file.path).name
    name = name if visit.names else hidden_name(name).replace("*", "file")
    return _download(handed_in.read(), name, "application/octet-stream")


@router.get("/work/picture")
def picture(handed_in: HandedIn) -> Response:
    match handed_in.file.shown:
        case [Output("image/png" | "image/jpeg" as mime, data)]:
            return Response(b64decode(data), media_type=mime, headers=_KEPT)
    raise GraderError("That file is not a picture.")


@router.get("/work/page")
def pdf_page(handed_in: HandedIn, page: int) -> Response:
    why = "This page could not be drawn. Download the PDF to read it."
    if not find_spec("pypdfium2"):
        why = "To read PDFs here, install pypdfium2 on the grading machine."
    with _drawing, TemporaryDirectory() as scratch, suppress(subprocess.SubprocessError):
        course = handed_in.book.course.root.resolve()
        drawn = subprocess.run(
            [sys.executable, "-P", "-m", "grader.review.pdf_page", str(page), course, scratch],
            input=handed_in.read(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Only a process with one thread can be confined.
            env=environment(Path(scratch)) | NumPy("numpy").environment(False),
            start_new_session=True,
            timeout=PAGE_SECONDS,
            check=True,
        )
        return Response(drawn.stdout, media_type="image/jpeg", headers=_KEPT)
    return Response(_NO_PAGE % why, media_type="image/svg+xml")


@router.get("/work/chart")
def chart() -> HTMLResponse:
    """The same for every chart, so a browser fetches the library once."""
    policy = f"sandbox allow-scripts; frame-ancestors 'self'; {chart_policy()}"
    headers = {"content-security-policy": policy, **_KEPT}
    return HTMLResponse(_CHART_PAGE % chart_script(), headers=headers)


def _download(data: bytes, name: str, kind: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"
    return Response(data, media_type=kind, headers={"content-disposition": disposition})
