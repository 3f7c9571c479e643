"""Reading the old formats, with nothing run."""

import pytest

from grader.assignment.solution import read_solution
from grader.assignment.source import Source
from grader.errors import GraderError
from grader.interop.importing import find_sources
from grader.interop.importing.converting.writing import write
from grader.interop.importing.reading.folders import read_source
from tests.interop.importing.old_notebooks import nbgrader_stub, notebook, save

SMALL = """
# --- answer one
one = 1
# --- test is_one 1
assert one == 1
"""


def read(folder, text=SMALL, files=None):
    save(folder / "hw.ipynb", notebook(text) if isinstance(text, str) else text)
    for name, content in (files or {}).items():
        save(folder / name, content)
    [path] = find_sources(folder, None).values()
    return read_source(path)


def converted(source):
    return read_solution("hw.ipynb", Source("hw.ipynb"), write(source.drafts[0]))


def otter(body, settings="", config=""):
    cells = (
        f"# --- raw\n# BEGIN QUESTION\nname: q1\n{settings}\n{body}\n# --- raw\n# END QUESTION\n"
    )
    return f"# --- raw\n# ASSIGNMENT CONFIG\n{config}\n{cells}"


def block(name, *cells):
    inside = "".join(f"# --- code\n{cell}\n" for cell in cells)
    return f"# --- raw\n# BEGIN {name}\n{inside}# --- raw\n# END {name}\n"


def priced(points):
    return f'""" # BEGIN TEST CONFIG\npoints: {points}\n""" # END TEST CONFIG\nassert x'


def test_litter_is_left_out_and_solutions_are_kept_from_students(tmp_path):
    source = read(
        tmp_path,
        files={
            "hw-Copy1.ipynb": notebook(SMALL),
            ".ipynb_checkpoints/hw-checkpoint.ipynb": notebook(SMALL),
            "._hw.ipynb": "\0\5",
            "Untitled.ipynb": "",
            "reading.ipynb": notebook("# --- markdown\nBackground"),
            "hw.py": "### BEGIN SOLUTION\none = 1\n### END SOLUTION",
            "data/a.csv": "1",
        },
    )
    assert [draft.path.name for draft in source.drafts] == ["hw.ipynb"]
    assert sorted(source.files) == ["data/a.csv", "hidden/hw.py", "ungraded/reading.ipynb"]
    for name in ("hw-Copy1.ipynb", "Untitled.ipynb", "reading.ipynb", "hw.py"):
        assert any(note.startswith(name) for note in source.notes)


def test_a_lone_notebook_brings_only_the_files_that_it_names(tmp_path):
    for name in ("data/a.csv", "marks.csv"):
        save(tmp_path / name, "1")
    path = save(tmp_path / "hw.ipynb", notebook("# --- code\nopen('data/a.csv')" + SMALL))
    assert list(read_source(path).files) == ["data/a.csv"]


def test_the_oldest_metadata(tmp_path):
    old = notebook(SMALL + "# --- test free 0\nassert one")
    old["metadata"] = {}
    for cell, flags in zip(
        old["cells"],
        [{"solution": True}, {"grade": True, "points": "1.5"}, {"grade": True, "points": ""}],
        strict=True,
    ):
        cell["metadata"]["nbgrader"] = flags
    assert [q.points for q in converted(read(tmp_path, old)).questions] == [1.5, 0]


def test_a_course_own_delimiters_and_header(tmp_path):
    save(tmp_path / "source/header.ipynb", notebook("# --- markdown\nRules\n# --- code\nNAME = ''"))
    save(
        tmp_path / "nbgrader_config.py",
        """
        c.ClearHiddenTests.begin_test_delimeter = "SECRET ON"
        c.ClearHiddenTests.end_test_delimeter = "SECRET OFF"
        c.IncludeHeaderFooter.header = "source/header.ipynb"
        """,
    )
    source = read(tmp_path / "source/hw", SMALL + "# SECRET ON\nassert one < 2\n# SECRET OFF")
    result = converted(source)
    assert [check.hidden for check in result.questions[0].checks] == [False, True]
    assert result.cells[0].stub == "Rules"
    assert source.notes == ["source/header.ipynb: new stubs get none of the code in it."]


def test_hidden_lines_in_the_middle_run_with_their_surroundings(tmp_path):
    test = "### BEGIN HIDDEN TESTS\nassert 'one' not in dir()\n### END HIDDEN TESTS"
    text = f"{SMALL}# --- test middle 1\nkept = one\ndel one\n{test}\none = kept"
    visible, hidden = converted(read(tmp_path, text)).questions[1].checks
    assert "assert" not in visible.source
    assert hidden.source == "kept = one\ndel one\nassert 'one' not in dir()\none = kept"


def test_what_only_looks_like_ours_or_cannot_run_is_kept_as_text(tmp_path):
    text = """
# --- code
x = 1  # SOLUTION of the equation
# --- code
for each point: plot it
# --- code
### BEGIN HIDDEN TESTS
assert x
### END HIDDEN TESTS
=== BEGIN MARK SCHEME ===
Be kind.
=== END MARK SCHEME ===
"""
    source = read(tmp_path, text + SMALL)
    first, second, *_ = converted(source).cells
    assert (first.role, second.kind) == ("given", "markdown")
    assert [note[:32] for note in source.drafts[0].notes] == [
        "hw.ipynb, cell 2: this cell is n",
        "hw.ipynb, cell 3: its tests were",
        "hw.ipynb, cell 3: its mark schem",
    ]


@pytest.mark.parametrize(
    ("cell", "stub"),
    [
        ("x = f(\n    1, # SOLUTION\n    2,\n)", "x = f(\n    ...,  # YOUR CODE HERE\n    2,\n)"),
        ("x = 1 # SOLUTION NO PROMPT", "...  # YOUR CODE HERE"),
        ("rate = 0.1", "rate = 0.1\n...  # YOUR CODE HERE"),
        (
            "if x > 1: # SOLUTION\n    print('big')",
            "#> ...\n#>     print('big')\n...  # YOUR CODE HERE",
        ),
        (
            "# BEGIN IGNORE\nsecret = 1\n# END IGNORE\nx = 2 #SOLUTION\ngrader.check('q1')",
            "x = ...  # YOUR CODE HERE",
        ),
    ],
)
def test_otter_solutions_never_reach_the_stub(tmp_path, cell, stub):
    assert converted(read(tmp_path, otter(block("SOLUTION", cell)))).cells[0].stub == stub


@pytest.mark.parametrize(
    ("settings", "tests", "points"),
    [
        ("", ["assert x"] * 4, [0.25] * 4),
        ("points: 1", [priced(0), *["assert x"] * 3], [0, 1 / 3, 1 / 3, 1 / 3]),
        ("", [priced(2), "assert x"], [2, 0]),
        ("points: 5", [priced(2), "assert x"], [2, 3]),
        ("points: 5", [priced(2), priced(1)], [2, 1]),
        ("points: [3, 1]", [priced(2), "assert x"], [3, 1]),
        ("points: {each: 2}", ["assert x"] * 2, [2, 2]),
    ],
)
def test_otter_points(tmp_path, settings, tests, points):
    [question] = converted(read(tmp_path, otter(block("TESTS", *tests), settings))).questions
    assert [check.points for check in question.checks] == pytest.approx(points)
    assert question.points == sum(points)


def test_otter_files_and_settings_that_do_not_carry_over(tmp_path):
    config = "files: [data, gone.csv]\nplugins: [mine]\ngenerate: {points_possible: 10}"
    code = "# --- code\nopen('extra.txt')\ngrader.run_plugin('mine')"
    files = dict.fromkeys(["data/a.csv", "extra.txt", "key.txt"], "1")
    source = read(tmp_path, otter(code, config=config), files)
    assert sorted(source.files) == ["data/a.csv", "extra.txt"]
    notes = "\n".join(source.notes + source.drafts[0].notes)
    for named in ("gone.csv", "extra.txt", "plugins", "points_possible", "run_plugin", "no tests"):
        assert named in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# --- code\nx = 1", "holds no nbgrader notebook"),
        ("# --- answer a\n### BEGIN SOLUTION\nx = 1" + SMALL, "cell 1: `BEGIN SOLUTION` on line 1"),
        ("# --- answer a\nx = (" + SMALL, "cell 1: line 1 is not valid Python"),
        ("# --- test t -1\npass", "cell 1: `-1.0` is not a number of points"),
        ("# --- test t 1\nif 1:\n    ### AUTOTEST 1\n    pass", "indented AUTOTEST"),
        (notebook(SMALL) | {"metadata": {"kernelspec": {"language": "R"}}}, "is in R"),
        (otter("# --- raw\n# BEGIN TESTS"), "cell 4: .* Add `# END TESTS`"),
        (otter("# --- raw\n# END TESTS"), "cell 3: .* Add `# BEGIN TESTS`"),
        ("# --- raw\n# BEGIN QUESTION\nname: q1", "cell 1: this question never ends"),
        ("# --- raw\n# BEGIN QUESTION", "has no name"),
        ("# --- raw\n# BEGIN QUESTION\nq1", "not of the form"),
        (otter("", "points: [1"), "not valid YAML"),
        (otter(block("TESTS", "x"), "points: [1, 2]"), "lists 2 points for 1"),
        (otter(block("TESTS", priced(3)), "points: 1"), "more than its 1"),
        (otter(block("TESTS", "x"), config="tests: {ok_format: false}"), "must be a function"),
        (otter(block("SOLUTION", "# BEGIN SOLUTION\nx = 1")), "is never closed"),
        (
            otter(block("SOLUTION", "x = 1\n# END SOLUTION")),
            "ipynb, cell 4: `# END SOLUTION` has no",
        ),
        ("# --- markdown\nQ\n```\nBEGIN QUESTION\nname: q1\n```", "cell 1: .* Otter 3 and earlier"),
        ("# --- markdown\n# BEGIN QUESTION\nname: q1", "cell 1: .* only in a raw cell"),
        (
            SMALL + "### BEGIN SOLUTION\nx = 1\n### END SOLUTION",
            "cell 2: this test cell holds a sol",
        ),
        (SMALL + "### BEGIN HIDDEN TESTS", "cell 2: `BEGIN HIDDEN TESTS` on line 2 is never"),
        ("# --- code\ngrader = otter.Notebook('hw.ipynb')", "is a students' version"),
        ("# --- code\nq = grader.question('a')", "own format already"),
        ("# --- code\n### BEGIN SOLUTION\n### END SOLUTION", "metadata may have been lost"),
    ],
)
def test_mistakes_in_the_source_are_named(tmp_path, content, message):
    with pytest.raises(GraderError, match=message):
        read(tmp_path, content)


def test_a_released_notebook_is_refused(tmp_path):
    released = nbgrader_stub(notebook(SMALL))
    released["cells"][0]["metadata"]["nbgrader"]["checksum"] = "0"
    with pytest.raises(GraderError, match="students' version"):
        read(tmp_path, released)


def test_a_notebook_that_is_no_assignment_is_named(tmp_path):
    with pytest.raises(GraderError, match="ipynb holds no nbgrader notebook"):
        find_sources(save(tmp_path / "hw.ipynb", notebook("# --- code\nx = 1")), None)
    with pytest.raises(GraderError, match="ipynb is cut short"):
        find_sources(save(tmp_path / "hw.ipynb", '{"cells": [').parent, None)


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("x\n#= [np.float64(0.5), np.True_]", [0.5, True], [0.5, False]),
        ("x\n#= array([0.33333333, 1.])", [1 / 3, 1], [0.3333333, 1]),
        ("x\n#= array([1, 2])", [1, 2], [1, 3]),
        ("x\n#= array([0., 0.])", [0, 0], 0),
        ("x\n#= True", True, ...),
        ("x > 1\n#= False", 0, 2),
        ("x\n#= range(0, 2)", range(2), [0, 1]),
        ("x", None, 0),
        ("print(1)\nprint(x)\n#~ 1\n#~ 2", 2, 3),
        ("print(x) or len(x)\n#~ ab\n#= 2", "ab", "cd"),
    ],
)
def test_a_saved_output_becomes_what_is_expected(tmp_path, test, right, wrong):
    [check] = converted(read(tmp_path, otter(block("TESTS", test)))).questions[0].checks
    exec(check.source, {"x": right})
    with pytest.raises(AssertionError):
        exec(check.source, {"x": wrong})


def test_unreadable_autotests_are_refused(tmp_path):
    with pytest.raises(GraderError, match="no readable `templates`"):
        read(tmp_path, files={"autotests.yml": "python3: 1"})


def test_choosing_among_a_course_assignments(tmp_path):
    for name in ("ps1", "ps2"):
        save(tmp_path / "source" / name / "a.ipynb", notebook(SMALL))
        save(tmp_path / "release" / name / "a.ipynb", nbgrader_stub(notebook(SMALL)))
    assert list(find_sources(tmp_path, None)) == list(find_sources(tmp_path / "source", None))
    assert list(find_sources(tmp_path, "ps2")) == ["ps2"]
    with pytest.raises(GraderError, match="must pick one"):
        find_sources(tmp_path, "other")
    with pytest.raises(GraderError, match="There is no"):
        find_sources(tmp_path / "missing", None)
