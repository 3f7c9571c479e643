"""Slow work, each piece in a process of its own, where it cannot hold up a page."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.log import keep_log
from grader.reports import write_reports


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


def _similarity(course: Course, name: str, attempts: dict[str, int]) -> list[dict[str, Any]]:
    from grader.review.similarity import similar_pairs

    with Gradebook.open(course) as book:
        cells = {who: book.result(name, who, attempt).cells for who, attempt in attempts.items()}
        return [asdict(pair) for pair in similar_pairs(cells, book.outline(name))]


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
