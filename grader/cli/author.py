"""Commands that run the user's own code: `init`, `build`, `check` and `demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.output import section, warn, working
from grader.errors import GraderError
from grader.text import count

if TYPE_CHECKING:
    from grader.course import Course
    from grader.grading.build import Prepared
    from grader.grading.runs import Runs


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make it.")],
    old: Annotated[
        Path | None,
        typer.Option("--from", metavar="OLD", help="Copy this course, without students or dates."),
    ] = None,
) -> None:
    """Make a new course, with one example assignment or from last year's.

    Example: grader init my-course
    """
    from grader.demo.new_course import init_course, init_next_course

    if old:
        print(*init_next_course(folder, old), sep="\n")
    else:
        init_course(folder)
        print(f"Made a course in {folder}. Each assignment is a folder under solutions/.")
    print(f"Next: cd {folder}, then `grader build`.")


def build(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The assignment. By default, all.")
    ] = None,
    mutate: Annotated[
        bool, typer.Option("--mutate", help="List small changes to the solution that still pass.")
    ] = False,
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Also write worked solutions to worked/NAME/.")
    ] = False,
) -> None:
    """Verify an assignment and write what students get to exercises/NAME/.

    Example: grader build knn --mutate
    """
    from grader.course import Course
    from grader.grading.runs import open_runs
    from grader.grading.worked import write_worked

    course = Course.find(Path.cwd())
    names = [course.name_of(name)] if name else course.assignments()
    if not names:
        raise GraderError("There are no assignments. Put a notebook in solutions/NAME/.")
    status = 0
    for each in names:
        try:
            with open_runs(course) as runs:
                prepared = build_one(course, each, runs)
                if solutions:
                    write_worked(course, prepared.assignment)
                    print(f"Wrote worked/{each}/, with the answers: share it after the deadline.")
                if mutate:
                    _print_survivors(prepared)
        except GraderError as error:
            typer.echo(f"Error: {error}", err=True)
            status = max(status, error.exit_status)
    raise typer.Exit(status)


def build_one(course: "Course", name: str, runs: "Runs") -> "Prepared":
    from grader.grading.build import build
    from grader.grading.wheel import wheel_name

    with working(f"Verifying {name}"):
        prepared = build(course, name, runs)
    for warning in prepared.findings.warnings:
        warn(warning)
    questions = list(prepared.assignment.questions)
    variants = [v for notebook in prepared.assignment.notebooks for v in notebook.variants]
    points = count(sum(q.points for q in questions if not q.bonus), "point")
    if bonus := sum(q.points for q in questions if q.bonus):
        points += f" and {count(bonus, 'bonus point')}"
    mistakes = sum(variant.hint is not None for variant in variants)
    print(
        f"Built exercises/{name}/: {count(len(questions), 'question')}, "
        f"{points}; {count(mistakes, 'mistake')} caught, "
        f"{count(len(variants) - mistakes, 'alternative')} accepted."
    )
    modules = [f"{module.id}, without its solutions" for module in prepared.assignment.modules]
    handed_out = [*modules, *prepared.assignment.files]
    section("Handed out with it:", handed_out, rest=f"see exercises/{name}/")
    print(f"Hand out the whole folder: the checks run from {wheel_name()}.")
    return prepared


def _print_survivors(prepared: "Prepared") -> None:
    from grader.grading.mutation import survivors

    for key in prepared.keys:
        source = key.notebook.source
        with working(f"Trying changes to {source.name}"):
            alive, tried = survivors(key)
        print(f"{source.name}: {len(alive)} of {count(tried, 'change')} still earn full marks.")
        for mutant in alive:
            place = source.with_lines(mutant.place)
            print(f"  {place} ({mutant.question}): `{mutant.before}` to `{mutant.after}`")


def check(
    work: Annotated[
        Path, typer.Argument(metavar="[WORK]", help="Your saved notebook, script or folder.")
    ] = Path(),
) -> None:
    """Run your notebook in a fresh kernel, as grading will, and show the public checks.

    Exits with status 1 if one fails, or if a file to hand in is missing.

    Example: grader check knn.ipynb
    """
    from grader.grading.self_check import notebooks_for, self_check

    notebooks, status = notebooks_for(work), 0
    for notebook in notebooks:
        with working(f"Running {notebook.name}"):
            feedback = self_check(notebook, work)
        print(f"{notebook.name}\n" * (len(notebooks) > 1) + repr(feedback))
        status |= not feedback.complete
    raise typer.Exit(status)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A new folder.")] = Path("demo"),
    everything: Annotated[
        bool, typer.Option("--all", help="Grade every assignment, not one of each style.")
    ] = False,
) -> None:
    """Grade a simulated class on the bundled course, in a folder of its own.

    Example: grader demo
    """
    from grader.assignment.folder import read_assignment
    from grader.cli.grade import grade_with
    from grader.demo.simulation import SAMPLE, demo_course, missing_packages, simulate_class
    from grader.gradebook import Gradebook
    from grader.grading.runs import open_runs
    from grader.reports import leaderboard_page

    course = demo_course(folder)
    graded, leaderboards = [], []
    for name in course.assignments() if everything else SAMPLE:
        if missing := missing_packages(read_assignment(course.solution(name))):
            print(f"Left out {name}. To add it: pip install {' '.join(missing)}\n")
            continue
        with open_runs(course) as runs:
            submissions = simulate_class(course, build_one(course, name, runs).assignment)
            grade_with(course, name, runs, submissions, None)
        graded.append(name)
        with Gradebook.open(course) as book:
            if book.outline(name).metrics:
                leaderboards.append(course.root / f"{name}-leaderboard.html")
                leaderboards[-1].write_text(leaderboard_page(book, name), encoding="utf-8")
        print()
    if graded:
        print(f"The reports are in {course.root / 'reports'}. Start with:")
        print(f"  {(course.reports(graded[0]) / 'index.html').as_uri()}")
        for page in leaderboards:
            print(f"The contest's leaderboard:\n  {page.as_uri()}")
        print(f"To mark the written answers: cd {folder}, then `grader review`.")
    if not everything:
        print(f"For all {len(course.assignments())} assignments, run it again with --all.")
