"""nbgrader's `### AUTOTEST` lines, which test whatever the reference gives."""

import ast
import re
from pathlib import Path

from grader.errors import GraderError
from grader.interop.importing.model import Comparison, Step, Templates
from grader.interop.importing.reading.settings import read_yaml
from grader.interop.importing.steps import steps_of

FILE = "autotests.yml"
LINE = re.compile(r"^([ \t]*)#(.*?)AUTOTEST(.*)$", re.MULTILINE)
_SNIPPET = re.compile(r"\{\{\s*snippet\s*\}\}")
_ITSELF, _ITS_TYPE = "{{snippet}}", "type({{snippet}})"
_BY_VALUE = {"default": [_ITSELF]}


def read_templates(folders: list[Path]) -> Templates:
    """From the first of these folders that has the file."""
    path = next((folder / FILE for folder in folders if (folder / FILE).is_file()), None)
    if path is None:
        return _BY_VALUE
    try:
        kernels = read_yaml(path.read_bytes())
        by_type = (kernels.get("python3") or kernels["python"])["templates"]
        return _BY_VALUE | {
            kind: [_SNIPPET.sub(_ITSELF, test["test"]) for test in tests]
            for kind, tests in by_type.items()
        }
    except (GraderError, LookupError, TypeError, AttributeError):
        raise GraderError(
            f"{path} has no readable `templates` for `python3`. Correct it, or remove it to have "
            "each AUTOTEST compare the value itself."
        ) from None


def is_hashed(line: str) -> bool:
    return bool((found := LINE.match(line)) and "HASHED" in found[2])


def steps_with_autotests(source: str, templates: Templates) -> list[Step]:
    steps, start = [], 0
    for line in LINE.finditer(source):
        if line[1]:
            raise GraderError("an indented AUTOTEST cannot be imported. Move it out of its block.")
        steps += steps_of(source[start : line.start()])
        start = line.end()
        for snippet in filter(None, map(str.strip, line[3].split(";"))):
            steps += (Step(step.text, True, templates) for step in steps_of(snippet))
    return steps + steps_of(source[start:])


def expand(autotest: Step, type_text: str) -> list[Step]:
    """What is tested of a value whose type prints as `type_text`."""
    templates = autotest.templates or _BY_VALUE
    kind = type_text.removeprefix("<class '").removesuffix("'>")
    tests = list(templates.get(kind) or templates["default"])
    if _ITSELF in tests:  # which makes its length, its keys and so on right too
        tests = [test for test in tests if test in (_ITS_TYPE, _ITSELF)]
    source = "\n".join(f"{test}.__name__" if test == _ITS_TYPE else test for test in tests)
    steps = steps_of(source.replace(_ITSELF, ast.unparse(autotest.node)))
    return [Step(s.text, is_bare=True, comparison=Comparison(ast.unparse(s.node))) for s in steps]
