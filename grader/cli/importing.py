"""The `import` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.output import section, warn, working
from grader.errors import GraderError, VerificationError
from grader.text import count

if TYPE_CHECKING:
    from grader.interop.importing import Imported


def import_(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="An nbgrader source folder or course, an Otter master, or a module.",
        ),
    ],
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="What to call it. In a whole course, which to import."
        ),
    ] = None,
) -> None:
    """Turn an nbgrader or Otter assignment into one under solutions/.

    Submissions made from the old tool's stubs then grade as they are. Exits with status 1 if the
    reference fails its own tests.

    Example: grader import ../old-course/source/ps1
    """
    from grader.course import Course
    from grader.grading.runs import open_runs
    from grader.interop.importing import find_sources, import_assignment

    course = Course.find(Path.cwd())
    status = 0
    for each, source in find_sources(path, name).items():
        try:
            with working(f"Importing {each}"), open_runs(course) as runs:
                imported = import_assignment(course, each, source, runs)
            _report(each, imported)
        except GraderError as error:
            typer.echo(f"Error: {error}", err=True)
            status = max(status, error.exit_status)
    raise typer.Exit(status)


def _report(name: str, imported: "Imported") -> None:
    questions = imported.questions
    checks = [check for question in questions for check in question.checks]
    assertions = sum(check.assertion for check in checks)
    print(
        f"Imported solutions/{name}/: {count(len(questions), 'question')} "
        f"({sum(question.manual for question in questions)} manual), "
        f"{count(sum(question.points for question in questions), 'point')}; "
        f"{count(len(checks) - assertions, 'value check')}, {count(assertions, 'assertion')}."
    )
    if assertions:
        print("Assertions run in the student's kernel, where a pass can be forged.")
    section("Not carried over as it was:", imported.notes)
    for warning in imported.warnings:
        warn(warning)
    if imported.problems:
        remedy = f"Correct solutions/{name}/, then run: grader build {name}"
        raise VerificationError("\n".join([*imported.problems, remedy]))
    print(f"Next: grader build {name}")
