"""`grader grade` and `grader status`."""

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.marks import Name, print_changes_under_marks, rewrite_reports
from grader.cli.output import label, progress, section, warn, working
from grader.errors import GraderError
from grader.text import count

if TYPE_CHECKING:
    from grader.course import Course
    from grader.gradebook import Change, Gradebook, Standing
    from grader.grading.runs import Runs
    from grader.grading.whole_class import GradedClass, Intake

Jobs = Annotated[
    int | None, typer.Option(min=1, help="Notebooks to run at once. By default, cores + 1.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the notebooks on this Dask scheduler.")
]
NoSandbox = Annotated[
    bool,
    typer.Option(
        "--no-sandbox", help="Run students' code with all of your access, even to an LMS's token."
    ),
]
_ANOTHER_COUNTS = {
    "latest": "These files are an earlier attempt. The later one counts, unless you add --replace:",
    "best": "These files do not count, as another attempt is the best:",
    "chosen": "These files do not count, as another attempt was chosen with `grader choose`:",
}


def grade(
    name: Name,
    submissions: Annotated[
        Path | None,
        typer.Argument(
            metavar="[SUBMISSIONS]",
            help="A folder, or the zip from your LMS. Leave it out to regrade from the gradebook.",
        ),
    ] = None,
    worksheet: Annotated[
        Path | None, typer.Option(help="The LMS's grade sheet, or a class list (CSV or xlsx).")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Make these files count, even over a later attempt.")
    ] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Grade a class, store the results and write the reports.

    Example: grader grade knn downloads/knn.zip --worksheet grades.csv
    """
    from grader.course import Course
    from grader.grading.runs import open_runs

    course = Course.find(Path.cwd())
    name = course.name_of(name)
    if not submissions and name not in course.assignments() and Path(name).exists():
        raise GraderError(f"Name the assignment first: grader grade NAME {name}")
    course.solution(name)
    if (worksheet or replace) and not submissions:
        option = "--worksheet" if worksheet else "--replace"
        raise GraderError(f"{option} goes with SUBMISSIONS. Name the folder or zip as well.")
    source = submissions and submissions.resolve()
    protected = [source] if source else []
    with open_runs(
        course,
        jobs=jobs,
        confined=not no_sandbox,
        protected=protected,
        cluster=cluster,
        start_early=bool(source),
    ) as runs:
        grade_with(course, name, runs, source, worksheet and worksheet.resolve(), replace)


def grade_with(
    course: "Course",
    name: str,
    runs: "Runs",
    source: Path | None,
    worksheet: Path | None,
    replace: bool = False,
) -> None:
    """Grades the files in `source`, or else what the gradebook holds."""
    from grader.assignment.folder import read_assignment
    from grader.gradebook import Gradebook
    from grader.interop.lms import intake

    with Gradebook.open(course) as book:
        if source:
            assignment = read_assignment(course.solution(name))
            own_files = [each.name for each in assignment.notebooks]
            own_files += [module.id for module in assignment.modules]
            with intake(book, name, source, worksheet, replace, own_files) as received:
                if not received.submissions and not received.unmatched:
                    raise _no_submissions(source)
                grade_and_print(book, name, runs, received)
        elif book.submissions(name):
            grade_and_print(book, name, runs, None)
        else:
            raise _no_submissions("the gradebook")


def _no_submissions(place: object) -> GraderError:
    return GraderError(
        f"There are no submissions in {place}. "
        "Name a folder of STUDENT.ipynb files or STUDENT/ folders, or an LMS's zip."
    )


def grade_and_print(book: "Gradebook", name: str, runs: "Runs", intake: "Intake | None") -> None:
    from grader.grading.build import ready_to_grade
    from grader.grading.whole_class import grade_class

    started = time.monotonic()
    with working(f"Verifying {name}"):
        prepared = ready_to_grade(book.course, name, runs)
    for mistake in prepared.findings.uncaught:
        warn(mistake)
    bar = partial(progress, description=f"Grading {name}")
    graded = grade_class(book, prepared, runs, intake, bar)
    with working("Writing reports"):
        folder, print_other_assignments = rewrite_reports(book.course, name)

    system = f" from {intake.system}" if intake and intake.system != "folder" else ""
    print(
        f"Graded {count(graded.submissions, 'submission')}{system} for {name} in "
        f"{time.monotonic() - started:.1f} s; {count(graded.runs, 'notebook')} had to run."
    )
    _print_class(graded)
    print_other_assignments()
    if intake:
        section("Files that match nobody:", intake.unmatched)
        section("Notes:", intake.notes)
    print(f"Reports: {folder / 'index.html'}")


def _moves(before: list["Standing"], after: list["Standing"], changes: list["Change"]) -> list[str]:
    """Each final score that moved, and then its parts. Marks and lateness count in both."""

    def parts(standing: "Standing") -> dict[str, float]:
        return {q.name: q.score for q in standing.questions} | {"late penalty": -standing.penalty}

    def move(old: float, new: float) -> str:
        return f"{old or 0:.4g} to {new or 0:.4g} ({round(new - old, 6) or 0:+.4g})"

    earlier, lines = {s.student.id: s for s in before if not s.missing}, []
    for now in (standing for standing in after if standing.student.id in earlier):
        then, who = earlier[now.student.id], label(now.student)
        total, old, new = move(then.score, now.score), parts(then), parts(now)
        if then.waiting or any(q.needs_regrade for q in then.questions):
            # A run was interrupted, and only the automatic scores from before it are known.
            own = [change for change in changes if change.student.id == now.student.id]
            total = f"now {now.score:.4g}"
            old = {f"the checks of {c.question}": c.before or 0 for c in own}
            new = {f"the checks of {c.question}": c.after or 0 for c in own}
        pairs = {part: (old.get(part, 0), new.get(part, 0)) for part in new | old}
        if moved := [f"{who}, {p}: {move(a, b)}" for p, (a, b) in pairs.items() if round(b - a, 6)]:
            lines += [f"{who}: {total} in all" + ", so far" * bool(now.held), *moved]
    return lines


def _print_class(graded: "GradedClass") -> None:
    from grader.results.record import Verdict

    standings = graded.after
    if read := [s for s in standings if s.was_graded and not s.faulty]:
        scores = [standing.score for standing in read]
        print(
            f"Scores out of {read[0].max_score:g}: mean {sum(scores) / len(scores):.1f}, "
            f"lowest {min(scores):.4g}, highest {max(scores):.4g}."
        )
    changes = print_changes_under_marks(standings, graded.changes)
    section("Scores that moved:", _moves(graded.before, standings, changes))
    section(
        "Could not be graded, or not in full:",
        [f"{label(s.student)}: {s.problem}" for s in standings if s.problem],
    )
    stale = [f"{label(s.student)}, {q.name}" for s in standings for q in s.questions if q.stale]
    section("Marks given to an answer that has since changed:", stale)
    missing = [label(s.student) for s in standings if s.missing and not s.excused]
    section("Sent nothing:", missing, rest="see the staff page")
    answers = (question for s in standings if not s.excused for question in s.questions)
    if unmarked := sum(question.verdict is Verdict.NEEDS_MARKING for question in answers):
        print(f"{count(unmarked, 'answer')} to mark: run `grader review`.")
    section(
        "One mark was given to answers whose pictures or files differ. Mark them again:",
        [f"{label(student)}, {question}" for student, question in graded.marked_as_one],
    )
    section(
        "The grader failed on these. Put the cause right, and run the command again:",
        [f"{label(student)}: {fault}" for student, fault in graded.faults],
    )
    for rule, heading in _ANOTHER_COUNTS.items():
        section(heading, [label(s.student) for s in graded.passed_over if s.counts_as == rule])


def status() -> None:
    """Show where each assignment stands, and the next command to run.

    Example: grader status
    """
    from dataclasses import astuple

    from grader.course import Course
    from grader.gradebook import Gradebook
    from grader.grading.status import statuses

    with Gradebook.open(Course.find(Path.cwd())) as book:
        rows = [tuple(map(str, astuple(status))) for status in statuses(book)]
    if not rows:
        print("There are no assignments yet. Put a notebook in solutions/NAME/.")
        return
    rows.insert(
        0, ("Assignment", "Built", "Graded", "Missing", "Unmarked", "Late", "Faulty", "Next")
    )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
