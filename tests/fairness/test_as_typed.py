"""Notebooks with everyday habits get their fair scores, with and without cell ids."""

import json
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from tests.fairness import saving
from tests.support import Sample, cells

pytestmark = pytest.mark.xdist_group("as typed")

FILES = ("as-typed.toml", "habits.toml")
ASSIGNMENTS = [
    assignment
    for file in FILES
    for assignment in tomllib.loads((Path(__file__).parent / file).read_text())["assignment"]
]
CASES = {c["name"]: (n, c) for n, each in enumerate(ASSIGNMENTS) for c in each["case"]}


def with_ids(submission, stub):
    """Unchanged cells keep their ids, and the first marked ones take the answers' in order."""
    spare = {cell.id: cell for cell in stub}
    answers = [cell.id for cell in stub if "YOUR CODE HERE" in cell.source]
    result = []
    for cell in submission:
        same = (name for name, given in spare.items() if given.source == cell.source)
        marked = answers if "# YOUR CODE HERE" in cell.source else ()
        name = next(same, None) or next((name for name in marked if name in spare), None)
        spare.pop(name, None)
        result.append(replace(cell, id=name or f"own-{len(result)}"))
    return result


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    @cache
    def of(number):
        assignment = ASSIGNMENTS[number]
        root = tmp_path_factory.mktemp("habits")
        sample = Sample.make(root, assignment["solution"], files=assignment.get("files"))
        setup, *stub = sample.build().stub()
        for case in assignment["case"]:
            typed = cells(case["submission"])
            notebook = [setup, *with_ids(typed, stub)]
            sample.submit(f"{case['name']} ids", notebook, case.get("files"))
            path = sample.submit(f"{case['name']} none", notebook, case.get("files"))
            path.write_bytes(saving.no_ids(json.loads(path.read_text()))["lines.ipynb"])
        sample.grade()
        return sample.results()

    return of


@pytest.mark.parametrize("ids", ["ids", "none"])
@pytest.mark.parametrize("name", CASES)
def test_fair_score(results, name, ids):
    number, case = CASES[name]
    result = results(number)[f"{name} {ids}"]
    fair = {q: score if isinstance(score, list) else [score] for q, score in case["fair"].items()}
    assert [(q.name, q.score) for q in result.questions if q.score not in fair[q.name]] == []
    assert all(q.verdict != "grader_fault" for q in result.questions)
    if "told" in case:
        assert list(result.repairs) == case["told"]
    shown = "".join(out.data for q in result.questions for out in q.outputs)
    assert all(text in shown for text in case.get("shown", ()))
    assert not any(text in shown for text in case.get("not_shown", ()))
