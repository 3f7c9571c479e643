import json
from dataclasses import replace

import pytest

from grader.interop.gradescope.results import graded
from grader.results.record import CheckResult, Detail, QuestionResult, Result, Verdict
from grader.results.spec import Check, Question

PUBLIC, HIDDEN = Check("a", "Shown", "", 2), Check("b", "Unseen", "", 2, hidden=True)
QUESTION = Question("q", "Q", 4, (PUBLIC, HIDDEN))
PASSED = CheckResult("a", "Shown", Verdict.CORRECT, 2, 2)
FAILED = CheckResult(
    "b", "Unseen", Verdict.WRONG, 0, 2, True, detail=Detail("No."), staff_detail=Detail("31337")
)
IN_PUBLIC = QuestionResult("q", "Q", Verdict.CORRECT, 2, 4, checks=(PASSED,))
IN_FULL = replace(IN_PUBLIC, verdict=Verdict.PARTIAL, checks=(PASSED, FAILED))


def document(question, public, full, **more):
    text = graded([question], Result("hw", (public,), **more), Result("hw", (full,)))
    assert "31337" not in text
    return json.loads(text)


@pytest.mark.parametrize(
    "question",
    [
        replace(QUESTION, all_or_nothing=True),
        replace(QUESTION, checks=(PUBLIC, replace(HIDDEN, required=True))),
    ],
)
def test_points_that_a_hidden_check_can_void_wait_with_it(question):
    results = document(question, IN_PUBLIC, replace(IN_FULL, score=0))
    shown, later = results["tests"]
    assert (shown["score"], shown["max_score"], shown["status"]) == (0, 0, "passed")
    assert (later["score"], later["max_score"], later["status"]) == (0, 4, "failed")
    assert results["score"] == 0


def test_a_question_of_hidden_checks_alone_shows_no_verdict():
    question = replace(QUESTION, points=2, checks=(HIDDEN,))
    public = replace(IN_PUBLIC, score=0, checks=())
    shown, later = document(question, public, replace(IN_FULL, score=0, checks=(FAILED,)))["tests"]
    assert shown.keys() == {"name", "output", "visibility"}
    assert "hidden until" in shown["output"]
    assert later["max_score"] == 2


def test_a_manual_question_shows_its_checks_and_no_score():
    views = (replace(v, manual=True, verdict=Verdict.NEEDS_MARKING) for v in (IN_PUBLIC, IN_FULL))
    results = document(replace(QUESTION, manual=True), *views)
    assert [test["output"] for test in results["tests"]] == [
        "✓ Shown\nA person will mark this one, out of 4.",
        "✗ Unseen\n    No.\nA person will mark this one, out of 4.",
    ]
    assert not any("score" in test for test in results["tests"])
    assert not results["extra_data"]["needs_staff"]


@pytest.mark.parametrize(
    ("verdict", "told"), [(Verdict.GRADER_FAULT, "Submit again"), (Verdict.NEEDS_MARKING, "Why")]
)
def test_what_was_not_graded_has_no_score_and_withholds_the_total(verdict, told):
    full = QuestionResult("q", "Q", verdict, 0, 4, note="Why")
    results = document(QUESTION, IN_PUBLIC if verdict is Verdict.GRADER_FAULT else full, full)
    shown, for_staff = results["tests"]
    assert told in shown["output"]
    assert "score" not in shown
    assert for_staff["visibility"] == "hidden"
    assert results["extra_data"]["needs_staff"]


@pytest.mark.parametrize(
    ("second", "problem", "out_of_time", "told"),
    [
        (Verdict.GRADER_FAULT, "", False, "Submit again"),
        (Verdict.NOT_ATTEMPTED, "two.ipynb is a PDF.", False, "is a PDF"),
        (Verdict.OVER_LIMIT, "", True, "The time ran out"),
    ],
)
def test_the_graded_part_is_never_offered_as_the_total(second, problem, out_of_time, told):
    questions = [QUESTION, replace(QUESTION, name="r")]
    result = Result("hw", (IN_FULL, QuestionResult("r", "R", second, 0, 4)), problem=problem)
    text = graded(questions, result, result, out_of_time)
    assert told in text
    assert '"score"' not in text
    assert json.loads(text)["extra_data"]["needs_staff"]


def test_a_students_text_stays_short_plain_text():
    results = document(QUESTION, IN_PUBLIC, IN_FULL, repairs=("<b>\0\ud800é" + "x" * 10**6,))
    assert results["output"].startswith("<b>éx")
    assert len(results["output"]) <= 20_001
    assert {results[key] for key in results if key.endswith("_format")} == {"text"}


def test_a_hold_that_hangs_on_a_hidden_check_shows_only_to_staff():
    public, full = Result("hw", (IN_PUBLIC,)), Result("hw", (IN_FULL,))
    usual = json.loads(graded([QUESTION], public, full))
    held = json.loads(graded([QUESTION], public, replace(full, problem="Another file differs.")))
    assert held["tests"].pop()["visibility"] == "hidden"
    assert held == usual | {"extra_data": {"needs_staff": True}}


def test_a_bonus_is_out_of_0_and_a_hidden_metric_waits():
    full = replace(IN_FULL, checks=(PASSED, replace(FAILED, metric=0.625)))
    results = document(replace(QUESTION, bonus=True), IN_PUBLIC, full)
    shown, later = results["tests"]
    assert (shown["name"], shown["score"], shown["max_score"]) == ("Q (bonus)", 2, 0)
    assert (later["max_score"], later["status"], results["score"]) == (0, "failed", 2)
    assert ("0.625" in shown["output"], "Unseen: 0.625" in later["output"]) == (False, True)


def test_a_doubt_that_hangs_on_a_hidden_check_does_not_fail_the_run():
    doubted = replace(IN_FULL, verdict=Verdict.NEEDS_MARKING, note="Staff will look at it.")
    usual, held = (document(QUESTION, IN_PUBLIC, full) for full in (IN_FULL, doubted))
    assert (held["score"], held["extra_data"]["needs_staff"]) == (usual["score"], True)
    assert held["tests"][0] == usual["tests"][0]
