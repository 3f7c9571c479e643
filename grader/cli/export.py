"""`grader export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.output import warn, working
from grader.errors import GraderError
from grader.text import count

if TYPE_CHECKING:
    from grader.course import Course
    from grader.gradebook import Gradebook
    from grader.interop.lms.uploads import GradeFile

ZeroMissing = Annotated[
    bool, typer.Option("--zero-missing", help="Give 0 in the LMS to those who sent nothing.")
]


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
    zero_missing: ZeroMissing = False,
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
    name = name and course.name_of(name)
    has_lms_options = feedback or worksheet or column or zero_missing
    _refuse_overwriting(course, output, output and _comments_file(output), feedback, worksheet)
    if names and to is not Format.LEADERBOARD:
        raise GraderError("--names is only for --to leaderboard. Leave it out.")
    if to is Format.GRADESCOPE:
        if not (name and output) or has_lms_options:
            raise GraderError(
                "--to gradescope needs NAME and --output FILE.zip, and takes no LMS's options."
            )
        _export_autograder(course, name, output, minutes, memory_mb, allow_open_network)
        return
    if has_lms_options and system not in lms.SYSTEMS:
        own = "--output and --names" if to is Format.LEADERBOARD else "--output"
        raise GraderError(f"--to {to} takes only {own}. The other options are an LMS's.")
    with Gradebook.open(course) as book:
        if to is Format.LEADERBOARD:
            _export_leaderboard(book, name, output, names)
        elif system not in lms.SYSTEMS:
            _export_table(book, name, to, output)
        elif name is None:
            raise GraderError(f"{system} takes one assignment at a time. Give its NAME.")
        elif feedback and not lms.SYSTEMS[system].feedback:
            raise GraderError(
                f"{system} takes no feedback archive. Leave out --feedback, and send the pages "
                f"in reports/{name}/."
            )
        else:
            grades = lms.grade_file(book, name, system, worksheet, column, zero_missing)
            _export_uploads(book, name, system, grades, output, feedback)


def _refuse_overwriting(course: "Course", *given: Path | None) -> None:
    kept = [Path(f"{course.gradebook}{ending}") for ending in ("", "-journal", "-wal", "-shm")]
    paths = [path.resolve() for path in (*given, *kept, course.root / "course.toml") if path]
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise GraderError(
            f"That would overwrite {twice.name}, which this command also uses. "
            "Give each output a name of its own."
        )


def _comments_file(output: Path) -> Path:
    return output.parent / f"{output.stem}-comments{output.suffix}"


def _export_uploads(
    book: "Gradebook",
    name: str,
    system: str,
    grades: "GradeFile",
    output: Path | None,
    feedback: Path | None,
) -> None:
    from grader.interop.lms import SYSTEMS, write_feedback

    _write(grades.data, output)
    notes = [f"Wrote {output}.", *grades.notes] if output else grades.notes
    steps = [SYSTEMS[system].grades.format(output or "this, saved as .csv")]
    if grades.comments and output:
        _write(grades.comments, second := _comments_file(output))
        notes.append(f"Wrote {second}, with the other students' comments.")
        steps.append("Upload the file of comments in the same way.")
    elif grades.comments:
        notes.append("For a second file, with the other students' comments, give --output.")
    if feedback:
        with _writing(feedback):
            notes += write_feedback(book, name, system, grades.released, feedback)
        steps.append(SYSTEMS[system].feedback.format(feedback))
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
    from grader.interop.tables import table_of

    table, notes = table_of(book, name)
    if to is Format.XLSX and output is None:
        output = Path(f"{name or 'course'}.xlsx")
        if output.exists():
            raise GraderError(f"{output} exists. To replace it, give --output {output}.")
    _write({Format.CSV: table.csv, Format.JSON: table.json, Format.XLSX: table.xlsx}[to](), output)
    if output:
        notes.insert(0, f"Wrote {count(len(table.document['students']), 'student')} to {output}.")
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
    """Without an output file, standard output has the data, so messages keep out of it."""
    for line in lines:
        print(line, file=sys.stdout if output else sys.stderr)
