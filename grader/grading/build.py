"""Verifies an assignment and writes its exercise."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from grader.assignment.folder import read_assignment
from grader.assignment.model import Assignment
from grader.course import Course
from grader.errors import GraderError, VerificationError
from grader.grading import downloads
from grader.grading.answer_key import AnswerKey
from grader.grading.leaks import Secrets
from grader.grading.reference import Reference
from grader.grading.runs import Runs
from grader.grading.stub import public_keys, replaced_in, write_exercise
from grader.grading.verification import Findings, verify
from grader.grading.wheel import wheels_in
from grader.kernel.randomness import Seeds
from grader.results.record import Verdict


@dataclass(frozen=True)
class Prepared:
    assignment: Assignment
    keys: list[AnswerKey]  # one for each notebook
    findings: Findings


def prepare(course: Course, name: str, runs: Runs, without_copies: bool = False) -> Prepared:
    """Everything that grading needs. After a build, all of its runs come from the cache."""
    assignment = read_assignment(course.solution(name))
    withheld = _stray_copies(course, assignment) if without_copies else set()
    offered = replace(assignment, files=tuple(f for f in assignment.files if f not in withheld))
    limits, store = course.settings.limits_of(name), downloads.store_of(course, name)
    keys, findings = [], Findings()
    for notebook in assignment.notebooks:
        keys.append(AnswerKey(Reference(offered, notebook, limits, runs, store)))
        verify(keys[-1], findings)
    return Prepared(assignment, keys, findings)


def verified(course: Course, name: str, runs: Runs) -> Prepared:
    """Fair, and fit to be handed out."""
    prepared = prepare(course, name, runs)
    assignment, findings = prepared.assignment, prepared.findings
    secrets, folder = Secrets(assignment, course.settings.limits_of(name)), course.exercise(name)
    found = [
        *(
            leak
            for key in prepared.keys
            for leak in secrets.in_stub(key.notebook, public_keys(key))
        ),
        *filter(None, map(secrets.in_given, assignment.files)),
        *secrets.in_exercise(folder, replaced_in(folder, assignment) | wheels_in(folder)),
    ]
    leaks = list(dict.fromkeys(found))
    findings.warnings += [leak.message for leak in leaks if not leak.refuses]
    refusals = [leak.message for leak in leaks if leak.refuses]
    if problems := refusals + findings.problems + findings.uncaught:
        raise VerificationError("\n\n".join(problems))
    return prepared


def ready_to_grade(course: Course, name: str, runs: Runs) -> Prepared:
    """Unlike `verified`, it allows a leak, and a mistake that an instructor may have forgiven."""
    try:
        prepared = prepare(course, name, runs, without_copies=True)
    except VerificationError as error:
        raise GraderError(
            f"Nobody was graded, since the reference does not earn full marks here.\n{error}"
        ) from None
    if problems := prepared.findings.problems:
        raise GraderError("\n".join(["Nobody was graded, since scores would be wrong.", *problems]))
    return prepared


def build(course: Course, name: str, runs: Runs) -> Prepared:
    prepared = verified(course, name, runs)
    warnings = prepared.findings.warnings
    for key in prepared.keys:
        warnings += _mark_unseeded(key)
    for path in write_exercise(course, prepared.assignment, prepared.keys):
        warnings.append(f"`{path}` is too large to travel in the stub. Hand it out beside it.")
    return prepared


def _stray_copies(course: Course, assignment: Assignment) -> set[str]:
    """Solutions saved in the folder since it was handed out, which students' code could print."""
    name = assignment.name
    secrets, copies = Secrets(assignment, course.settings.limits_of(name)), set()
    cells = (cell for notebook in assignment.notebooks for cell in notebook.cells)
    sources = [cell.solution for cell in cells if cell.kind == "code"]
    sources += [check.source for question in assignment.questions for check in question.checks]
    sources += [module.solution for module in assignment.modules]
    text = "\n".join(sources)
    for path in assignment.files:
        # A module goes by its stem. Nothing else does: `knn.qmd` is not the variable `knn`.
        called = re.escape(path.partition("/")[0].removesuffix(".py"))
        may_be_used = re.search(rf"(?<!\w){called}(?!\w)", text)
        if not may_be_used and not (course.exercise(name) / path).exists():
            with suppress(GraderError):
                if (leak := secrets.in_given(path)) and leak.refuses:
                    copies.add(path)
    return copies


def _mark_unseeded(key: AnswerKey) -> list[str]:
    """A live check must not fail a right answer because the student's own draws differ."""
    planner = key.reference.planner
    seen = key.reference.observations.steps
    drew = [p.slot for step, p in key.reference.plan.pieces.items() if seen[step].states]
    if not any(step.states for step in seen):
        return []
    answers_draw = any(slot and slot.is_code_answer for slot in drew)
    [run] = key.run([planner.plan_reference(seeds=Seeds(cells=1))])
    warnings = []
    for name, question_key in key.keys.items():
        for check in run.score(question_key).checks:
            if check.verdict is Verdict.CORRECT or (check.hidden and not answers_draw):
                continue
            expected = question_key.expected
            expected[check.name] = replace(expected[check.name], needs_seeds=True)
            effect = "it works in grading but not live in the notebook"
            if check.hidden:
                effect = "an answer passes only if it draws just as yours does"
            warnings.append(
                f"{key.reference.at_question(name)}: the check `{check.name}` depends on unseeded "
                f"draws, so {effect}. Set a seed in a given cell, or give it `noisy=True`."
            )
    return warnings
