"""An answer that changes given data in place does not cost a later answer its marks."""

import pytest

from tests.support import Sample

pytestmark = pytest.mark.xdist_group("side effects")

SOLUTION = """
import grader, numpy as np, pandas as pd
table = pd.DataFrame({"a": np.arange(5000.0), "label": ["x", "y"] * 2500})
xs, words = np.array([1.0, 2.0, 4.0]), ["b", "a"]
table.info()
# ---
def features(frame):
    return frame.drop(columns="label")  # SOLUTION
# ---
print(features(table).shape)
# ---
q = grader.question("features")
@q.check
def small(): return features(pd.DataFrame({"a": [1], "label": ["x"]}))
# ---
def centred():
    return xs - xs.mean()  # SOLUTION
# ---
q = grader.question("centred")
@q.check
def value(): return centred()
# ---
first = min(words)  # SOLUTION
# ---
q = grader.question("first")
@q.check
def value(): return first
# ---
summary = (table.shape[1], xs.sum(), words[0])  # SOLUTION
# ---
q = grader.question("summary")
@q.check
def value(): return summary
@q.check(hidden=True)
def again(): return summary, xs
@q.check
def width(): return summary[0], table.shape
# ---
q = grader.question("intact")
@q.check
def columns(): return list(table), len(summary)
"""
RIGHT = {
    "def features": "def features(frame):\n    return frame[['a']]",
    "def centred": "def centred():\n    return xs - np.mean(xs)",
    "first =": "first = sorted(words)[0]",
    "summary =": "summary = (len(table.columns), sum(xs), words[0])",
}
DROPS = "def features(frame):\n    frame.drop(columns='label', inplace=True)\n    return frame"
SUBTRACTS = "def centred():\n    view = np.asarray(xs)\n    view -= view.mean()\n    return view"
# Each has the answers that differ, the questions that lose marks, and what is put back.
CASES = {
    "by a given cell": ({"def features": DROPS}, ["intact"], ["table"]),
    "by a check": ({"def centred": SUBTRACTS}, [], ["xs"]),
    "by a wrong answer": ({"first =": "words.sort()\nfirst = words[1]"}, ["first"], ["words"]),
    "by two": ({"def features": DROPS, "def centred": SUBTRACTS}, ["intact"], ["table", "xs"]),
    "by a right answer": ({"first =": "words.sort()\nfirst = words[0]"}, ["summary"], []),
    "by the answer itself": (
        {"summary =": "xs *= 2\nsummary = (2, sum(xs), 'b')"},
        ["summary"],
        [],
    ),
    "with a fault of its own": (
        {"def centred": SUBTRACTS, "summary =": "summary = (2, max(xs), words[0])"},
        ["summary"],
        [],
    ),
    "with a fault in a part": (
        {"def features": DROPS, "summary =": "summary = (table.shape[1], max(xs), words[0])"},
        ["summary", "intact"],
        ["table"],
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("effects"), SOLUTION).build()
    for name, (answers, _, _) in CASES.items():
        sample.submit(name, RIGHT | answers)
    sample.grade()
    return sample.results()


@pytest.mark.parametrize("name", CASES)
def test_data_that_was_changed(results, name):
    _, lost, put_back = CASES[name]
    result = results[name]
    assert [q.name for q in result.questions if q.verdict != "correct"] == lost
    assert all(q.verdict != "needs_marking" for q in result.questions)
    note = "In a second try at “Summary”, `{}` was put back after your earlier code had changed it."
    assert list(result.repairs) == [note.format(data) for data in put_back]


def test_data_that_was_put_back_is_not_blamed(results):
    summary = results["with a fault in a part"].questions[3]
    assert 0 < summary.score < 1
    assert summary.note == ""
