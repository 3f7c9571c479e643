"""`grader login`, `grader pull` and `grader push`."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from getpass import getpass
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.grade import grade_with
from grader.cli.marks import rewrite_reports
from grader.cli.output import count, label, progress, section, warn, working
from grader.errors import GraderError

if TYPE_CHECKING:
    from grader.course import Course
    from grader.gradebook import Gradebook, Standing
    from grader.grading.runs import Runs
    from grader.interop.lms.web.pushing import Parcel
    from grader.interop.lms.web.service import Service

Name = Annotated[str, typer.Argument(metavar="NAME", help="The assignment.")]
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
        bool,
        typer.Option("--early-feedback", help="Tell students how their public checks did."),
    ] = False,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="Pull again this often, as in 1m or 2h.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Notebooks to run at once. By default, cores + 1.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run the notebooks on this Dask scheduler."),
    ] = None,
    no_sandbox: Annotated[
        bool,
        typer.Option(
            "--no-sandbox", help="Let students' code read all that you can, even your token."
        ),
    ] = False,
) -> None:
    """Fetch the class, its deadlines and its new work from your LMS, and grade that work.

    Example: grader pull knn
    """
    from grader.course import Course
    from grader.grading.runs import open_runs
    from grader.interop.lms.web.access import connect
    from grader.interop.lms.web.service import Refused, Unreachable

    seconds, course = every and _seconds(every), Course.find(Path.cwd())
    course.solution(name := course.name_of(name))
    service, lms = connect(course), course.settings.lms
    for is_first in chain([True], repeat(False)):
        started = time.monotonic()
        runs = partial(open_runs, course, jobs=jobs, confined=not no_sandbox, cluster=cluster)
        try:
            with _turn(course, name, wait=not early_feedback) as is_ours:
                if is_ours:
                    _pull(service, course, name, runs, early_feedback, quiet=bool(every))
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
    from grader.assignment.folder import read_assignment
    from grader.gradebook import Gradebook
    from grader.grading import batch
    from grader.grading.build import ready_to_grade
    from grader.interop.lms.web import access, pulling
    from grader.interop.lms.web.early import tell

    task = access.task_of(service, course, name)
    if early and task.no_remarks:
        raise GraderError(
            f"No student would see early feedback on “{task.title}”. {task.no_remarks}"
        )
    with Gradebook.open(course) as book, pulling.pull(service, task, book, name, early) as pulled:
        intake, is_known = pulled.intake, name in book.assignments()
        is_behind = is_known and (
            any(standing.waiting for standing in book.standings(name))
            or not batch.is_finished(book, read_assignment(course.solution(name)))
        )
        if intake.submissions or is_behind:
            with open_runs() as runs:
                if early and intake.submissions:
                    prepared = ready_to_grade(course, name, runs)
                    batch.receive(book, prepared, intake.submissions, intake.save, pulled.replaces)
                    told = list(tell(service, task, prepared, runs, pulled))
                    untold = [f"{label(student)}: {why}" for student, why in told if why]
                    print(f"Gave early feedback to {count(len(told) - len(untold), 'student')}.")
                    section("Could not be told, and will be tried again:", untold)
                grade_with(course, name, runs, None, None, pulled.replaces, pulled)
        elif not early:
            before = book.standings(name) if is_known else []
            with book.atomic(create=True):
                intake.save()
            if not quiet:
                people = count(len(pulled.seats), "student")
                print(f"There is no new work in “{task.title}”, which has {people}.")
                section("Notes:", intake.notes)
            if is_known:
                _follow_up(book, name, before)


def _follow_up(book: "Gradebook", name: str, before: list["Standing"]) -> None:
    """Names the scores that the LMS's news moved, and rewrites the reports that it bears on."""
    was, now = {s.student.id: s for s in before}, book.standings(name)
    moved = [
        f"{label(s.student)}: {old.score:.4g} to {s.score:.4g}"
        for s in now
        if (old := was.get(s.student.id, s)).score != s.score and not s.waiting
    ]
    section("Scores that a new deadline moved:", moved)
    touched = [s.student.id for s in now if s != was.get(s.student.id) or s.days_late]
    rewrite_reports(book.course, name, touched)[1]()


def push(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Send without asking.")] = False,
    zero_missing: Annotated[
        bool, typer.Option("--zero-missing", help="Give 0 in the LMS to those who sent nothing.")
    ] = False,
) -> None:
    """Send grades, comments and reports to your LMS, after a preview, and read them back.

    Example: grader push knn
    """
    from grader.assignment.folder import read_assignment
    from grader.course import Course
    from grader.gradebook import Gradebook
    from grader.grading.batch import is_finished
    from grader.interop.lms.web import access, pushing

    course = Course.find(Path.cwd())
    service, name = access.connect(course), course.name_of(name)
    with Gradebook.open(course) as book:
        if name not in book.assignments():
            course.solution(name)
            raise GraderError(f"`{name}` is not graded yet. Run `grader pull {name}`.")
        if not is_finished(book, read_assignment(course.solution(name))):
            raise GraderError(
                f"Nothing was sent, as not everyone is graded by `{name}` as it is now. "
                f"Run `grader pull {name}`."
            )
        task = access.task_of(service, course, name)
        with _turn(course, name), working(f"Reading {service.system}"):
            before = book.standings(name)
            plan = pushing.plan(service, task, book, name, zero_missing)
        _follow_up(book, name, before)
        where = f"“{task.title}” in {service.system}"
        scale = f", out of {task.maximum:g}" if task.maximum else ""
        section(f"To send to {where}{scale}:", list(map(_change, plan.changes)))
        for note in plan.notes:
            print(note)
        if plan.settled:
            print(f"{where} is up to date for {count(len(plan.settled), 'student')}.")
        done, failed = [], []
        if not plan.changes:
            print("There is nothing to send.")
        elif yes or _agrees(f"Send to {count(len(plan.changes), 'student')}?"):
            try:
                with _turn(course, name):
                    sending = pushing.send(service, task, book, name, plan.changes)
                    for parcel, fault in progress(sending, len(plan.changes), "Sending"):
                        if fault:
                            failed.append(f"{label(parcel.standing.student)}: {fault}")
                        else:
                            done.append(parcel)
            except GraderError as error:
                raise GraderError(f"{error}\nAnother push sends only what is missing.") from None
            finally:
                print(f"Sent and read back: {len(done)} of {len(plan.changes)}.")
                section("Not as it should be:", failed)
    if any(parcel.found.comment is None for parcel in done):
        print("Only their grades could be read back. Push again once they are released.")
    for note in sorted({parcel.found.unseen for parcel in (*done, *plan.settled)} - {""}):
        print(note)
    if failed:
        raise typer.Exit(1)


def _change(parcel: "Parcel") -> str:
    was, now = parcel.found.grade, parcel.grade.value
    grade = now if not was else f"{now} as before" if was == now else f"{was} to {now}"
    rest = " and ".join(part for part in parcel.lacking if part != "grade")
    return f"{label(parcel.standing.student)}: {grade}{f', with a new {rest}' * bool(rest)}"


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


@contextmanager
def _turn(course: "Course", name: str, wait: bool = True) -> Iterator[bool]:
    """One command at a time deals with the LMS, though cron may start the next."""
    from filelock import FileLock, Timeout

    course.cache.mkdir(exist_ok=True, mode=0o700)
    lock = FileLock(course.cache / f"lms-{name}.lock")
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
