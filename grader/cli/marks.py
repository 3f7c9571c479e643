"""Staff decisions on one student: overrides, extensions, excuses and the attempt that counts."""

import getpass
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.output import label, section
from grader.errors import GraderError, choices
from grader.text import count

if TYPE_CHECKING:
    from grader.course import Course
    from grader.gradebook import Change, Gradebook, Mark, QuestionStanding, Stamp, Standing

Name = Annotated[str, typer.Argument(metavar="NAME", help="The assignment.")]
Who = Annotated[
    str, typer.Argument(metavar="STUDENT", help="An id, or a name or email that fits one student.")
]
Why = Annotated[str, typer.Option(help="The reason, kept in the history for staff.")]
By = Annotated[str | None, typer.Option(help="Who decided. By default, your login name.")]
Remove = Annotated[bool, typer.Option("--remove", help="Take it back.")]
Alone = Annotated[
    bool, typer.Option("--alone", help="Leave out the others who share this submission.")
]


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
    alone: Alone = False,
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
    from grader.gradebook import Extension
    from grader.times import parse_deadline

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


def choose(
    name: Name,
    student: Who,
    attempt: Annotated[
        int | None, typer.Option(help="Its number. Leave it out to list their attempts.")
    ] = None,
    why: Why = "",
    by: By = None,
    remove: Remove = False,
    alone: Alone = False,
) -> None:
    """Choose which of a student's or team's attempts counts, in place of the latest or best.

    Example: grader choose knn s01 --attempt 1 --why "the second was the wrong file"
    """
    if attempt is None and not remove:
        _list_attempts(name, student)
        return
    if attempt is not None and remove:
        raise GraderError("Give either --attempt or --remove.")
    with _deciding(name, student, by, why) as (book, who, stamp), book.atomic():
        if not (own := book.attempts(name, who)):
            raise GraderError(f"`{who}` has handed in nothing for `{name}`.")
        if attempt is not None and not 1 <= attempt <= len(own):
            raise GraderError(f"`{who}` has {count(len(own), 'attempt')}. Count from 1.")
        chosen = None if attempt is None else own[attempt - 1].id
        reached = {who: chosen} if alone else book.team_choice(name, who, chosen)
        for each, theirs in reached.items():
            book.choose(name, each, theirs, stamp)
    if mates := [mate for mate in reached if mate != who]:
        print(f"The same goes for their team: {', '.join(mates)}. --alone leaves them out.")


def _list_attempts(name: str, student: str) -> None:
    from grader.course import Course
    from grader.gradebook import Gradebook

    with Gradebook.open(Course.find(Path.cwd())) as book:
        found, zone = book.find_student(student), book.course.settings.timezone
        standing, attempts = book.standing(name, found.id), book.attempts(name, found.id)
    print(f"{label(found)} has {count(len(attempts), 'attempt')} at {name}.")
    for number, each in enumerate(attempts, 1):
        time = (each.submitted_at or each.recorded_at).astimezone(zone)
        came = f"{'handed in' if each.submitted_at else 'received'} {time:%Y-%m-%d %H:%M}"
        score = count(each.score, "automatic point") if each.graded else "not graded yet"
        counts = f" It counts, as the {standing.counts_as} one." * each.current
        print(f"  {number}: {came}, {score}.{counts}")


def rewrite_reports(
    course: "Course", name: str, students: Iterable[str] | None = None
) -> tuple[Path, Callable[[], None]]:
    """Gives the folder, and a function that prints the scores that moved in other assignments."""
    from grader.reports import write_reports

    lines = []

    def moved(other: str, now: "Standing", before: float) -> None:
        lines.append(f"{label(now.student)}, {other}: {before:.4g} to {now.score:.4g}")

    folder = write_reports(course, name, students, moved)
    heading = "Late days moved these scores too. Their reports are rewritten; send them again:"
    return folder, lambda: section(heading, lines)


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
                held = "; held back" if q.doubted and not standing.excused else ""
                lines.append(
                    f"{label(standing.student)}, {q.name}: automatic {before or 0:.4g} to "
                    f"{q.automatic_score:.4g}; the mark gives {q.score:.4g}{held}"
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

    if not why.strip():
        raise GraderError("--why is empty. Give the reason, for the history.")
    course = Course.find(Path.cwd())
    with Gradebook.open(course) as book:
        found = book.find_student(student)
        graded = name in book.assignments()
        counted = book.current_attempts(name).get(found.id) if graded else None
        yield book, found.id, Stamp(by or getpass.getuser(), why)
        event = book.history(name, found.id)[-1]
        print(f"{label(found)}, {' '.join(filter(None, [name, event.question]))}: {event.what}.")
        if graded:
            _, tell = rewrite_reports(course, name, book.teams(name).get(found.id, [found.id]))
            standing = book.standing(name, found.id)
            if standing.attempt != counted and standing.counts_as != "chosen":
                number = [each.current for each in book.attempts(name, found.id)].index(True) + 1
                print(f"Attempt {number} is now the one that counts, as the {standing.counts_as}.")
            if not standing.excused:
                late = f", after {standing.penalty:g} off for lateness" if standing.penalty else ""
                print(f"The score is now {standing.score:g} of {standing.max_score:g}{late}.")
            if standing.held:
                print(f"Held back from LMS exports: {standing.held}.")
            tell()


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
