"""An assignment, `hw`, and a class in which every kind of thing has happened."""

import re
from base64 import b64encode
from dataclasses import replace
from html import unescape

from grader.gradebook import Extension, Mark, Stamp
from grader.results.record import (
    CheckResult,
    Detail,
    Outline,
    Output,
    QuestionOutline,
    QuestionResult,
    Result,
    Text,
    TraceLine,
    Verdict,
)
from grader.roster import Student
from tests.gradebook.samples import hand_in

STAFF = Stamp("tam", "SECRET reason")
SQUARED = "The residual is squared. Differentiating a square leaves it to the first power."
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="420" height="120">
<path d="M10 10Q60 110 410 110" style="fill:none;stroke:#1f77b4"/>{}</svg>"""
CODE = '''def D_m(m, c, xs, ys):
    """The slope of the loss,
    with respect to m."""
    residuals = ys - (m * xs + c)  # how far each point is from the line, with its sign kept
    return -2 / len(xs) * sum(xs * residuals ** 2)'''
ESSAY = r"""## Why it diverges
Each step multiplies the error by $|1 - 2\eta\lambda|$, so it **grows** when

$$\eta > \frac{1}{\lambda_{\max}}, \qquad J = \frac1n\sum_{i=1}^n (y_i - \hat y_i)^2$$

| rate | loss |
|---|--:|
| 0.01 | 3e-4 |
"""
OUTLINE = Outline(
    "hw",
    "Gradient descent",
    (
        QuestionOutline("d_m", "The gradient", 4, False, reference=(Text("code", "SECRET"),)),
        QuestionOutline("loop", "The loop", 2, False, forgeable=("test_loop",)),
        QuestionOutline(
            "essay", "Learning rates", 4, True, outputs=(Output("text/plain", "SECRET"),)
        ),
    ),
)


def svg_output(inside=""):
    return Output("image/svg+xml", b64encode(SVG.format(inside).encode()).decode())


def question(position, *checks, verdict=None, **fields):
    asked = OUTLINE.questions[position]
    score = sum(check.score for check in checks)
    verdict = verdict or Verdict.of_score(score, asked.points)
    return QuestionResult(
        asked.name, asked.title, verdict, score, asked.points, asked.manual, checks, **fields
    )


PUBLIC = CheckResult("six", "On six points", Verdict.CORRECT, 2, 2)
HIDDEN = CheckResult("random", "On random lines", Verdict.CORRECT, 2, 2, hidden=True)
CONVERGES = CheckResult("converges", "It converges", Verdict.CORRECT, 2, 2)
RIGHT = question(0, PUBLIC, HIDDEN, answer=(Text("code", CODE.removesuffix(" ** 2")),))
WRONG = question(
    0,
    replace(
        PUBLIC,
        verdict=Verdict.WRONG,
        score=0,
        detail=Detail("The value is off by 43.3.", "-33.0", "10.3333", picture=SVG.format("")),
        hint="Look at the sign.",
    ),
    replace(
        HIDDEN,
        verdict=Verdict.WRONG,
        score=0,
        detail=Detail("The result is not the expected one."),
        staff_detail=Detail("SECRET", "SECRET", "SECRET", (TraceLine("SECRET", "SECRET"),)),
    ),
    hint=SQUARED,
    answer=(Text("code", CODE),),
)
LOOP = question(1, CONVERGES, answer=(Text("code", "for step in range(300): pass"),))
CRASH = question(
    1,
    replace(
        CONVERGES,
        verdict=Verdict.ERROR,
        score=0,
        detail=Detail(
            "`rate` is \x1b[1mnot\x1b[0m defined.",
            trace=(TraceLine("cell 7, line 2", "m -= rate"),),
        ),
    ),
    verdict=Verdict.ERROR,
    note="Fix `D_m` first: this answer relies on it.",
    answer=(Text("code", "for step in range(300):\n    m -= rate"),),
    outputs=(Output("text/plain", "step 1 " + "wide " * 40 + "\nloss\n" * 30), svg_output()),
)
WRITTEN = question(2, verdict=Verdict.NEEDS_MARKING, answer=(Text("markdown", ESSAY),))


def result(first=RIGHT, second=LOOP, third=WRITTEN, **fields):
    return Result("hw", (first, second, third), **fields)


def fill(book):
    book.save_outline(OUTLINE)
    ada, zoe = Student("ada", "Ada Okafor", "ao@uni.test"), Student("zoe", "Zoë Brandt")
    repairs = ("`drive.mount` in cell 2 was skipped.",)
    hand_in(book, ada, result(WRONG, CRASH, repairs=repairs), at="2027-03-27T12:00Z")
    hand_in(book, zoe, result(second=CRASH), at="2027-03-28T20:00Z")
    hand_in(book, "full", result())
    hand_in(book, "appeal", result(WRONG, CRASH), at="2027-03-28T20:00Z")
    hand_in(book, "fault", result(question(0, verdict=Verdict.GRADER_FAULT), CRASH))
    hand_in(book, "excused", result(second=CRASH))
    hand_in(book, "pdf", Result("hw", (), problem="`hw.ipynb` is a PDF, not a notebook."))
    book.enrol("hw", Student("absent"), {})
    item = book.add_item("hw", "essay", 3, "Names the cause", STAFF)
    marks = {"zoe": Mark(None, "Say what λ is.", (item.id,)), "full": Mark(4), "appeal": Mark(0)}
    book.set_marks("hw", "essay", marks, STAFF)
    book.set_marks("hw", "d_m", {"appeal": Mark(2.5, "The slide had this typo.")}, STAFF)
    book.extend("hw", "appeal", Extension(days=3), STAFF)
    book.excuse("hw", "excused", True, STAFF)


def reading(page):
    """A page's words, as one line."""
    body = re.sub("</?(span|code|bdi|a|strong)( [^>]*)?>", "", page.partition("<main>")[2])
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


# Axe tries all of its rules on the light view, and on the others those that the view can change.
AXE = {
    "light": {"resultTypes": ["violations"]},
    "dark": {"runOnly": ["color-contrast", "link-in-text-block"]},
    "phone": {"runOnly": ["scrollable-region-focusable", "link-name", "empty-table-header"]},
}
