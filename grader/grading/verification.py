"""Finds where an assignment is unfair or weak: what passes that should not, and the reverse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from grader import libraries, values
from grader.assignment import code, misplaced
from grader.assignment.model import Notebook, Role, Variant
from grader.assignment.named import blanked
from grader.grading.answer_key import AnswerKey, first_failure, staff_text
from grader.grading.author_slips import author_slips
from grader.grading.tries import Tries
from grader.kernel.randomness import Seeds
from grader.results.record import Verdict
from grader.results.scoring import passed
from grader.results.spec import Question


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)  # would make scores wrong
    uncaught: list[str] = field(default_factory=list)  # an instructor may forgive one on a regrade
    warnings: list[str] = field(default_factory=list)


def verify(key: AnswerKey, findings: Findings) -> None:
    notebook = key.notebook
    alternatives = [variant for variant in notebook.variants if variant.hint is None]
    built_on = [question for question in notebook.questions if question.builds_on]
    blank, *tried = key.reference.runs.in_order(
        [
            partial(key.submit, _untouched(notebook)),
            *(partial(key.submit, v.answers) for v in alternatives),
            *(partial(key.submit, blanked(notebook, q), q.name) for q in built_on),
        ]
    )
    for question in notebook.questions:
        listed = findings.warnings if question.imported else findings.problems
        listed += _free_marks(key, question, blank, "the untouched stub")
    for variant, tries in zip(alternatives, tried, strict=False):
        for name, best in tries.best.items():
            if check := first_failure(best.result):
                remedy = "If it is right, loosen the check; if not, make it a `%%mistake`."
                if check.verdict in (Verdict.ERROR, Verdict.NOT_ATTEMPTED):
                    remedy = "It gives the check no value. Correct it."
                findings.problems.append(
                    f"{key.reference.at_cell(variant.number)}: this alternative loses points on "
                    f"`{name}`. {remedy}\n{_in_variant(notebook, variant, staff_text(check))}"
                )
                break
    for question, tries in zip(built_on, tried[len(alternatives) :], strict=True):
        what = "an untouched answer on top of the reference's earlier ones"
        findings.problems += _free_marks(key, question, tries, what)
    for variant, best in zip(key.mistakes, key.mistake_tries, strict=True):
        if passed(best.result) or 0 < best.result.max_score <= best.result.score:
            findings.uncaught.append(
                f"{key.reference.at_cell(variant.number)}: this mistake loses no points on "
                f"`{variant.question}`. {_uncaught_remedy(notebook, variant)}"
            )
    for question, finding in _left_to_chance(key):
        (findings.warnings if question.imported else findings.problems).append(finding)
    for question, finding in key.doubtful_zeros():
        (findings.warnings if question.imported else findings.uncaught).append(finding)
    findings.warnings += [*key.reference.warnings(), *author_slips(key), *_forgeable(key)]


def _uncaught_remedy(notebook: Notebook, variant: Variant) -> str:
    for cell in notebook.cells:
        if cell.id == variant.replaces and cell.question != variant.question and not cell.is_shared:
            return f"It stands in for an answer to `{cell.question}`. Move it right below that."
    return "Add a check that catches it, or, if it is in fact right, make it an `%%alternative`."


def _in_variant(notebook: Notebook, variant: Variant, text: str) -> str:
    """It ran in the place of an answer cell, whose lines are not its own."""
    for cell in notebook.cells:
        if cell.id == variant.replaces:
            text = re.sub(rf"\bcell {cell.number}, line \d+", "the alternative", text)
    return notebook.source.with_lines(text)


def _left_to_chance(key: AnswerKey) -> Iterator[tuple[Question, str]]:
    """Our seeds make two runs agree, yet a right answer may start from other weights."""
    planner = key.reference.planner
    loaded = (library for library in libraries.ALL if library.name in planner.preload.modules)
    if not any(library.has_random_weights for library in loaded):
        return
    [run] = key.run([planner.plan_reference(seeds=Seeds(models=1))])
    for name, question_key in key.keys.items():
        if check := first_failure(run.score(question_key)):
            yield (
                question_key.question,
                f"{key.reference.at_question(name)}: the check `{check.name}` fails when the "
                "reference starts from other random weights, so right answers would fail too. Give "
                "it `noisy=True`, a bound or a wider tolerance, or draw its inputs from `rng`.\n"
                f"{key.notebook.source.with_lines(staff_text(check))}",
            )


def _untouched(notebook: Notebook) -> dict[str, str | None]:
    cells = {cell.id: cell.stub for cell in notebook.cells if cell.role is Role.ANSWER}
    files = dict.fromkeys(path for question in notebook.questions for path in question.files)
    return files | cells | {module.id: module.stub for module in notebook.modules}


def _free_marks(key: AnswerKey, question: Question, tries: Tries, what: str) -> list[str]:
    result = tries.best[question.name].result
    free = {check.name for check in result.checks if check.score and result.score}
    earning = [check for check in question.checks if check.name in free]
    if not earning:
        return []
    notebook, read = key.notebook, misplaced.read_by(earning)
    answers = notebook.answers(question.name)
    # The data that an answer works on is no forgotten answer.
    data = set[str]().union(*(code.reads(cell.tree) for cell in answers))
    data |= misplaced.read_by(check for check in question.checks if check.name not in free)
    names = read & {*question.names} or read - (data - misplaced.given_functions(notebook))
    found = f"{what} earns points from {', '.join(f'`{check.name}`' for check in earning)}"
    remedy = "check something that needs the student's answer, or make a rule `required=True`."
    if blame := misplaced.unmarked(notebook, question, names):
        return [f"{blame}\nAs it is, {found}. If the cell is meant to be given, {remedy}"]
    remedy = misplaced.move_below(notebook, question) or f"Mark the solution, {remedy}"
    for cell in answers:
        own = set[str]().union(*(code.binds(code.parse(check.source)) for check in earning))
        if hidden := sorted(own & {*cell.names}):
            remedy = f"This cell sets `{hidden[0]}` itself, which hides the student's. Remove that."
        elif read & {*cell.names}:
            remedy = (
                f"See that the markers at {notebook.source.within(cell.number)} enclose all of the "
                "solution, or else check more of it, or make a rule `required=True`."
            )
    return [f"{key.reference.at_question(question.name)}: {found}. {remedy}"]


def _forgeable(key: AnswerKey) -> Iterator[str]:
    for name, question_key in key.keys.items():
        if assertions := [f"`{c.name}`" for c in question_key.question.checks if c.assertion]:
            yield (
                f"{key.reference.at_question(name)}: a student's code could forge a pass of "
                f"{', '.join(assertions)}, since assertions are decided in their kernel."
            )
        for check in question_key.question.checks:
            expected = question_key.expected[check.name].values
            if (
                check.points
                and not check.assertion
                and all(values.preview(value) == "True" for value in expected)
            ):
                yield (
                    f"{key.reference.at_question(name)}: the check `{check.name}` returns `True`, "
                    "which a student's code can fake and the grader cannot explain. Return the "
                    "values that it compares."
                )
