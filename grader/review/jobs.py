"""Slow work, each piece in a process of its own, where it cannot hold up a page."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.log import keep_log
from grader.reports import write_reports
from grader.results.record import Verdict


def run_job(job: str, root: Path, *arguments: object) -> Any:
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps([job, str(root), *arguments]),
        capture_output=True,
        text=True,
        start_new_session=True,  # out of reach of the Ctrl-C that stops the server
    )
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2]
        raise GraderError(said or f"The process ended with status {done.returncode}.")
    return json.loads(done.stdout)


def _reports(course: Course, owed: dict[str, list[str]]) -> None:
    for name, students in owed.items():
        write_reports(course, name, students)


def _similarity(course: Course, name: str, attempts: dict[str, int]) -> dict[str, Any]:
    from grader.review.identical import identical_files
    from grader.review.similarity import similar_pairs

    with Gradebook.open(course) as book:
        cells, tried = {}, set()
        for who, attempt in attempts.items():
            result = book.result(name, who, attempt)
            cells[who] = tuple(replace(cell, pictures=()) for cell in result.cells)
            if any(question.verdict is not Verdict.NOT_ATTEMPTED for question in result.questions):
                tried.add(who)
        submissions, outline = book.submissions(name), book.outline(name)
    # Members of one team may each have uploaded their own copy.
    teams = {each.student.id: each.lms.get("team") or object() for each in submissions}

    def apart(students: Iterable[str]) -> bool:
        return len({teams.get(who, who) for who in students}) > 1

    same = identical_files({s.student.id: s for s in submissions if s.student.id in tried}, cells)
    return {
        "pairs": [asdict(pair) for pair in similar_pairs(cells, outline) if apart(pair.students)],
        "identical": list(filter(apart, same)),
    }


def _main() -> None:
    os.nice(5)
    job, root, *arguments = json.load(sys.stdin)
    keep_log(Path(root))
    jobs: dict[str, Any] = {"reports": _reports, "similarity": _similarity}
    try:
        json.dump(jobs[job](Course.find(Path(root)), *arguments), sys.stdout, default=list)
    except GraderError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main()
