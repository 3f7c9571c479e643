"""Writes nbgrader and Otter notebooks from text, and students' copies of their stubs.

`# --- KIND [ID [POINTS]]` starts a cell. In an Otter test, lines after `#= ` are its saved result
and lines after `#~ ` what it printed.
"""

import json
import re
from dataclasses import dataclass, field
from textwrap import dedent

_FLAGS = {
    "answer": {"solution": True},
    "test": {"grade": True},
    "manual": {"grade": True, "solution": True},
    "written": {"grade": True, "solution": True},
    "task": {"task": True, "locked": True},
}
_KINDS = {"markdown": "markdown", "written": "markdown", "task": "markdown", "raw": "raw"}


@dataclass(frozen=True)
class Student:
    answers: dict[str, str]  # by cell id, in place of the right ones
    loses: dict[str, float] = field(default_factory=dict)  # scores below full marks
    old_scores: dict[str, float] = field(default_factory=dict)  # where the old tool's differ


def notebook(text):
    parts = re.split(r"^# --- (.*)\n", dedent(text).lstrip("\n"), flags=re.M)[1:]
    pairs = enumerate(zip(parts[::2], parts[1::2], strict=True))
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return {
        "cells": [
            _cell(number, source.strip("\n"), *head.split()) for number, (head, source) in pairs
        ],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def _cell(number, source, kind, name=None, points=None):
    cell = {"cell_type": _KINDS.get(kind, "code"), "id": name or f"c{number}", "metadata": {}}
    if kind in _FLAGS:
        flags = {"grade": False, "solution": False, "task": False, "locked": False, **_FLAGS[kind]}
        flags |= {"points": float(points)} if points else {}
        cell |= {"id": f"c{number}"}
        cell["metadata"]["nbgrader"] = {"schema_version": 3, "grade_id": name, **flags}
    if cell["cell_type"] == "code":
        printed, result = ("\n".join(re.findall(f"(?m)^#{m} (.*)", source)) for m in "~=")
        stream = {"output_type": "stream", "name": "stdout", "text": printed + "\n"}
        shown = {"output_type": "execute_result", "data": {"text/plain": result}, "metadata": {}}
        outputs = [stream] * bool(printed) + [shown | {"execution_count": 1}] * bool(result)
        cell |= {"execution_count": 1, "outputs": outputs}
        source = re.sub(r"\n#[~=] .*", "", source)
    return cell | {"source": source}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content, indent=1) if isinstance(content, dict) else dedent(content)
    path.write_text(text)
    return path


def filled(stub, answers):
    """The stub with these answers typed into their cells."""

    def typed(cell):
        name = cell["metadata"].get("nbgrader", {}).get("grade_id") or cell.get("id")
        return cell | {"source": dedent(answers[name]).strip("\n")} if name in answers else cell

    return stub | {"cells": [typed(cell) for cell in stub["cells"]]}


def nbgrader_stub(source):
    """What `nbgrader generate_assignment` makes, but for checksums and AUTOTEST lines."""

    def released(cell):
        prompt = "{0}# YOUR CODE HERE\n{0}raise NotImplementedError()"
        prompt = prompt if cell["cell_type"] == "code" else "YOUR ANSWER HERE"
        text, cut = re.subn(
            r"(?ms)^( *)#+ ?BEGIN SOLUTION.*?END SOLUTION",
            lambda m: prompt.format(m[1]),
            cell["source"],
        )
        if not cut and cell["metadata"].get("nbgrader", {}).get("solution"):
            text = prompt.format("")
        text = re.sub(r"(?s)\n? *[#=]+ ?BEGIN (HIDDEN TESTS|MARK SCHEME).*?END \1( =+)?", "", text)
        return cell | {"source": text}

    return source | {"cells": [released(cell) for cell in source["cells"]]}


def otter_stub(master):
    """What `otter assign` makes."""
    cells = notebook(
        '# --- code init\n# Initialize Otter\nimport otter\ngrader = otter.Notebook("hw.ipynb")'
    )["cells"]
    block = name = ""
    tested = False
    for cell in master["cells"]:
        text = cell["source"]
        if edge := re.search(
            r"(?m)^# (BEGIN|END|ASSIGNMENT) (\w+)", text * (cell["cell_type"] != "code")
        ):
            block = edge[2] if edge[1] == "BEGIN" else ""
            name = (re.search(r"name: (\S+)", text) or [name, name])[1]
            if edge[0] == "# END QUESTION" and tested:
                cells += notebook(f'# --- code check-{name}\ngrader.check("{name}")')["cells"]
            tested = (tested or block == "TESTS") and edge[2] != "QUESTION"
        elif block == "SOLUTION" and cell["cell_type"] == "markdown":
            cells.append(cell | {"source": "_Type your answer here, replacing this text._"})
        elif block != "TESTS":
            cells.append(cell | {"source": _without_solutions(text)})
    export = "# Save your notebook first, then run this cell to export your submission.\n"
    cells += notebook(f"# --- code export\n{export}grader.export(run_tests=True)")["cells"]
    return master | {"cells": cells}


def _without_solutions(text):
    for pattern, stub in (
        (r"(?s) *# BEGIN SOLUTION NO PROMPT.*?# END SOLUTION\n?", ""),
        (r"(?s)# BEGIN SOLUTION.*?# END SOLUTION", "..."),
        (r"(?m)^.*# (SOLUTION NO PROMPT|BEGIN PROMPT|END PROMPT|SEED|IGNORE)$\n?", ""),
        (r"(?m)^( *[\w, ]+ =) .*# ?SOLUTION$", r"\1 ..."),
        (r"(?m)^( *).*# ?SOLUTION$", r"\1..."),
    ):
        text = re.sub(pattern, stub, text)
    return text
