"""Warns of what is allowed, but seldom meant."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from grader.assignment import code, markers, misplaced
from grader.assignment.model import Cell, Notebook, Variant
from grader.errors import nearest
from grader.grading.answer_key import AnswerKey
from grader.planning.dependencies import Dependencies
from grader.results.key import Expected
from grader.results.observation import Raised
from grader.results.own_hints import entries
from grader.results.spec import Question

_QUOTED = re.compile(r"'(\w+)'")
_ABOUT_NAMES = re.compile(r"\b(re)?nam(e|ing)|\bcall(ed)? (it|your|the)\b|spel", re.IGNORECASE)


def author_slips(key: AnswerKey) -> Iterator[str]:
    yield from key.notebook.warnings
    yield from _missing_pictures(key)
    for question in key.notebook.questions:
        yield from _idle_checks(key, question)
    if not any(question.imported for question in key.notebook.questions):
        yield from _ownership(key)
        yield from _untold_names(key)
    yield from _weak_mistakes(key)


def _missing_pictures(key: AnswerKey) -> Iterator[str]:
    source = "\n".join(cell.solution for cell in key.notebook.cells if cell.kind == "code")
    for cell in (cell for cell in key.notebook.cells if cell.kind == "markdown"):
        for path in sorted(markers.pictures_in(cell.stub) - {*key.reference.assignment.files}):
            if path in source and not (key.reference.assignment.folder / path).exists():
                continue  # the notebook makes it
            yield (
                f"{key.reference.at_cell(cell.number)}: this cell shows `{path}`, which students "
                "do not get. Put it in the assignment's folder, outside hidden/ and `files=`."
            )


def _idle_checks(key: AnswerKey, question: Question) -> Iterator[str]:
    for check in question.checks:
        where = f"{key.reference.at_question(question.name)}: the check `{check.name}`"
        cases = key.reference.result.outcomes(question.name)[check.name].values
        if len(cases) > 1 and len({*cases}) == 1 and not re.search("rng|rand", check.source):
            yield (
                f"{where} gives the same value in all {len(cases)} cases. "
                "Give it a parameter called `rng`, and draw its inputs from that."
            )
        keys = entries(Expected(cases).values[0]).keys()
        for name in (name for name, _ in check.hints if name is not None and name not in keys):
            yield f"{where} has a hint for `{name}`, but returns no dict with that key."
        if code.reads_clock(code.parse(check.source)):
            yield (
                f"{where} reads the clock, so a score may depend on when and where it is graded. "
                "To ask for speed, use `timeout=` or `grader.watch(...).lines`."
            )


def _ownership(key: AnswerKey) -> Iterator[str]:
    """Answers that earn nothing, and questions that ask for nothing. One warning for each cause."""
    notebook, at = key.notebook, key.reference.at_cell
    checked: set[str] = set()  # ids of cells
    for question in notebook.questions:
        *ran, end = key.reference.result.statements(question.name)
        end = replace(end, needs=frozenset(misplaced.read_by(question.checks)))
        checked |= {s.slot.cell.id for s in Dependencies([*ran, end]).behind({end}) if s.slot}
    marked_by_hand = _marked_by_hand(notebook)
    idle = [
        cell
        for question in notebook.questions
        for cell in notebook.answers(question.name)
        if question.name not in marked_by_hand and cell.id not in checked and not cell.is_shared
        if cell.kind == "markdown" or (cell.names and _goes_by_names(question))
    ]
    for question in (q for q in notebook.questions if not notebook.has_answer(q)):
        names, below = (
            misplaced.read_by(question.checks),
            misplaced.answer_below(notebook, question),
        )
        if below and (below in idle or _seems_its_answer(notebook, question, below, names)):
            idle = [cell for cell in idle if cell is not below]
            where = key.reference.at_question(question.name)
            yield f"{where}: {misplaced.move_below(notebook, question)}"
        elif unmarked := misplaced.unmarked(
            notebook, question, names & _asked_for(notebook, question)
        ):
            yield unmarked
    for cell in idle:
        if cell.kind == "markdown":
            yield (
                f"{at(cell.number)}: nobody will mark this written answer, since it belongs to "
                f"`{cell.question}`. Put a question with `manual=True` right below it."
            )
        else:
            yield (
                f"{at(cell.number)}: no check uses the `{cell.names[0]}` that this answer sets, as "
                "far as the code shows. Check it, and see that no cell sets it again first."
            )


def _untold_names(key: AnswerKey) -> Iterator[str]:
    notebook = key.notebook
    texts = [cell.stub for cell in notebook.cells] + [module.stub for module in notebook.modules]
    told = {*re.findall(r"\w+", "\n".join(texts).replace("\\_", "_"))}
    for question in notebook.questions:
        for cell in notebook.answers(question.name):
            for name in sorted(misplaced.read_by(question.checks) & {*cell.names} - told):
                yield (
                    f"{key.reference.at_cell(cell.number)}: `{question.name}` checks `{name}`, a "
                    "name that only your solution has. Ask for it in the prompt, or leave it "
                    "outside the markers."
                )


def _goes_by_names(question: Question) -> bool:
    return not (question.reads_figures or question.files)


def _marked_by_hand(notebook: Notebook) -> set[str]:
    if any(question.whole_notebook for question in notebook.questions):
        return {question.name for question in notebook.questions}
    return {notebook.owner(question).name for question in notebook.questions if question.manual}


def _seems_its_answer(notebook: Notebook, question: Question, below: Cell, names: set[str]) -> bool:
    """It has no prompt of its own, or the question has one; and it is of the kind asked for."""
    *own, asked = misplaced.section(notebook, question)
    between = [cell for cell in notebook.cells if asked.number < cell.number < below.number]
    has_prompt = any(cell.kind == "markdown" for cell in between) or (
        below.kind == "markdown" and below.stub.strip() != markers.WRITTEN_PROMPT
    )
    is_of_its_kind = bool(names & {*below.names}) or (question.manual and below.kind == "markdown")
    return (
        is_of_its_kind
        and not question.whole_notebook
        and (not has_prompt or any(cell.kind == "markdown" for cell in own))
    )


def _asked_for(notebook: Notebook, question: Question) -> set[str]:
    """Any other value that a given cell works out from an answer is a fair thing to check."""
    prompt = "\n".join(c.stub for c in misplaced.section(notebook, question) if c.kind != "code")
    return misplaced.given_functions(notebook) | {*re.findall(r"`(\w+)", prompt)}


def _weak_mistakes(key: AnswerKey) -> Iterator[str]:
    notebook, told = key.notebook, []
    for variant, tried in zip(key.mistakes, key.mistake_tries, strict=True):
        outcomes = tried.run.causes(key.keys[variant.question])
        errors = (outcome.raised for outcome in outcomes.values() if outcome.raised)
        if typo := next((e for e in errors if _is_typo(notebook, variant, e)), None):
            yield (
                f"{key.reference.at_cell(variant.number)}: this mistake fails with {typo}. Only a "
                "student with that very error would get its hint. Correct it, if that is a typo."
            )
        elif tried.result.score < tried.result.max_score:
            told.append(
                (variant, {name: (o.values, str(o.raised)) for name, o in outcomes.items()})
            )
    for (first, seen), (second, same) in combinations(told, 2):
        if (first.question, seen) == (second.question, same) and first.hint != second.hint:
            yield (
                f"{key.reference.at_cell(second.number)}: this mistake gives the same values as "
                f"the one at {notebook.source.within(first.number)}, so a student could get the "
                "wrong hint. Add a check that tells them apart, or merge them."
            )


def _is_typo(notebook: Notebook, variant: Variant, error: Raised) -> bool:
    """An error about a word that nothing else has, unless the hint is about that word."""
    hint = variant.hint or ""
    if error.type in ("SyntaxError", "IndentationError", "TabError"):
        return True
    in_hint = {*re.findall(r"\w+", hint)}
    if error.missing and not re.search(rf"\b{error.missing}\b", variant.source):
        return not _ABOUT_NAMES.search(hint)  # it does not define the answer
    quoted = {*_QUOTED.findall(error.message)}
    if error.type == "UnboundLocalError":  # `total += x` with no start is a student's mistake
        others = {*re.findall(r"\w+", variant.source)} - quoted
        return in_hint.isdisjoint(quoted) and any(nearest(name, others) for name in quoted)
    if error.missing:
        return in_hint.isdisjoint(quoted) and "import" not in hint.lower()
    sources = [c.solution for c in notebook.cells] + [m.solution for m in notebook.modules]
    own = {*re.findall(r"\w+", variant.source)} - {*re.findall(r"\w+", "\n".join(sources))}
    return bool((own - in_hint) & quoted)
