"""The command table. Each command is a plain function in a module beside this one."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli import author, doctor, export, grade, importing, lms, mail, marks, report, review
from grader.log import keep_log

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mlgrader {version('mlgrader')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show each run, and the traceback of any fault.")
    ] = False,
) -> None:
    """Grade machine-learning notebook exercises.

    Commands work on the course in or above the current folder. To see it all: grader demo
    """
    keep_log(Path.cwd(), verbose)


for command in (
    author.check,
    author.init,
    author.demo,
    author.build,
    grade.grade,
    grade.status,
    review.review,
    report.report,
    export.export,
    lms.login,
    lms.pull,
    lms.push,
    mail.mail,
    marks.override,
    marks.extend,
    marks.excuse,
    marks.choose,
    doctor.doctor,
):
    app.command()(command)
app.command("import")(importing.import_)
