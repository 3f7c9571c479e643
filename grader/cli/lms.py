"""`grader login`, `grader pull` and `grader push`."""

import re
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from getpass import getpass
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.export import ZeroMissing
from grader.cli.grade import Cluster, Jobs, NoSandbox, grade_and_print
from grader.cli.mail import Yes
from grader.cli.marks import Name, rewrite_reports
from grader.cli.output import label, progress, section, warn, working
from grader.errors import GraderError
from grader.text import count

if TYPE_CHECKING:
    from grader.course import Course
    from grader.gradebook import Gradebook, Standing
    from grader.grading.runs import Runs
    from grader.interop.lms.web.pushing import PushPlan, Update
    from grader.interop.lms.web.service import Service, Task

_TOKENS = {
    "moodle": "Paste the key of the Moodle mobile web service, from Preferences, Security keys: ",
    "canvas": "Paste a token from Canvas's Account, Settings, New Access Token: ",
}


def login(
    username: Annotated[
        str | None, typer.Option(help="Moodle only: get a token with your password.")
    ] = None,
) -> None:
    """Get or take your token for the LMS in course.toml, and keep it outside the course.

    Example: grader login
    """
    from grader.course import Course
    from grader.interop.lms.web import access, moodle

    course = Course.find(Path.cwd())
    settings = access.settings_of(course)
    if username and settings.kind != "moodle":
        raise GraderError("Canvas gives no token for a password. Leave out --username.")
    if username is None and settings.kind == "moodle" and sys.stdin.isatty():
        prompt = f"Username at {settings.url}, or nothing to paste a token"
        username = typer.prompt(prompt, default="", show_default=False)
    if username:
        token = moodle.log_in(settings, username, _secret(f"Password at {settings.url}: "))
    else:
        token = _secret(_TOKENS[settings.kind])
    service = access.connect(course, token)
    tasks = service.tasks()
    print(f"{service.system} shows you {count(len(tasks), 'assignment')} in this course.")
    print(f"Your token is in {access.keep(course, token)}. To log out, delete that file.")


def pull(
    name: Name,
    early_feedback: Annotated[
        bool, typer.Option("--early-feedback", help="Tell students how their public checks did.")
    ] = False,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="Pull again this often, as in 1m or 2h.")
    ] = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Fetch the class, its deadlines and its new work from your LMS, and grade that work.

    Example: grader pull knn
    """
    from filelock import Timeout

    from grader.course import Course
    from grader.grading.runs import open_runs
    from grader.interop.lms.web import access
    from grader.interop.lms.web.service import Refused, Unreachable

    seconds, course = every and _seconds(every), Course.find(Path.cwd())
    course.solution(name := course.name_of(name))
    service, lms = access.connect(course), course.settings.lms
    for is_first in chain([True], repeat(False)):
        started = time.monotonic()
        runs = partial(open_runs, course, jobs=jobs, confined=not no_sandbox, cluster=cluster)
        try:
            with access.lock(course, name).acquire(blocking=not early_feedback):
                _pull(service, course, name, runs, early_feedback, quiet=bool(every))
        except Timeout:
            pass  # cron started this one while the last is still at work
        except (Refused, Unreachable) as error:
            if not seconds or is_first:
                raise
            warn(str(error))
        if not seconds:
            return
        time.sleep(max(0, started + seconds - time.monotonic()))
        if (course := Course.find(course.root)).settings.lms != lms:
            raise GraderError("The [lms] table of course.toml has changed. Start again.")


def _pull(
    service: "Service",
    course: "Course",
    name: str,
    open_runs: Callable[[], AbstractContextManager["Runs"]],
    early: bool,
    quiet: bool,
) -> None:
    from grader.gradebook import Gradebook
    from grader.grading.whole_class import needs_grading
    from grader.interop.lms.web import access, early_feedback, pulling

    task = access.task_of(service, course, name)
    with Gradebook.open(course) as book, pulling.pull(service, task, book, name, early) as pulled:
        if pulled.submissions or needs_grading(book, name):
            with open_runs() as runs:
                if early and pulled.submissions:
                    told = list(early_feedback.tell(service, task, book, name, runs, pulled))
                    untold = [f"{label(student)}: {why}" for student, why in told if why]
                    print(f"Gave early feedback to {count(len(told) - len(untold), 'student')}.")
                    section("Could not be told, and will be tried again:", untold)
                grade_and_print(book, name, runs, pulled)
        elif not early:
            before = book.standings(name) if name in book.assignments() else None
            pulling.store(book, name, pulled)
            if not quiet:
                people = count(len(pulled.accounts), "student")
                print(f"There is no new work in “{task.title}”, which has {people}.")
                section("Notes:", pulled.notes)
            if before is not None:
                _follow_up(book, name, before)


def _follow_up(book: "Gradebook", name: str, before: list["Standing"]) -> None:
    """Names the scores that new deadlines moved, and rewrites the reports that may differ."""
    was, now = {s.student.id: s for s in before}, book.standings(name)
    moved = [
        f"{label(s.student)}: {old.score:.4g} to {s.score:.4g}"
        for s in now
        if (old := was.get(s.student.id, s)).score != s.score and not s.waiting
    ]
    section("Scores that a new deadline moved:", moved)
    touched = [s.student.id for s in now if s != was.get(s.student.id) or s.days_late]
    _, print_other_assignments = rewrite_reports(book.course, name, touched)
    print_other_assignments()


def push(name: Name, yes: Yes = False, zero_missing: ZeroMissing = False) -> None:
    """Send grades, comments and reports to your LMS, after a preview, and read them back.

    Example: grader push knn
    """
    from grader.course import Course
    from grader.gradebook import Gradebook
    from grader.interop.lms.web import access, pushing

    course = Course.find(Path.cwd())
    service, name = access.connect(course), course.name_of(name)
    with Gradebook.open(course) as book:
        pushing.refuse_ungraded(book, name)
        task = access.task_of(service, course, name)
        with access.lock(course, name), working(f"Reading {service.system}"):
            before = book.standings(name)
            plan = pushing.plan(service, task, book, name, zero_missing)
        _follow_up(book, name, before)
        _print_plan(plan, task, service.system)
        done, failed = [], []
        if plan.changes and (yes or _agrees(f"Send to {count(len(plan.changes), 'student')}?")):
            try:
                with access.lock(course, name):
                    sending = pushing.send(service, task, book, name, plan.changes)
                    for update, fault in progress(sending, len(plan.changes), "Sending"):
                        if fault:
                            failed.append(f"{label(update.standing.student)}: {fault}")
                        else:
                            done.append(update)
            except GraderError as error:
                raise GraderError(f"{error}\nAnother push sends only what is missing.") from None
            finally:
                print(f"Sent and read back: {len(done)} of {len(plan.changes)}.")
                section("Not as it should be:", failed)
    if any(update.found.comment is None for update in done):
        print("Only their grades could be read back. Push again once they are released.")
    for note in sorted({update.found.unseen for update in (*done, *plan.up_to_date)} - {""}):
        print(note)
    if failed:
        raise typer.Exit(1)


def _print_plan(plan: "PushPlan", task: "Task", system: str) -> None:
    where = f"“{task.title}” in {system}"
    scale = f", out of {task.maximum:g}" if task.maximum else ""
    section(f"To send to {where}{scale}:", list(map(_change, plan.changes)))
    for note in plan.notes:
        print(note)
    if plan.up_to_date:
        print(f"{where} is up to date for {count(len(plan.up_to_date), 'student')}.")
    if not plan.changes:
        print("There is nothing to send.")


def _change(update: "Update") -> str:
    was, now = update.found.grade, update.grade.value
    grade = now if not was else f"{now} as before" if was == now else f"{was} to {now}"
    rest = " and ".join(part for part in update.lacking if part != "grade")
    return f"{label(update.standing.student)}: {grade}{f', with a new {rest}' * bool(rest)}"


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    if not (answer := sys.stdin.readline()):
        print()
        raise GraderError("Nothing was sent, as no answer came. To send without asking, add --yes.")
    if not (agreed := answer.strip().lower() in ("y", "yes")):
        print("Nothing was sent.")
    return agreed


def _secret(prompt: str) -> str:
    return getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def _seconds(text: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d{0,4})([smh])", text)):
        raise GraderError(f"--every takes a time such as 30s, 1m or 2h, not `{text}`.")
    return int(found[1]) * {"s": 1, "m": 60, "h": 3600}[found[2]]
