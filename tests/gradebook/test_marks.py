from dataclasses import replace

import pytest

from grader.errors import GraderError
from grader.gradebook import ConflictError, Mark
from grader.results.record import Verdict
from tests.gradebook.samples import TA, hand_in, outline, result


def mark(book, question="essay", **fields):
    return book.set_marks("hw", question, {"s1": Mark(**fields)}, TA)


def seen(book):
    standing = book.standing("hw", "s1")
    assert book.answers("hw", "code")[0].standing == standing.questions[0]
    return standing.score, standing.held


def test_a_score_settles_and_a_comment_does_not(book):
    hand_in(book, graded=result(0, verdict=Verdict.GRADER_FAULT))
    mark(book, comment="Hm")
    assert seen(book) == (0, "the grader failed on `code`; `essay` needs marking")
    mark(book, score=0)
    mark(book, "code", score=6)
    assert seen(book) == (6, "")
    assert [q.verdict for q in book.standing("hw", "s1").questions] == ["correct", "wrong"]
    book.set_marks("hw", "essay", {"s1": None}, TA)
    history = book.history("hw", "s1")
    assert [event.what for event in history] == ["“Hm”", "score 0", "score 6", "mark removed"]
    assert history[0].stamp == TA


def test_marks_survive_regrades_and_follow_only_unchanged_answers(book):
    hand_in(book)
    mark(book, score=3, comment="Good")
    hand_in(book, graded=result(5, essay="Aligned another way"))
    hand_in(book, graded=result(5))
    assert seen(book) == (8, "")
    hand_in(book, graded=result(code="x = 2"), data=b"2")
    assert seen(book) == (9, "")
    hand_in(book, graded=result(essay="Other"), data=b"3")
    stale = (6, "the mark on `essay` is for an earlier answer")
    assert seen(book) == stale
    essay = book.standing("hw", "s1").questions[1]
    assert (essay.stale, essay.mark.score, essay.comments) == (True, 3, ())
    confirmed = book.set_marks("hw", "essay", {"s1": essay.mark}, TA)
    assert seen(book) == (9, "")
    book.undo(confirmed.change, TA)
    assert seen(book) == stale


def test_the_same_text_with_a_new_automatic_score_is_a_new_answer(book):
    hand_in(book, graded=result(0))
    mark(book, "code", score=2)
    hand_in(book, graded=result(6), data=b"helper fixed")
    assert book.standing("hw", "s1").questions[0].stale


def test_a_mark_on_a_question_without_answer_cells_does_not_follow(book):
    graded = result()
    graded = replace(graded, questions=tuple(replace(q, answer=()) for q in graded.questions))
    hand_in(book, graded=graded)
    mark(book, score=2)
    hand_in(book, graded=graded, data=b"2")
    assert seen(book) == (6, "the mark on `essay` is for an earlier answer")


def test_marks_outlive_changes_to_the_questions(book):
    hand_in(book)
    mark(book, score=4)
    book.save_outline(outline(code=6, essay=2))
    assert seen(book) == (8, "the mark of 4 on `essay` exceeds its 2 points")
    book.save_outline(outline(code=6))
    assert seen(book) == (6, "there is a mark on `essay`, which is no longer a question")
    assert book.standing("hw", "s1").stray_marks["essay"].score == 4
    book.save_outline(outline())
    assert seen(book) == (10, "")


@pytest.mark.parametrize("fields", [{"score": 5}, {"score": float("nan")}, {"items": (9,)}])
def test_an_impossible_mark_saves_nothing_for_anyone(book, fields):
    hand_in(book)
    hand_in(book, "s2")
    with pytest.raises(GraderError, match=r"from 0 to 4|no item 9"):
        book.set_marks("hw", "essay", {"s1": Mark(1), "s2": Mark(**fields)}, TA)
    assert book.history("hw", "s1") == []


def test_rubric_items_are_added_up_when_read(book):
    hand_in(book)
    item = book.add_item("hw", "essay", 3, "Names the cause", TA)
    mark(book, items=(item.id,), comment="Also")
    assert seen(book) == (9, "")
    assert book.standing("hw", "s1").questions[1].comments == ("Names the cause", "Also")
    edited = book.save_item(replace(item, points=-1), TA)
    assert seen(book) == (6, "")
    with pytest.raises(ConflictError, match="now: -1 Names"):
        book.save_item(item, TA)
    book.set_rubric_start("hw", "essay", "full", TA)
    assert seen(book) == (9, "")
    deleted = book.save_item(edited, TA, deleted=True)
    assert seen(book) == (6, "`essay` needs marking")
    book.save_item(deleted, TA)
    mark(book, score=2, items=(item.id,))
    assert seen(book) == (7, "")
    with pytest.raises(GraderError, match="must be a number"):
        book.add_item("hw", "essay", float("inf"), "", TA)
    with pytest.raises(GraderError, match="no rubric item"):
        book.save_item(replace(item, id=99), TA)
    with pytest.raises(GraderError, match="Did you mean `full`"):
        book.set_rubric_start("hw", "essay", "ful", TA)
    assert len(book.rubric("hw", "essay").items) == 1


def test_items_add_to_the_automatic_score_but_not_to_a_fault(book):
    hand_in(book, graded=result(2))
    mark(book, "code", items=(book.add_item("hw", "code", 1, "", TA).id,))
    assert seen(book)[0] == 3
    hand_in(book, graded=result(0, verdict=Verdict.GRADER_FAULT))
    assert "grader failed" in seen(book)[1]


def test_undo_after_the_same_answer_came_again_gives_a_mark_that_counts(book):
    hand_in(book)
    mark(book, score=1)
    second = mark(book, score=2)
    hand_in(book, data=b"2")
    book.undo(second.change, TA)
    assert seen(book) == (7, "")


def test_undo_goes_back_step_by_step_but_not_over_a_later_edit(book):
    hand_in(book)
    first, second = mark(book, score=1), mark(book, score=2)
    with pytest.raises(ConflictError, match="has changed since: score 2"):
        book.undo(first.change, TA)
    book.undo(second.change, TA)
    assert seen(book) == (7, "")
    book.undo(first.change, TA)
    assert seen(book) == (6, "`essay` needs marking")
    with pytest.raises(GraderError, match="no such change"):
        book.undo(99, TA)


def test_a_split_lasts_through_marks_and_regrades(book):
    hand_in(book)
    hand_in(book, "s2")
    book.set_split("hw", "essay", ["s1"], True)
    mark(book, score=1)
    hand_in(book)
    assert [answer.split for answer in book.answers("hw", "essay")] == [True, False]


def test_a_mark_is_held_when_the_automatic_score_moves_under_it(book):
    hand_in(book, graded=result(0))
    mark(book, score=1)
    mark(book, "code", score=2)
    hand_in(book, graded=result(6))
    moved = (3, "the automatic score of `code` went from 0 to 6 after it was marked")
    assert seen(book) == moved
    kept = mark(book, "code", score=2)
    assert seen(book) == (3, "")
    book.undo(kept.change, TA)
    assert seen(book) == moved
    for nothing_to_decide in (result(2), result(0), result(0, verdict=Verdict.GRADER_FAULT)):
        hand_in(book, graded=nothing_to_decide)
        assert seen(book) == (3, "")


def test_an_item_keeps_its_number_and_a_used_one_is_given_last(book):
    def add():
        return book.add_item("hw", "essay", 1, "Good", TA)

    first, second = add(), add()
    deleted = book.save_item(first, TA, deleted=True)
    assert book.rubric("hw", "essay").items == (second,)
    assert [add().number for _ in range(9)] == [3, 4, 5, 6, 7, 8, 9, 1, 10]
    assert book.save_item(deleted, TA).number == 11
    hand_in(book)
    mark(book, items=(second.id,))
    assert book.history("hw", "s1")[-1].what == "+1 Good"
