"""Lost marks that only a person can settle."""

import ast
import re
from collections.abc import Iterator, Sequence

from grader import libraries
from grader.assignment import code
from grader.grading.repairs import cells_named
from grader.grading.tries import Tries, Try
from grader.planning.dependencies import Dependencies
from grader.planning.lexing import code_tokens
from grader.planning.named_answers import shared_with
from grader.planning.statements import Kind
from grader.results.key import Key
from grader.results.record import QuestionResult, Verdict
from grader.results.scoring import listed, passed
from grader.results.spec import Question
from grader.text import decoded

_UNSEEN = (
    "This question was added after you got your copy of the notebook, so staff will decide it."
)
# As Python says it, and as pandas does of what only some of its methods need.
_NO_MODULE = re.compile(
    r"(?:No module named '|optional dependency '|Error: `Import )([\w.-]{1,80})"
)
_COPYING = ("copy", "deepcopy", "clone")
_FETCHES = re.compile(r"\b(wget|curl|gdown|kaggle|git clone)\b")


def doubt(tries: Tries, result: QuestionResult, replaced: Sequence[Question]) -> str:
    """What to tell the student, if a marker must look.

    `replaced` are the wrong answers before it, for which follow-through put in the reference's.
    """
    name, match = result.name, tries.match
    if name in match.unseen and result.verdict is Verdict.NOT_ATTEMPTED:
        return _UNSEEN
    if not result.verdict.falls_short or result.hint:  # a known mistake explains it
        return ""
    key = tries.examiner.keys[name]
    if name in match.attempted and _modules_lacking(tries, key, tries.first.not_imported):
        # The names in a hidden check's error could spell out its inputs.
        told = sorted(_modules_lacking(tries, key.public(), tries.first.openly_not_imported))
        what = f"{listed(f'`{module}`' for module in told)}, which" if told else "a package that"
        return f"This uses {what} grading does not have, so staff will look at it."
    if name in match.attempted and _lacks_a_download(tries, name):
        return "This loads a model or file that grading does not have, so staff will look at it."
    steps = _data_changed(tries, name, replaced) if name in match.attempted else set()
    for base in replaced:
        steps |= _steps_read(tries, name, base.name)
        steps |= shared_with(match.template.notebook, match.work, base, match.named.get(name, ()))
    if steps:
        return (
            f"This uses {listed(f'`{step}`' for step in sorted(steps))} from an earlier answer "
            "that is wrong. Staff will look at it, so that one mistake costs marks once."
        )
    return _plot_drawn_again(tries, name) if match.template.reads_figures(name) else ""


def _modules_lacking(tries: Tries, key: Key, missing: Sequence[str]) -> set[str]:
    """Such as `tqdm`, which works on the student's machine, or a helper that was not handed in."""
    question = key.question.name
    match, best = tries.match, tries.best[question]
    lacking = set(_NO_MODULE.findall(_errors(best, key)))
    if not missing:
        return lacking
    modules = (
        path for path in match.template.questions[question].modules if path in match.work.files
    )
    sources = [s.text for s in best.used if s.cell is not None and not s.is_given]
    read = set[str]().union(*(s.words for s in best.used if s.kind is not Kind.IMPORT))
    read.update(*(code_tokens(text.source) for text in match.named.get(question, ())))
    needed = [
        module
        for source in (*sources, *map(match.work.source, modules))
        for alias, module in _imports(source)
        if alias.name == "*" or code.binds(alias) & read
    ]
    files = tries.first.plan.program.own_files
    given = tuple(f"/{module.id}" for module in match.template.notebook.modules)
    helpers = [path for path in files if path.endswith(".py") and not f"/{path}".endswith(given)]
    for module in needed:  # a helper of the student's needs all that it imports
        for path in [p for p in helpers if module.partition(".")[0] in p[:-3].split("/")]:
            helpers.remove(path)
            needed += (module for _, module in _imports(decoded(files[path])))
    for parts in (module.split(".") for module in needed):
        for name in (".".join(parts[: n + 1]) for n in range(len(parts))):
            if any(f".{each}".endswith(f".{name}") for each in missing):  # it may be relative
                lacking.add(name)
                break
    return lacking


def _imports(source: str) -> Iterator[tuple[ast.alias, str]]:
    for node in ast.walk(code.parse(source) or ast.Pass()):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            yield alias, getattr(node, "module", None) or alias.name


def _lacks_a_download(tries: Tries, question: str) -> bool:
    """Such as `gpt2`, where the reference has loaded that model as `openai-community/gpt2`."""
    errors, run = _errors(tries.best[question], tries.examiner.keys[question]), tries.first
    commands = (
        run.line(step, skipped.line)[1]
        for step in run.plan.pieces
        for skipped in run.seen[step].skipped
        if skipped.kind == "shell" and step < run.place(question).snapshot
    )
    if "FileNotFoundError" in errors and any(map(_FETCHES.search, commands)):
        return True
    return any(re.search(library.fails_to_fetch, errors) for library in libraries.ALL)


def _errors(best: Try, key: Key) -> str:
    causes, question = best.run.causes(key), key.question
    outcomes = (*(causes[c.name] for c in question.checks), best.run.failure(question.name))
    return "\n".join(str(each.raised) for each in outcomes if each and each.raised)


def _data_changed(tries: Tries, question: str, replaced: Sequence[Question]) -> set[str]:
    """Given data that a given cell passed to another, failed answer, which changes its argument."""
    used = [*tries.best[question].used, tries.match.template.checkpoints[question]]
    others = {name for name, best in tries.best.items() if not passed(best.result)}
    others -= {question, *(base.name for base in replaced)}
    theirs = (s for s in used if s.answer and s.question in others)
    wrong = {name for s in theirs if s.words.isdisjoint(_COPYING) for name in s.binds}
    if not wrong:
        return set()
    dependencies, changed, read = Dependencies(used), set[str](), set[str]()
    for statement in used:
        read |= changed & dependencies.reads[statement]
        if statement.is_given and any(call.name in wrong for call in statement.calls):
            changed |= dependencies.changes[statement] - statement.changes
        changed -= statement.binds
    return set(filter(str.isidentifier, read))


def _steps_read(tries: Tries, question: str, base: str) -> set[str]:
    """Follow-through mends `slope, intercept = coef`, but not a later answer that reads `coef`."""
    template, used = tries.match.template, tries.best[question].used
    slots = template.answers_to(base)
    right = {s.key for slot in slots for s in slot.solution}
    theirs = (s for s in tries.best[base].used if s.slot in slots and s.kind is not Kind.IMPORT)
    steps = {(s.cell, s.line) for s in theirs if s.cell is not None and s.key not in right}
    statements = [*used, template.checkpoints[question]]
    dependencies, made, read = Dependencies(statements), set[str](), set[str]()
    for statement in statements:
        if (statement.cell, statement.line) in steps:
            made |= dependencies.touches(statement)
            made.update(*(changed for _, changed in statement.functions))  # as by `global mean`
        elif statement.slot not in slots:
            read |= made & dependencies.reads[statement]
            made -= statement.binds
    return set(filter(str.isidentifier, read)) - template.names_of(base)


def _plot_drawn_again(tries: Tries, question: str) -> str:
    """A figure below the answer's may be a correction, or a curiosity."""
    match, first = tries.match, tries.first
    own = {slot for slot in match.template.slots if slot.question == question}
    below, above = set(), None
    for part in match.parts:
        if above in own and not part.landmark:
            below.add(part.cell)
        # Without ids, only what it does says that a cell is the answer's.
        above = part.landmark or next((s.slot for s in part.statements if s.slot), above)
    cells, plots = [], tries.examiner.planner.baseline.plots.get(question, 1)
    for step, piece in first.plan.pieces.items():
        slots = {statement.slot for statement in piece.statements}
        if first.seen[step].plots and piece.cell is not None and slots <= {None, *own}:
            cells += [piece.cell] * (piece.cell in below and (plots <= 0 or slots == {None}))
            plots -= first.seen[step].plots * (slots != {None})
    if not cells:
        return ""
    return f"Staff will look at whether the figure of {cells_named(cells)} is your answer."
