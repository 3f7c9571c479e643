"""Each bundled assignment is sound, is handed out as written, and gives nothing away."""

import ast
import json
from base64 import b64decode
from dataclasses import asdict

import pytest

from grader.assignment.model import Role
from grader.assignment.notebook_file import FileCell
from grader.grading.stub import handout_of, is_current
from grader.grading.wheel import wheel_name
from tests.course.bundled import (
    COURSE,
    NAMES,
    assignment,
    run_live,
    solution,
    solved,
    solved_modules,
    stub,
    verdicts,
)

pytestmark = pytest.mark.xdist_group("bundled course")
# Skips Keras's slow data pipelines. tests/running shows that this changes no value.
FAST_KERAS = """
import grader.libraries
for _library in grader.libraries.loaded():
    _library.take_shortcuts()
"""
each = pytest.mark.parametrize("name", NAMES)


def test_these_tests_cover_the_whole_course():
    assert sorted(NAMES) == COURSE.assignments()
    assert sorted(NAMES) == sorted(path.name for path in (COURSE.root / "exercises").iterdir())


@each
def test_is_out_of_twenty(name):
    assert sum(q.points for q in solution(name).questions if not q.bonus) == 20


@each
def test_exercises_are_in_step_with_solutions(name):
    assert is_current(COURSE, assignment(name)), f"Run `grader build {name}` and commit exercises/."


@each
def test_verifies_without_a_warning(name, built):
    findings = built(name).findings
    assert findings.problems == findings.warnings == []


@each
def test_each_mistake_gets_its_own_hint(name, built):
    [key] = built(name).keys
    for variant in key.mistakes:
        tries = key.submit(variant.answers, variant.question)
        assert tries.best[variant.question].result.hint == variant.hint


@each
def test_each_question_has_both_kinds_of_check_and_of_variant(name):
    notebook = solution(name)
    for question in (question for question in notebook.questions if not question.manual):
        variants = [variant for variant in notebook.variants if variant.question == question.name]
        assert {check.hidden for check in question.checks} == {True, False}, question.name
        assert {variant.hint is None for variant in variants} == {True, False}, question.name


@each
def test_a_solved_stub_passes_live_with_no_data_beside_it(name):
    cells = solved(name)
    cells.insert(1 + [cell.kind for cell in cells].index("code", 1), FileCell("code", FAST_KERAS))
    cells = run_live(cells, solved_modules(name))
    signs = ["✎" if question.manual else "✓" for question in solution(name).questions]
    assert [text[0] for text in verdicts(cells)] == signs, verdicts(cells)
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)


def texts_in(data):
    if isinstance(data, dict):
        data = [*data, *data.values()]
    if isinstance(data, list | tuple):
        for item in data:
            yield from texts_in(item)
    elif isinstance(data, str):
        yield data


def handed_out(name):
    """All the text that a student gets, with the first cell unpacked."""
    cells = stub(name)
    handout = handout_of(cells)
    files = [b64decode(data).decode("latin-1") for data in handout.files.values()]
    parts = [asdict(handout), json.loads(handout.layout), files, [cell.source for cell in cells]]
    return "\n".join(texts_in(parts))


def lines_of(source, kind="code"):
    """Its telling lines, both as typed and as the grader reprints code."""
    forms = [source, ast.unparse(ast.parse(source))] if kind == "code" else [source]
    lines = (line.partition("  #")[0].strip() for form in forms for line in form.split("\n"))
    return {line for line in lines if len(line) > 10 and not line.startswith(("import ", "from "))}


@each
def test_the_stub_holds_no_solution_hidden_check_or_variant(name):
    notebook, text = solution(name), handed_out(name)
    answers = [(c.stub, c.solution, c.kind) for c in notebook.cells if c.role is Role.ANSWER]
    answers += [(module.stub, module.solution, "code") for module in notebook.modules]
    checks = [check for question in notebook.questions for check in question.checks]

    def sources(hidden):
        chosen = (check for check in checks if check.hidden is hidden)
        return [source for check in chosen for source in (check.source, check.judge) if source]

    prompts = set().union(*(lines_of(given, kind) for given, _, kind in answers))
    solutions = set().union(*(lines_of(right, kind) for _, right, kind in answers)) - prompts
    assert [line for line in solutions if line in text] == []

    public = [*sources(hidden=False), *(cell.stub for cell in notebook.cells)]
    assert all(source in text for source in public)
    secrets = [*sources(hidden=True), *(variant.source for variant in notebook.variants)]
    lines = set().union(*map(lines_of, secrets)) - prompts
    private = {line for line in lines if not any(line in source for source in public)}
    assert private
    assert [line for line in private if line in text] == []
    assert [check.name for check in checks if check.hidden and check.name in text] == []


@each
def test_only_the_stub_and_its_data_are_handed_out(name):
    folder = COURSE.exercise(name)
    files = assignment(name).files
    assert set(handout_of(stub(name)).files) == set(files)
    written = {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*")}
    assert written - {wheel_name()} == {f"{name}.ipynb", *files, *solved_modules(name)}
