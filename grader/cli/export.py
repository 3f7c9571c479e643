"""`grader export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.output import count, warn, working
from grader.errors import GraderError

if TYPE_CHECKING:
    from grader.course import Course
    from grader.gradebook import Gradebook


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"
    XLSX = "xlsx"
    MOODLE = "moodle"
    CANVAS = "canvas"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
    GRADESCOPE = "gradescope"
    LEADERBOARD = "leaderboard"


def export(
    to: Annotated[Format, typer.Option(case_sensitive=False, help="The format.")],
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="The assignment. Leave it out for course totals."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="The file to write. By default, standard output.")
    ] = None,
    feedback: Annotated[
        Path | None, typer.Option(metavar="ZIP", help="Also write the LMS's feedback archive.")
    ] = None,
    worksheet: Annotated[
        Path | None,
        typer.Option(help="The LMS's grade sheet, if `grade` had none or an older one."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The assignment's title in the LMS, if it is not NAME.")
    ] = None,
    zero_missing: Annotated[
        bool, typer.Option("--zero-missing", help="Give 0 in the LMS to those who sent nothing.")
    ] = False,
    names: Annotated[
        bool, typer.Option("--names", help="Leaderboard only: show real names in place of aliases.")
    ] = False,
    minutes: Annotated[
        int, typer.Option(min=1, max=40, help="Gradescope only: the autograder's time-out there.")
    ] = 10,
    memory_mb: Annotated[
        int, typer.Option(min=384, help="Gradescope only: the container's memory there.")
    ] = 768,
    allow_open_network: Annotated[
        bool,
        typer.Option(
            "--allow-open-network",
            help="Gradescope only: grade even where students' code cannot be kept off the network.",
        ),
    ] = False,
) -> None:
    """Write the scores as a table, a leaderboard or for your LMS, or write a Gradescope autograder.

    Example: grader export knn --to moodle --output upload.csv --feedback feedback.zip
    """
    from grader.course import Course
    from grader.gradebook import Gradebook
    from grader.interop import lms

    course, system = Course.find(Path.cwd()), to.title()
    kept = [Path(f"{course.gradebook}{ending}") for ending in ("", "-journal", "-wal", "-shm")]
    kept.append(course.root / "course.toml")
    second = output and output.parent / f"{output.stem}-comments{output.suffix}"
    paths = [path.resolve() for path in (output, second, feedback, worksheet, *kept) if path]
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise GraderError(
            f"That would overwrite {twice.name}, which this command also uses. "
            "Give each output a name of its own."
        )
    if names and to is not Format.LEADERBOARD:
        raise GraderError("--names is only for --to leaderboard. Leave it out.")
    if to is Format.GRADESCOPE:
        if not (name and output) or feedback or worksheet or column or zero_missing:
            raise GraderError(
                "--to gradescope needs NAME and --output FILE.zip, and takes no LMS's options."
            )
        _export_autograder(course, name, output, minutes, memory_mb, allow_open_network)
        return
    with Gradebook.open(course) as book:
        if system not in lms.SYSTEMS:
            if feedback or worksheet or column or zero_missing:
                own = "--output and --names" if to is Format.LEADERBOARD else "--output"
                raise GraderError(f"--to {to} takes only {own}. The other options are an LMS's.")
            if to is Format.LEADERBOARD:
                _export_leaderboard(book, name, output, names)
            else:
                _export_table(book, name, to, output)
            return
        if name is None:
            raise GraderError(f"{system} takes one assignment at a time. Give its NAME.")
        if feedback and not lms.SYSTEMS[system].feedback:
            raise GraderError(
                f"{system} takes no feedback archive. Leave out --feedback, and send the pages "
                f"in reports/{name}/."
            )
        grades = lms.grade_file(book, name, system, worksheet, column, zero_missing)
        _write(grades.data, output)
        notes = [f"Wrote {output}.", *grades.notes] if output else grades.notes
        steps = [lms.SYSTEMS[system].grades.format(output or "this, saved as .csv")]
        if grades.comments and second:
            _write(grades.comments, second)
            notes.append(f"Wrote {second}, with the other students' comments.")
            steps.append("Upload the file of comments in the same way.")
        elif grades.comments:
            notes.append("For a second file, with the other students' comments, give --output.")
        if any(standing.held for standing in book.standings(name)):
            notes.append(
                "Settle those who are held back, with `grader review` for marks, then export again."
            )
        if feedback:
            with _writing(feedback):
                notes += lms.write_feedback(book, name, system, grades.released, feedback)
            steps.append(lms.SYSTEMS[system].feedback.format(feedback))
    _tell([*notes, "", *steps], output)


def _export_autograder(
    course: "Course", name: str, output: Path, minutes: int, memory_mb: int, open_network: bool
) -> None:
    from grader.interop.gradescope.container import Container
    from grader.interop.gradescope.export import export_autograder

    with _writing(output), working(f"Verifying {name}"):
        container = Container(minutes, memory_mb, open_network)
        exported = export_autograder(course, name, output, container)
    for warning in exported.warnings:
        warn(warning)
    lines = [
        f"Wrote {output}. It holds the solutions, so keep it from students.",
        f"On Gradescope, set the autograder's points to {exported.points:g}, allow it {minutes} "
        f"min and {memory_mb} MB, and upload the zip.",
    ]
    if by_hand := [f"{title} ({points:g})" for title, points in exported.by_hand]:
        lines.append(f"Add these to the outline, to mark by hand: {', '.join(by_hand)}.")
    if exported.bonus:
        lines.append(
            f"Up to {count(exported.bonus, 'bonus point')} can come on top, so leave Gradescope's "
            "ceiling on scores off."
        )
    _tell(lines, output)


def _export_leaderboard(
    book: "Gradebook", name: str | None, output: Path | None, names: bool
) -> None:
    from grader.reports import leaderboard_page

    if name is None:
        raise GraderError("A leaderboard is of one assignment. Give its NAME.")
    page = leaderboard_page(book, name, names)
    # Not in reports/NAME/, which must never be shown to the class.
    output = output or Path(f"{name}-leaderboard{'-named' * names}.html")
    _write(page.encode(), output)
    who = "It names students." if names else "Each student's alias is in their own report."
    _tell([f"Wrote {output}. {who}"], output)


def _export_table(book: "Gradebook", name: str | None, to: Format, output: Path | None) -> None:
    from grader.interop import lms, tables

    if name:
        outline = book.outline(name)
        table = tables.assignment_table(outline, book.standings(name), book.metrics(outline))
    elif names := book.assignments():
        table = tables.course_table(names, lms.course_totals(book), book.course.settings)
    else:
        raise GraderError("Nothing is graded yet. Run `grader grade NAME SUBMISSIONS`.")
    if (
        to is Format.XLSX
        and output is None
        and (output := Path(f"{name or 'course'}.xlsx")).exists()
    ):
        raise GraderError(f"{output} exists. To replace it, give --output {output}.")
    _write({Format.CSV: table.csv, Format.JSON: table.json, Format.XLSX: table.xlsx}[to](), output)
    students = table.document["students"]
    notes = [f"Wrote {count(len(students), 'student')} to {output}."] if output else []
    if held := sum(bool(student["held"]) for student in students):
        notes.append(f"{held} of the scores are not final. `held` says why.")
    _tell(notes, output)


def _write(data: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return
    with _writing(output):
        output.write_bytes(data)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise GraderError(f"{path} cannot be written: {error.strerror}.") from None


def _tell(lines: list[str], output: Path | None) -> None:
    for line in "\n".join(lines).splitlines():
        shown = "".join(c if c.isprintable() else " " for c in line)  # names come from students
        print(shown, file=sys.stdout if output else sys.stderr)
