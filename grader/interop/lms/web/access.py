"""Keeps a teacher's tokens outside every course, and connects a course to its LMS."""

import os
import re
import tempfile
from pathlib import Path
from urllib.parse import quote

import typer
from filelock import BaseFileLock, FileLock

from grader.assignment.folder import read_assignment
from grader.course import Course
from grader.errors import GraderError
from grader.interop.lms.people import squash
from grader.interop.lms.web.canvas import Canvas
from grader.interop.lms.web.moodle import Moodle
from grader.interop.lms.web.service import Service, Task
from grader.settings import LmsSettings

VARIABLE = "GRADER_LMS_TOKEN"


def settings_of(course: Course) -> LmsSettings:
    if course.settings.lms is None:
        raise GraderError(
            "course.toml names no LMS. Add these lines, with the number in your course's address:\n"
            '[lms]\nkind = "moodle"    # or "canvas"\n'
            'url = "https://moodle.example.org"\ncourse = 42'
        )
    return course.settings.lms


def connect(course: Course, token: str | None = None) -> Service:
    """It takes the variable out of the environment, so that no process of ours inherits it."""
    settings = settings_of(course)
    if token is None and not (token := os.environ.pop(VARIABLE, "")):
        if not (path := _token_file(course)).exists():
            raise GraderError(
                f"There is no token for {settings.url}. Run `grader login`, or set {VARIABLE}."
            )
        token = path.read_text(errors="replace")
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise GraderError(
            "That is no token, which is one word. Copy it again, and run `grader login`."
        )
    return (Moodle if settings.kind == "moodle" else Canvas)(settings, token)


def keep(course: Course, token: str) -> Path:
    if (path := _token_file(course)).resolve().is_relative_to(course.root):
        raise GraderError(
            f"The token would be kept in {path.parent}, which is inside the course. "
            f"Give the course a folder of its own, or set {VARIABLE} instead."
        )
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as private:
        private.write(token.strip())
    return Path(private.name).replace(path)


def task_of(service: Service, course: Course, name: str, tasks: list[Task] | None = None) -> Task:
    """Only a whole title will do, since a looser fit could grade another assignment."""
    tasks, chosen = tasks or service.tasks(), settings_of(course).assignments.get(name)
    wanted = [str(chosen)] if chosen else [name, read_assignment(course.solution(name)).title]
    for title in map(squash, wanted):
        found = [t for t in tasks if str(t.number) == str(chosen) or squash(t.title) == title]
        if len(found) == 1:
            return found[0]
    listed = "".join(f"\n  {task.number}: {task.title}" for task in tasks) or " none."
    raise GraderError(
        f"Which assignment in {service.system} is `{chosen or name}`? In course.toml, under "
        f'[lms.assignments], write {name} = "ITS TITLE" or its number. The course has:{listed}'
    )


def lock(course: Course, name: str) -> BaseFileLock:
    """One command at a time deals with the LMS about an assignment."""
    course.cache.mkdir(exist_ok=True, mode=0o700)
    return FileLock(course.cache / f"lms-{name}.lock")


def _token_file(course: Course) -> Path:
    return Path(typer.get_app_dir("mlgrader"), "tokens", quote(settings_of(course).url, safe=""))
