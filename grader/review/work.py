"""The files that a student handed in."""

import io
import zipfile
from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import Response

from grader.errors import GraderError
from grader.review.shared import Visit

router = APIRouter()


@router.get("/files")
def files(visit: Visit, assignment: str, at: str) -> Response:
    """What they handed in, as a zip, so that none of it ever opens as part of this site."""
    who = visit.shared.student(assignment, at)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for submission in visit.book.submissions(assignment):
            handed_in = submission.read() if submission.student.id == who else {}
            for name in handed_in:
                with suppress(GraderError):  # it was never stored, and their page says why
                    archive.writestr(name, handed_in[name])
    headers = {"content-disposition": 'attachment; filename="submission.zip"'}
    return Response(data.getvalue(), media_type="application/zip", headers=headers)
