"""Wherever a student put an answer, its marker sees it, and it gets a mark of its own."""

import sqlite3
from contextlib import closing

import pytest

from grader.assignment.notebook_file import FileCell
from grader.gradebook import Mark, Stamp
from tests.support import RIGHT, TINY, Sample, answered

pytestmark = pytest.mark.xdist_group("placing")

SOLUTION = f"""{TINY}
# ---
q = grader.question("neat", manual=True)
# --- markdown
### BEGIN SOLUTION
By the chain rule.
### END SOLUTION
# ---
q = grader.question("why", manual=True)
# --- markdown
Style counts.
# ---
q = grader.question("style", manual=True, whole_notebook=True)
"""
SHOWS = "from IPython.display import Image\nImage(url='p.svg')"
ALONE = FileCell("markdown", "I worked on this alone.")


def drawing(words):
    return f'<svg xmlns="http://www.w3.org/2000/svg"><text y="20">{words}</text></svg>'


def students(words):
    """Each one's answers, files, and a new cell with its place, counted from the check of `why`."""
    see, picture = {"YOUR ANSWER": "See below."}, {"p.svg": drawing(words)}
    modules = {"tools/__init__.py": "import core", "core.py": f"WORDS = {words!r}"}
    return {
        "loose": ({}, picture),
        "document": ({}, {"why.docx": words}),
        "by code": ({}, picture, 3, FileCell("code", SHOWS)),
        "latex": ({}, {}, 0, FileCell("code", f"%%latex\n$${words}$$")),
        "below": (see, {}, 1, FileCell("markdown", f"It is {words}.")),
        "blank, below": ({}, {}, 1, FileCell("markdown", f"It is {words}.")),
        "far": (see, picture, -6, FileCell("markdown", "![](p.svg)")),
        "named": ({"TOTAL =": f"{SHOWS}\nTOTAL = 7"}, picture),
        "module": ({"TOTAL =": "import tools\nTOTAL = 7"}, modules),
        "commented": ({"TOTAL =": f"TOTAL = 7  # {words}"}, {}, -6, ALONE),
    }


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Sample.make(tmp_path_factory.mktemp("placing"), SOLUTION).build()
    check = [cell.source for cell in course.stub()].index('grader.check("why")')
    for words in ("one", "two"):
        for who, (answers, files, *new) in students(words).items():
            cells = answered(course.stub(), RIGHT | answers)
            if new:
                cells.insert(check + new[0], new[1])
            course.submit(f"{who} {words}", cells, files)
    course.grade()
    return course


def question(course, who, name):
    with course.gradebook() as book:
        return next(q for q in book.result("hw", who).questions if q.name == name)


@pytest.mark.parametrize(
    ("who", "name"),
    [
        *((who, "why") for who in ("loose", "document", "by code", "latex", "far")),
        *(("below", "why"), ("blank, below", "why")),
        *(("named", "neat"), ("module", "neat"), ("commented", "neat"), ("commented", "style")),
    ],
)
def test_it_awaits_a_mark_of_its_own(course, who, name):
    with course.gradebook() as book:
        one, two = (book.answers("hw", name, f"{who} {words}")[0] for words in ("one", "two"))
    assert one.standing.verdict == two.standing.verdict == "needs_marking"
    assert one.likeness != two.likeness


def test_a_blank_answer_with_a_loose_file_is_not_called_missing(course):
    report = course.report("loose one")
    assert "but one may be in another file" in report
    assert "No answer was found" not in report
    assert "A problem with your files" not in report


def test_a_picture_that_another_answer_names_is_no_blank_ones(course):
    assert question(course, "named one", "neat").beside == ("work/p.svg",)
    why = question(course, "named one", "why")
    assert (why.verdict, why.beside) == ("not_attempted", ())


def test_a_question_right_below_another_shows_the_same_answer(course):
    [text] = question(course, "commented one", "neat").answer
    assert text.source == "TOTAL = 7  # one"
    with course.gradebook() as book:
        assert book.outline("hw").questions[2].reference[0].source == "TOTAL = xs.sum()"


def test_a_mark_that_the_first_release_gave_to_two_pictures_is_named_until_given_again(course):
    marked = ["far one", "far two", "below one"]
    with course.gradebook() as book:
        book.set_marks("hw", "why", dict.fromkeys(marked, Mark(1)), Stamp("Ada"))
    with closing(sqlite3.connect(course.root / "gradebook.db")) as db, db:
        db.execute("UPDATE history SET attempt = NULL")
    named = course.run("grade", "hw").stdout.partition("files differ")[2]
    assert [who for who in marked if f"  {who}, why\n" in named] == ["far one", "far two"]
    with course.gradebook() as book:
        book.set_marks("hw", "why", {"far one": Mark(1)}, Stamp("Ada"))
        assert book.marked_as_one("hw") == [("far two", "why")]
        book.set_marks("hw", "why", dict.fromkeys(marked), Stamp("Ada"))
