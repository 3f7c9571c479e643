"""Whether an answer needs a package or download that the student had, and grading has not."""

import ast
import re
from collections.abc import Iterator, Sequence

from grader import libraries
from grader.assignment import code
from grader.grading.tries import Tries, Try
from grader.planning.lexing import code_tokens
from grader.planning.statements import Kind
from grader.results.key import Key
from grader.results.scoring import listed
from grader.text import decoded

# As Python says it, and as pandas does of what only some of its methods need.
_NO_MODULE = re.compile(
    r"(?:No module named '|optional dependency '|Error: `Import )([\w.-]{1,80})"
)
_FETCHES = re.compile(r"\b(wget|curl|gdown|kaggle|git clone)\b")


def lacking(tries: Tries, question: str) -> str:
    """What to tell the student, if it does."""
    key = tries.examiner.keys[question]
    if _modules_lacking(tries, key, tries.first.not_imported):
        # The names in a hidden check's error could spell out its inputs.
        told = sorted(_modules_lacking(tries, key.public(), tries.first.openly_not_imported))
        what = f"{listed(f'`{module}`' for module in told)}, which" if told else "a package that"
        return f"This uses {what} grading does not have, so staff will look at it."
    if _lacks_a_download(tries, question):
        return "This loads a model or file that grading does not have, so staff will look at it."
    return ""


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
    return code.imports_by_alias(ast.walk(code.parse(source) or ast.Pass()))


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
