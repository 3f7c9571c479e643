"""Staff decisions on one student: overrides, extensions and excuses."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.output import label, section
from grader.errors import GraderError, choices

if TYPE_CHECKING:
    from grader.gradebook import Change, Gradebook, Mark, QuestionStanding, Stamp, Standing

Name = Annotated[str, typer.Argument(metavar="NAME", help="The assignment.")]
Who = Annotated[
    str, typer.Argument(metavar="STUDENT", help="An id, or a name or email that fits one student.")
]
Why = Annotated[str, typer.Option(help="The reason, kept in the history for staff.")]
By = Annotated[str | None, typer.Option(help="Who decided. By default, your login name.")]
Remove = Annotated[bool, typer.Option("--remove", help="Take it back.")]


def override(
    name: Name,
    student: Who,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="The question's name.")],
    why: Why,
    score: Annotated[float | None, typer.Option(help="The question's new score.")] = None,
    comment: Annotated[str | None, typer.Option(help="A comment for the student.")] = None,
    by: By = None,
    confirm: Annotated[
        bool,
        typer.Option(
            "--confirm", help="Keep a mark, though its answer or automatic score changed."
        ),
    ] = False,
    remove: Remove = False,
    alone: Annotated[
        bool, typer.Option("--alone", help="Leave out the others who share this submission.")
    ] = False,
) -> None:
    """Set a score or a comment on a student's or team's question. It survives every regrade.

    Example: grader override knn s01 distance --score 3 --why "appeal upheld"
    """
    if [score is not None or comment is not None, confirm, remove].count(True) != 1:
        raise GraderError("Give --score, --comment or both; or else --confirm, or --remove.")
    with _deciding(name, student, by, why) as (book, who, stamp), book.atomic():
        standing = book.standing(name, who)
        questions = {each.name: each for each in standing.questions}
        marks = {name: each.mark for name, each in questions.items()} | {**standing.stray_marks}
        if question not in (marks if remove else questions):
            raise GraderError(f"There is no question `{question}`. {choices(question, marks)}")
        old = marks[question]
        if confirm or remove:
            if old is None:
                raise GraderError(f"`{who}` has no mark on `{question}`.")
            mark = old if confirm else None
        else:
            mark = _edited(questions[question], score, comment)
        team = book.teams(name).get(who, [])
        reached = [who] if alone else book.with_teammates(name, question, [who])
        book.set_marks(name, question, dict.fromkeys(reached, mark), stamp)
    if score is not None and (items := questions[question].items):
        replaced = ", ".join(f"“{item.comment}”" for item in items)
        print(f"The score replaces its rubric items, so the student no longer sees {replaced}.")
    if reached[1:]:
        print(f"The same goes for their team: {', '.join(reached[1:])}. --alone leaves them out.")
    if not alone and (others := [mate for mate in team if mate not in reached]):
        print(f"In their team, but left with a different mark: {', '.join(others)}.")


def extend(
    name: Name,
    student: Who,
    why: Why,
    until: Annotated[
        str | None, typer.Option(help="The new deadline. A bare date means the end of that day.")
    ] = None,
    days: Annotated[int | None, typer.Option(help="Days added to the due date.")] = None,
    by: By = None,
    remove: Remove = False,
) -> None:
    """Give one student a later deadline, in place of any earlier extension.

    Example: grader extend knn s01 --days 3 --why "doctor's note"
    """
    from grader.course import parse_deadline
    from grader.gradebook import Extension

    if [until is not None, days is not None, remove].count(True) != 1:
        raise GraderError("Give one of --until, --days and --remove.")
    with _deciding(name, student, by, why) as (book, who, stamp):
        try:
            end = None if until is None else parse_deadline(until, book.course.settings.timezone)
        except ValueError as error:
            raise GraderError(f"--until: {error}") from None
        book.extend(name, who, None if remove else Extension(end, days or 0), stamp)


def excuse(name: Name, student: Who, why: Why, by: By = None, remove: Remove = False) -> None:
    """Leave an assignment out of one student's course total.

    Example: grader excuse knn s01 --why "joined in week 4"
    """
    with _deciding(name, student, by, why) as (book, who, stamp):
        book.excuse(name, who, not remove, stamp)


def print_changes_under_marks(
    standings: list["Standing"], changes: list["Change"]
) -> list["Change"]:
    """Where a person gave the score, it does not move with the grader's. Returns the others."""
    others = {(change.student.id, change.question): change for change in changes}
    lines = []
    for standing in standings:
        for q in standing.questions:
            if q.stale or not (q.items or q.counted_mark.score is not None):
                continue
            change = others.pop((standing.student.id, q.name), None)
            if change or q.doubted:
                before = change.before if change else q.moved_from
                lines.append(
                    f"{label(standing.student)}, {q.name}: automatic {before or 0:.4g} to "
                    f"{q.automatic_score:.4g}; the mark gives {q.score:.4g}"
                    + "; held back"
                    * (q.doubted and not standing.excused)
                )
    heading = "The automatic score moved under these marks. Keep or change them in `grader review`:"
    section(heading, lines)
    return list(others.values())


@contextmanager
def _deciding(
    name: str, student: str, by: str | None, why: str
) -> Iterator[tuple["Gradebook", str, "Stamp"]]:
    """Finds the student, lets the command decide, and prints the outcome."""
    from grader.course import Course
    from grader.gradebook import Gradebook, Stamp
    from grader.reports import write_reports

    if not why.strip():
        raise GraderError("--why is empty. Give the reason, for the history.")
    course = Course.find(Path.cwd())
    with Gradebook.open(course) as book:
        found = book.find_student(student)
        yield book, found.id, Stamp(by or getpass.getuser(), why)
        event = book.history(name, found.id)[-1]
        print(f"{label(found)}, {' '.join(filter(None, [name, event.question]))}: {event.what}.")
        if name in book.assignments():
            write_reports(course, name, book.teams(name).get(found.id, [found.id]))
            standing = book.standing(name, found.id)
            if not standing.excused:
                late = f", after {standing.penalty:g} off for lateness" if standing.penalty else ""
                print(f"The score is now {standing.score:g} of {standing.max_score:g}{late}.")
            if standing.held:
                print(f"Held back from LMS exports: {standing.held}.")


def _edited(present: "QuestionStanding", score: float | None, comment: str | None) -> "Mark":
    from grader.gradebook import Mark

    comment = present.counted_mark.comment if comment is None else comment
    if mark := present.with_comment(comment) if score is None else Mark(score, comment):
        return mark
    changed = "answer" if present.stale else "automatic score"
    raise GraderError(
        f"The {changed} changed after this question was marked. "
        "First keep the mark with --confirm, replace it with --score, or drop it with --remove."
    )
