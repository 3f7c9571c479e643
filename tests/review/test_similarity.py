from dataclasses import replace

import pytest

from grader.results.record import Outline, Text
from grader.review.similarity import similar_pairs
from tests.review.classroom import OUTLINE, TEXTBOOK, simulate

ODD = """def knn_predict(X, y, queries, k):
    out = []
    for q in queries:
        far = sorted((abs(row - q).max() ** 2 + 0.5, n) for n, row in enumerate(X))
        votes = [y[n] for _, n in far[:k]][::-1]
        out.insert(len(out), sorted(votes, key=votes.count)[-1])
    return out
"""
DISGUISED = '''%%time
def knn_predict(X, y, queries, k):
    """All my own work."""
    labels = []
    for point in queries:  # each point
        d = sorted(((abs(r - point).max() ** 2 + 0.5), i)
                   for i, r in enumerate(X))
        near = [y[i] for unused, i in d[:k]][::-1]

        labels.insert(len(labels), sorted(near, key=near.count)[-1])
    return labels
'''
BARE = Outline("hw", "", ())


def pairs(outline, **sources):
    cells = {who: (Text("markdown", "Hi"), Text("code", code)) for who, code in sources.items()}
    return similar_pairs(cells, outline)


def test_a_copy_survives_new_names_comments_and_layout():
    [pair] = pairs(OUTLINE, a=ODD, b=DISGUISED, c=TEXTBOOK["knn"], d="def broken(:", e="")
    assert (pair.students, pair.share) == (("a", "b"), 1)
    assert {6, 7, 8, 10} <= pair.lines[1][1] and 3 not in pair.lines[1][1]


@pytest.mark.parametrize("outline", [OUTLINE, BARE])
@pytest.mark.parametrize("others", [0, 30])
def test_short_and_textbook_answers_flag_nobody(outline, others):
    usual = f"SHAPE = [1]\nLOSS = 'mse'\n{TEXTBOOK['d_m']}"
    assert not pairs(outline, a=usual, b=usual, **{f"s{n}": "..." for n in range(others)})


def test_given_code_the_reference_and_what_everyone_writes_are_set_aside():
    assert pairs(BARE, a=ODD, b=ODD)
    assert not pairs(replace(BARE, given_code=(ODD,)), a=ODD, b=DISGUISED)
    assert not pairs(OUTLINE, **dict.fromkeys("ab", "\n".join(TEXTBOOK.values())))
    assert not pairs(BARE, **dict.fromkeys("abcdefgh", ODD))


def test_a_ring_is_found_whole():
    others = {f"s{n}": TEXTBOOK["knn"] for n in range(20)}
    assert len(pairs(OUTLINE, a=ODD, b=ODD, c=DISGUISED, d=ODD, **others)) == 6


def test_on_a_simulated_class():
    classroom = simulate(100, 12, seed=500)
    flagged = {pair.students for pair in similar_pairs(classroom.submissions(), OUTLINE)}
    assert {pair for pair, how in classroom.copies.items() if how != "half"} <= flagged
    assert len(flagged - classroom.copies.keys()) <= 1
