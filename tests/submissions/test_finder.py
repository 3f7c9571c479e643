import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignment.notebook_file import FileCell
from grader.limits import MB, Limits
from grader.submissions import Finder
from tests.planning.lesson import (
    ASSIGNMENT,
    LESSON,
    NOTEBOOK,
    RIGHT,
    Lesson,
    answer,
    check,
    code,
    ipynb,
    lost,
    setup,
    solved,
    stub,
    zipped,
)

FINDER = Finder(ASSIGNMENT, Limits(file_mb=3, code_mb=1, cells=100))
WORK = ipynb(solved())
OTHER = [code("import math"), code("xs = [1]\nlr = 3\n\ndef knn(k):\n    return k")]
TIMED = solved(step=f"%%time\n{RIGHT['step']}")


def comment(source):
    return "\n".join(f"# {line}" for line in source.split("\n"))


def jupyter_export(cell):
    if cell.kind != "code":
        return comment(cell.source) + "\n"
    if cell.source.startswith("%%time"):
        return f"# In[7]:\n\n\nget_ipython().run_cell_magic('time', '', {cell.source[7:]!r})\n\n"
    return f"# In[ ]:\n\n\n{cell.source}\n\n"


def colab_export(cell):
    if cell.source.startswith("%%time"):
        note = "# Commented out IPython magic to ensure Python compatibility."
        return f"{note}\n{comment(cell.source)}\n"
    return f"{cell.source}\n" if cell.kind == "code" else f'"""{cell.source}"""\n'


def percent_export(cell):
    if cell.kind == "code":
        return f"# %%\n{cell.source}\n"
    return f"# %% [markdown]\n{comment(cell.source)}\n"


def script(export, cells=TIMED):
    return "\n".join(map(export, cells)).encode()


OLD_FORMAT = {
    "worksheets": [{"cells": [{"cell_type": c.kind, "input": c.source} for c in solved()]}]
}
FOUND = {
    "renamed": {"final (2).IPYNB": WORK},
    "nested": {"a/b/c.ipynb": WORK, "a/.ipynb_checkpoints/c.ipynb": ipynb(stub())},
    "in zips": {"a.zip": zipped({"__MACOSX/._b.zip": b"", "b.zip": zipped({"c.ipynb": WORK})})},
    "zip named as a notebook": {"line.ipynb": zipped({"c.ipynb": WORK})},
    "saved as text": {"line.ipynb.txt": WORK},
    "with a byte order mark": {"line.ipynb": b"\xef\xbb\xbf" + WORK},
    "with data in the setup cell": {"a.ipynb": WORK.replace(b"abc", b"a" * 2 * MB)},
    "with much saved output": {
        "a.ipynb": WORK.replace(b'"id"', b'"outputs": "%b", "id"' % (b"a" * 2 * MB), 1)
    },
    "format 3": {"line.ipynb": json.dumps(OLD_FORMAT).encode()},
    "beside the stub": {"line.ipynb": ipynb(stub()), "mine.ipynb": WORK},
    "beside a draft": {"line.ipynb": ipynb(stub(slope=RIGHT["slope"])), "mine.ipynb": WORK},
    "beside another": {"line.ipynb": ipynb(OTHER), "mine.ipynb": WORK},
    "beside a broken one": {"line.ipynb": WORK[:99], "mine.ipynb": WORK},
    "blank notebook": {"x.ipynb": ipynb(code(s) for name, s in RIGHT.items() if name != "why")},
    "assignment since renamed": {"x.ipynb": ipynb([setup("week3"), *solved()[1:]])},
    "Jupyter export": {
        "line.py": b"#!/usr/bin/env python\n# coding: utf-8\n\n" + script(jupyter_export)
    },
    "Colab export": {"line.py": script(colab_export)},
    "percent export": {"line.py": script(percent_export).replace(b"\n", b"\r\n")},
    "script": {"a.py": script(colab_export, [c for c in solved() if c.kind == "code"])},
    "script beside the stub": {"line.ipynb": ipynb(stub()), "a.py": script(percent_export)},
}


@pytest.mark.parametrize("name", FOUND)
def test_the_right_file_is_found(name):
    found = FINDER.find(FOUND[name])
    assert found.problem == ""
    assert lost(found.notebooks["line.ipynb"].work.cells) == set()


@pytest.mark.parametrize("export", [jupyter_export, colab_export, percent_export])
def test_an_export_keeps_its_written_answers_and_invents_none(export):
    def exported(cells):
        return FINDER.find({"a.py": script(export, cells)}).notebooks["line.ipynb"].work.cells

    written = LESSON.match(exported(solved())).answer("why", ())
    assert "overshoots" in "".join(text.source for text in written)
    assert LESSON.grade(exported(solved())).repairs == ()
    assert LESSON.match(exported(stub())).attempted == set()


@pytest.mark.parametrize("question", ["loss", "settings"])
def test_one_pasted_answer_is_enough(question):
    assert FINDER.find({"x.ipynb": ipynb([code(RIGHT[question])])}).problem == ""


PROBLEMS = {
    "No files were handed in": {},
    "`a.ipynb` is empty": {"a.ipynb": b""},
    "`b.ipynb` is empty": {"b.ipynb": ipynb([code("")])},
    "is cut short": {"a.ipynb": WORK[:500]},
    "is a marimo notebook": {"a.py": b"import marimo\napp = marimo.App()\n"},
    "`a.ipynb` is a PDF": {"a.ipynb": b"%PDF-1.7"},
    "`a.pdf` is a PDF": {"a.pdf": b"%PDF-1.7"},
    "only zips can be opened": {"a.rar": b"Rar!"},
    "`a.png` is not a notebook": {"a.png": b""},
    "wrong assignment: `knn`, not `line`": {"line.ipynb": ipynb([setup("knn"), *OTHER])},
    "seems to be for the wrong assignment": {"line.ipynb": ipynb(OTHER)},
    "`a.zip` is cut short": {"a.zip": zipped({"a.ipynb": WORK})[:200]},
    "too many other zips": {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": b""})})})},
    "too many other files": {f"{n}.ipynb": ipynb([]) for n in range(201)},
    "`file_mb`": {"a.zip": zipped({"a.ipynb": WORK + b" " * 3 * MB})},
    "`code_mb`": {"a.ipynb": ipynb([*solved(), code("#" * MB)])},
    "`cells`": {"a.ipynb": ipynb(solved() * 4)},
}


@pytest.mark.parametrize("cause", PROBLEMS)
def test_a_problem_names_its_cause(cause):
    found = FINDER.find(PROBLEMS[cause])
    assert found.notebooks == {}
    assert cause in found.problem


def test_nested_zips_share_one_allowance():
    inner = zipped({f"{n}.png": b"" for n in range(8)})
    files = {"a.zip": zipped({f"{n}.zip": inner for n in range(8)})}
    assert "hold too much" in Finder(ASSIGNMENT, Limits(archive_files=20)).find(files).problem


def test_helpers_are_kept_but_never_replace_a_given_file(tmp_path):
    (tmp_path / "tools.py").write_text("x = 2")
    finder = Finder(replace(ASSIGNMENT, folder=tmp_path), Limits())
    names = ["util.py", "pkg/more.py", "tools.py", "Tools/__init__.py", "data/points.csv/x.py"]
    files = {f"hw/{name}": b"x = 1" for name in names} | {"hw/a.ipynb": WORK, "far.py": b""}
    assert finder.find({"a.zip": zipped(files)}).notebooks["line.ipynb"].own.files == {
        "util.py": b"x = 1",
        "pkg/more.py": b"x = 1",
    }


def test_repairs_say_which_file_was_graded():
    assert FINDER.find({"line.ipynb": WORK, "line.py": script(percent_export)}).repairs == ()
    assert FINDER.find(FOUND["beside a draft"]).repairs == (
        "More than one file could be `line.ipynb`. `mine.ipynb` was graded, "
        "since no other has more answers.",
    )
    assert "is a script" in FINDER.find(FOUND["script"]).repairs[0]
    assert "is cut short" in FINDER.find(FOUND["beside a broken one"]).unread[0]


def test_an_assignment_of_two_notebooks():
    second = Lesson((answer("knn", "def knn(k):\n    ...", "knn"), check("knn")), {}, {}).notebook
    second = replace(second, name="two.ipynb")
    finder = Finder(replace(ASSIGNMENT, notebooks=(NOTEBOOK, second)), Limits())
    found = finder.find({"line.ipynb": ipynb(OTHER), "two.ipynb": WORK})
    assert found.notebooks["line.ipynb"].work.cells[1:] == solved()[1:]
    assert found.notebooks["two.ipynb"].work.cells == OTHER
    found = finder.find({"line.ipynb": WORK})
    assert list(found.notebooks) == ["line.ipynb"]
    assert "`two.ipynb` was not handed in" in found.problem


def test_an_answer_in_a_text_cell_is_enough():
    assert FINDER.find({"x.ipynb": ipynb([FileCell("markdown", RIGHT["loss"])])}).problem == ""


def test_an_exported_magic_may_hold_any_line_end():
    timed = b"# In[7]:\n\nget_ipython().run_cell_magic('time', '', 'a = 1\\rb = 2')\n"
    script = f"# In[1]:\n\n{RIGHT['slope']}\n\n".encode() + timed
    assert (
        FINDER.find({"a.py": script}).notebooks["line.ipynb"].work.cells[-1].source
        == "a = 1\nb = 2"
    )


@settings(max_examples=100)
@given(
    st.sampled_from([*FOUND["in zips"].items(), *FOUND["Colab export"].items(), ("a.ipynb", WORK)]),
    st.lists(st.tuples(st.integers(0, 9999), st.binary(max_size=3)), max_size=4),
)
def test_damaged_files_give_a_notebook_or_a_problem(file, damage):
    name, data = file[0], bytearray(file[1])
    for place, patch in damage:
        data[place % len(data) : place % len(data) + 1] = patch
    found = FINDER.find({name: bytes(data)})
    assert bool(found.notebooks) != bool(found.problem)
