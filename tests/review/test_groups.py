from dataclasses import replace

import pytest

from grader.gradebook import Mark
from grader.gradebook.likeness import likeness
from grader.results.record import CheckResult, Detail, Output, QuestionResult, Result, Text, Verdict
from grader.review.groups import alias, grouped, next_unmarked
from grader.review.labels import label
from tests.gradebook.samples import TA, hand_in, outline, result


def coded(source="return -x", verdict=Verdict.WRONG, got="-3", **more):
    score = 4 if verdict is Verdict.CORRECT else 0
    check = CheckResult("c", "C", verdict, score, 4, detail=None if score else Detail("No.", got))
    fields = {"checks": (check,), "answer": (Text("code", source),), "values_digest": got, **more}
    return QuestionResult("q", "Q", verdict, score, 4, **fields)


def written(source, kind="markdown", **more):
    answer = (Text(kind, source),)
    return QuestionResult("q", "Q", Verdict.NEEDS_MARKING, 0, 4, True, answer=answer, **more)


def drawn(data):
    return (Output("image/png", data),)


def same(first, second):
    return likeness(first, Result("hw", ())) == likeness(second, Result("hw", ()))


@pytest.mark.parametrize(
    "first, second",
    [
        (coded("return -x"), coded("return 0 - x")),
        (coded(got="-3.0000001", hint="Sign?"), coded("return 0 - x", hint="Sign?")),
        (coded("a", Verdict.CORRECT, "1"), coded("b", Verdict.CORRECT, "1.0000001")),
        (coded("1 / 0", Verdict.ERROR, ""), coded("1 / 0  \n", Verdict.ERROR, "")),
        (written("It over-fits."), written("\nIt over-fits. \r\n")),
    ],
)
def test_answers_that_are_marked_together(first, second):
    assert same(first, second)


@pytest.mark.parametrize(
    "first, second",
    [
        (coded(got="-3"), coded(got="18")),
        (coded("2 * x", got="None"), coded("pass", got="None")),
        (coded("nearly", got="0.0"), coded("return 0.0", got="0.0")),
        (coded("retrun 2 * x", Verdict.ERROR, ""), coded("???", Verdict.ERROR, "")),
        (coded(), coded(note="Fix `D_m` first.")),
        (coded(), replace(coded(), score=1)),
        (coded(outputs=drawn("AA")), coded(outputs=drawn("BB"))),
        (coded(answer=(Text("markdown", "Yes."),)), coded(answer=(Text("markdown", "No."),))),
        (written("It over-fits."), written("It under-fits.")),
        (written("$X$"), written("$x$")),
        (written("k = 3  # less noise", "code"), written("k = 3  # a guess", "code")),
        (written("plot()", outputs=drawn("AA")), written("plot()", outputs=drawn("BB"))),
    ],
)
def test_answers_that_may_deserve_different_marks(first, second):
    assert not same(first, second)


def test_a_question_without_answer_cells_is_about_the_whole_submission():
    style = replace(written(""), answer=())
    neat, messy = (Result("hw", (), cells=(Text("code", source),)) for source in ("x = 1", "x=1"))
    assert likeness(style, neat) != likeness(style, messy)
    untouched = replace(style, verdict=Verdict.NOT_ATTEMPTED)
    assert likeness(untouched, neat) == likeness(untouched, messy)


@pytest.mark.parametrize(
    "graded, said",
    [
        (written("## Why?\n\nIt over-fits.\nBadly."), "It over-fits. Badly."),
        (written("## Why?\n\nAs taught."), "As taught."),
        (written(" "), "(no text of its own)"),
        (written("![](me.png)"), "(a picture)"),
        (coded(), "No."),
        (coded(answer=(Text("markdown", "`a.csv`: 9 bytes"),), files=("a.csv",)), "No."),
        (coded(hint="Sign?"), "Sign?"),
        (coded(verdict=Verdict.CORRECT), "Correct"),
        (coded(verdict=Verdict.NOT_ATTEMPTED), "(no answer)"),
    ],
)
def test_a_label_tells_a_group_from_the_others(book, graded, said):
    plan = outline("quiz", q=4)
    book.save_outline(plan)
    hand_in(book, graded=Result("quiz", (graded,)), name="quiz")
    asked = replace(plan.questions[0], reference=(Text("markdown", "## Why?\n\nAs taught."),))
    assert label(book, "quiz", asked, *book.answers("quiz", "q")) == said


def groups_of(book):
    return grouped("hw", book.answers("hw", "essay"))


def members(group):
    return sorted(answer.student.id for answer in group.members.values())


def test_the_largest_group_is_first_and_a_students_own_mark_sets_them_apart(book):
    assert list(map(members, groups_of(book))) == [["s1", "s2", "s3"], ["s4"]]
    book.set_marks("hw", "essay", {"s2": Mark(4)}, TA)
    assert members(groups_of(book)[0]) == ["s1", "s3"]


def test_next_unmarked_wraps_and_avoids_a_colleague(book):
    hand_in(book, "s5", result(essay="Maybe."))
    groups = groups_of(book)
    assert next_unmarked(groups, 2, ()) is groups[0]
    assert next_unmarked(groups, 2, [alias("hw", "s3")]) is groups[1]
    assert next_unmarked(groups[:2], 1, [alias("hw", "s3")]) is groups[0]
    assert next_unmarked(groups[:1], 0, ()) is None


def test_a_marker_is_told_that_a_score_would_release_a_held_student(book, client):
    whole = result(essay="So.")
    blank = tuple(replace(q, verdict=Verdict.NOT_ATTEMPTED, score=0) for q in whole.questions)
    hand_in(book, "held", replace(whole, questions=blank, problem="`a.ipynb` is cut short."))
    hand_in(book, "blank", replace(whole, questions=blank))
    for who in ("held", "blank"):
        address = f"/question?assignment=hw&question={blank[0].name}&at={alias('hw', who)}"
        page = client.get(address).text
        assert ("makes their total final" in page) == (who == "held")


@pytest.mark.parametrize("name", ["Ann Lee.pdf", "Ann Lee", "Ann O`Lee.zip/Ann.ipynb"])
def test_an_unreadable_files_name_is_hidden_with_the_students(book, client, name):
    hand_in(book, "held", Result("hw", (), problem=f"`{name}` is not a notebook."))
    address = f"/question?assignment=hw&question=essay&at={alias('hw', 'held')}"
    hidden = client.get(address).text
    assert "is not a notebook" in hidden and "Ann" not in hidden and "Lee" not in hidden
    assert "Ann" in client.get(f"{address}&names=1").text
