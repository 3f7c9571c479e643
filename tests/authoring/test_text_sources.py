"""Solution notebooks kept as `# %%` text."""

import os
import subprocess
import sys
import zipfile

import jupytext
import pytest

from grader.assignment.folder import read_assignment
from grader.course import Course
from grader.errors import GraderError
from grader.submissions.scripts import script_cells
from tests.support import RIGHT, Sample

TEXT = '''\
# %% [markdown]
# # Doubling

# %%
import grader
import numpy as np
# %matplotlib inline
# copy the numbers, to be safe
xs = np.array([1.0, 2.0, 4.0])
note = """
# %%
"""

# %%
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION

# %%
q = grader.question("double", points=4)

@q.check
def on_three():
    return double(xs)

# %%
# %%mistake That's a square.
def double(x):
    return x * x

# %%
%%alternative
def double(x):
    return x + x

# %% The total
TOTAL = xs.sum()  # SOLUTION

# %%
q = grader.question("total", points=6)

@q.check
def value():
    return TOTAL
'''
PAIRED = "# ---\n# jupyter:\n#   jupytext:\n#     formats: ipynb,py:percent\n# ---\n\n"


def course(root, text=TEXT):
    sample = Sample(root)
    sample.solution.mkdir(parents=True, exist_ok=True)
    (sample.solution / "hw.py").write_bytes(text.encode(errors="surrogateescape"))
    return sample


def read(root, text=TEXT):
    [notebook] = read_assignment(course(root, text).solution).notebooks
    return notebook


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def test_it_is_listed_built_graded_tested_and_exported(tmp_path):
    sample = course(tmp_path)
    built = sample.run("build", "--mutate").stdout
    assert "1 mistake caught, 1 alternative accepted" in built
    assert "hw.py: 0 of" in built
    assert [path.name for path in sample.stub_path.parent.glob("hw*")] == ["hw.ipynb"]
    assert "grader grade hw" in sample.run("status").stdout
    sample.submit("ann", RIGHT)
    jupytext.write(jupytext.read(sample.submit("bo", RIGHT)), sample.submissions / "cy.py")
    sample.grade()
    assert [row["score"] for row in sample.export().values()] == [10, 10, 10]
    assert sample.run("check", sample.submissions / "cy.py").stdout.count("✓") == 2
    command = [sys.executable, "-m", "pytest", "-q", "solutions/hw/hw.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 passed" in done.stdout, done.stdout
    sample.run("export", "hw", "--to", "gradescope", "--output", "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert any(name.endswith("solutions/hw/hw.py") for name in archive.namelist())
    course(tmp_path, TEXT.replace("points=6", "points=7"))
    assert "out of date" in sample.run("status").stdout


@pytest.mark.parametrize("header", ["", "# ---\n#       format_name: hydrogen\n# ---\n"])
def test_magics_come_back_and_comments_stay(tmp_path, header):
    notebook = read(tmp_path, header + TEXT.replace("\n", "\r\n"))
    given = notebook.cells[1].stub
    assert ("\n%matplotlib inline" in given) == (not header)
    assert "\n# copy the numbers" in given
    assert given.endswith('"""\n# %%\n"""')
    assert [variant.hint for variant in notebook.variants] == ["That's a square.", None]


@pytest.mark.parametrize(
    ("old", "new", "at", "message"),
    [
        ("    ### END SOLUTION\n", "", "### BEGIN", "`BEGIN SOLUTION` on line {} is never closed"),
        ("2 * x", "2 * * x", "2 * * x", "line {} is not valid Python"),
        ("points=6", "pts=6", "pts=6", "pts"),
        ("# %%\n%%alternative", "# %% alternative", "def double(x):\n    return x + x", "a title"),
        ("# # Doubling", "# ![](attachment:a.png)", "![]", "cannot hold a pasted picture"),
        ("# # Doubling", "# caf\udce9", "caf", "is not in UTF-8"),
        ("xs = ", "<<<<<<< HEAD\nxs = ", "<<<<", "merge conflict"),
        ("# %% The total", "# %% tags=1", "tags", "cannot be read"),
        ("# %% The total", "# %% [md]\n" + "# ```a\n" * 1100, "[md]", "too many code fences"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_errors_point_to_a_line(tmp_path, old, new, at, message):
    text = PAIRED + TEXT.replace(old, new).replace('# %%\n"', '"')
    with pytest.raises(GraderError) as error:
        read(tmp_path, text)
    line = line_of(text, at)
    assert str(error.value).startswith("solutions/hw/hw.py")
    assert f"line {line}" in str(error.value)
    assert message.format(line) in str(error.value)


def test_a_failing_reference_and_a_leak_point_to_their_lines(tmp_path):
    error = course(tmp_path, TEXT.replace("2 * x", "2 * y")).run("build", status=1).stderr
    assert f"hw.py, line {line_of(TEXT, 'q = ')}: the check `on_three` raised NameError" in error
    assert f"line {line_of(TEXT, '2 * x')}, in double: return 2 * y" in error
    text = TEXT.replace("x + x", "x + y") + "\n# %% [markdown]\n# %%mistake Oops\n"
    error = course(tmp_path, text).run("build", status=1).stderr
    assert f"hw.py, line {line_of(text, '%%mistake Oops')}: students would see" in error
    assert "the alternative, in double: return x + y" in error


def test_a_file_without_cells_or_a_folder_is_explained(tmp_path):
    with pytest.raises(GraderError, match="py has no cells"):
        read(tmp_path, "import grader\nq = grader.question('a')")
    (tmp_path / "solutions/loose.py").write_text(TEXT)
    with pytest.raises(GraderError, match=r"Move solutions/loose\.py"):
        Course(tmp_path).solution("loose")


def test_ids_outlast_new_cells_and_edits_to_answers(tmp_path):
    before = [cell.id for cell in read(tmp_path).cells]
    above = "# %%\nimport grader\nA = 1  # SOLUTION\n# %%\ngrader.question('a', manual=True)\n"
    edited = TEXT.replace("2 * x", "x * 2").replace("double(x):", "double(x):  # any x")
    after = read(tmp_path, above + "# %% [markdown]\n# # Doubling\n" + edited.replace("=6", "=5"))
    assert [cell.id for cell in after.cells[3:]] == before
    assert len({cell.id for cell in after.cells}) == len(after.cells)
    assert read(tmp_path, TEXT.replace("The total", 'id="sum"')).cells[4].id == "sum"


@pytest.mark.parametrize("header", ["", PAIRED])
def test_an_ipynb_beside_it(tmp_path, header):
    text = header + TEXT.replace("# copy", "# # copy")
    alone = read(tmp_path, text)
    folder = Sample(tmp_path).solution
    jupytext.write(jupytext.read(folder / "hw.py"), pair := folder / "hw.ipynb")
    assignment = read_assignment(folder)
    assert (assignment.notebooks, assignment.files) == ((alone,), ())
    course(tmp_path, text.replace("points=6", "points=7"))
    if header:
        os.utime(pair, (0, 0))
        assert read_assignment(folder).notebooks[0].questions[1].points == 7
        os.utime(pair, (2**32, 2**32))
    with pytest.raises(GraderError, match=r"hw\.py and hw\.ipynb beside it differ"):
        read_assignment(folder)


def test_several_notebooks_may_be_text(tmp_path):
    (folder := tmp_path / "solutions/hw").mkdir(parents=True)
    (folder / "one.py").write_text(TEXT)
    (folder / "two.py").write_text(TEXT.replace('question("', 'question("second_'))
    assignment = read_assignment(folder)
    assert [notebook.name for notebook in assignment.notebooks] == ["one.ipynb", "two.ipynb"]
    assert assignment.files == ()


def test_a_module_of_the_same_name_is_no_notebook(tmp_path):
    module = "# %%\ndef double(x):\n    return 2 * x  # SOLUTION\n"
    text = "import grader, hw\n# ---\nq = grader.question('a', answer='hw.py', manual=True)"
    sample = Sample.make(tmp_path, text, files={"hw.py": module})
    assert [each.id for each in read_assignment(sample.solution).modules] == ["hw.py"]
    (tmp_path / "solutions/tools").mkdir()
    (tmp_path / "solutions/tools/tools.py").write_text("def plot(): ...")
    assert Course(tmp_path).assignments() == ["hw"]


def test_a_students_slip_stays_in_its_cell():
    cells = ['a = """', "# [markdown]\n# ```py", "# cat pictures\n# !pip install x\nb = 1"]
    script = PAIRED + "".join(f"# %%\n{cell}\n\n" for cell in [*cells, "# [markdown]\n# ```"])
    read = list(script_cells(script.replace("%%\n# [", "%% [")))
    assert [cell.source for cell in read] == [cells[0], "```py", cells[2], "```"]


def test_jupytext_is_not_imported_until_it_is_needed():
    program = (
        "import sys, grader.cli.app, grader.grading.batch; assert 'jupytext' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
