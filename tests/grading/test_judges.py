import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from grader import values
from grader.limits import Limits
from grader.results.check_scoring import Context
from grader.results.key import Expected, Key
from grader.results.observation import Outcome
from grader.results.record import Verdict
from grader.results.scoring import score_question
from grader.results.short_forms import question_text
from grader.results.spec import Check, Question
from tests.support import RIGHT, TINY, Sample, answered


def judged(body, got=2, folder=Path(), seconds=10, imported=False):
    def encoded(value):
        return (values.encode(values.observe(value, Limits())),)

    check = Check("c", "c", "", 1, judge=f"def judge(got, expected):\n    {body}")
    key = Key(Question("q", "q", 1, (check,), imported=imported), {"c": Expected(encoded(1))})
    context = Context(lambda frame: None, Limits(seconds=seconds), folder)
    return score_question(key, {"c": Outcome(values=encoded(got))}, context)


TOO_MUCH = psutil.virtual_memory().total // 2 + 2**32
UNDECIDED = {
    "was stopped after 0.3 s": {"body": "sum(range(10**10))", "seconds": 0.1},
    "crashed": {"body": "import os; os._exit(3)"},
    "raised SystemExit": {"body": "raise SystemExit"},
    "raised ModuleNotFoundError": {"body": "import not_installed"},
    "raised FileNotFoundError": {"body": "open('hidden/gone.csv')"},
    # The array is never touched, so it takes no memory even if there is no limit.
    "raised MemoryError": {"body": f"import numpy; numpy.empty({TOO_MUCH}, 'u1')"},
    "returned 2, which is not between 0 and 1": {"body": "return got / expected"},
    "raised AttributeError": {"body": "return got.mean() == 1", "got": 1},
}


@pytest.mark.parametrize("cause", UNDECIDED)
def test_a_judge_without_a_verdict_gives_no_score_and_the_next_one_works(cause):
    result = judged(**UNDECIDED[cause])
    assert result.verdict is Verdict.GRADER_FAULT
    assert "… q: a check could not be decided here." in question_text(result)
    assert f"gave no verdict: it {cause}" in question_text(result)
    assert judged("print('noise'); return 0.5").score == 0.5


def test_an_imported_test_that_raises_fails_as_it_did_in_the_old_tool():
    assert judged("return got.mean() == 1", got=1, imported=True).verdict is Verdict.WRONG
    assert judged("import gone", got=1, imported=True).verdict is Verdict.GRADER_FAULT


def test_a_wrong_value_that_a_judge_cannot_use_fails_and_says_so():
    result = judged("return got > 0", got=None)
    assert result.verdict is Verdict.WRONG
    assert "could not use this result: it raised TypeError" in question_text(result)


def test_a_judge_has_a_folder_of_its_own_and_a_bounded_message(tmp_path):
    body = (
        "import os; return False, os.getcwd() + ' ' + os.readlink(f'/proc/{got}/cwd') + ' ' * 9999"
    )
    reason = judged(body, os.getpid(), tmp_path).checks[0].detail.reason
    assert reason.split() == [str(tmp_path), str(Path.cwd())]
    assert len(reason) == 2000


CHAIN = """
import grader
# ---
A = 1  # SOLUTION
# ---
q = grader.question("a")

@q.check
def first():
    return A
# ---
B = A + 1  # SOLUTION
# ---
q = grader.question("b", builds_on="a")

@q.check(hidden=True)
def second():
    return B

@second.judge
def exactly(got, expected):
    if got == 13:
        import time
        time.sleep(60)
    return got == expected
"""


def test_a_stopped_judge_holds_only_its_question_whichever_try_it_was_in(tmp_path):
    sample = Sample.make(tmp_path, CHAIN, "[limits]\nseconds = 1").build()
    answers = {"right": (1, "2"), "own": (1, "13"), "followed": (5, "A + 12"), "hid": (12, "A + 1")}
    answers["not_replaced"] = (13, "A")
    for who, (a, b) in answers.items():
        sample.submit(who, {"A =": f"A = {a}", "B =": f"B = {b}"})
    sample.grade()
    graded = {
        who: (student["status"], *(question["score"] for question in student["questions"]))
        for who, student in sample.export().items()
    }
    assert graded == {
        "right": ("graded", 1, 1),
        "own": ("held", 1, None),
        "followed": ("held", 0, None),
        "hid": ("graded", 0, 1),
        "not_replaced": ("held", 0, None),
    }
    assert "judge gave no verdict" in sample.report("own")
    assert "The judge of “Second” gave no verdict." in sample.report("followed")
    assert "was stopped after" not in sample.report("own")


def test_a_live_check_calls_its_judge_in_the_students_folder(tmp_path):
    judge = (
        "\n@value.judge\ndef by_file(got, expected):\n    return got == int(open('n.txt').read())"
    )
    sample = Sample.make(tmp_path, TINY + judge, files={"n.txt": "7"}).build()
    script = "\n".join(cell.source for cell in answered(sample.stub(), RIGHT))
    script += "\nprint(grader.check('total'))\nimport os\nos.remove('n.txt')"
    script += "\nprint(grader.check('total'))"
    (home := tmp_path / "student").mkdir()
    command = [sys.executable, "-X", "utf8", "-W", "error::ResourceWarning", "-c", script]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, check=True)
    assert [line[0] for line in done.stdout.splitlines()[:2]] == ["✓", "…"]
    assert not done.stderr
