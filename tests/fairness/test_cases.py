"""Grades one class of 300 that mixes every case in cases.toml."""

import html
import json
import re
import tomllib
from itertools import cycle, islice
from pathlib import Path

import pytest

from tests.fairness import saving
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("fairness")

HERE = Path(__file__).parent
CASES = tomllib.loads((HERE / "cases.toml").read_text())
POINTS = {"slope": 4, "spread": 2, "total": 1, "sample": 1}
LIMITS = "[limits]\nseconds = 0.7\nmemory_mb = 400\nprocesses = 16\ndisk_mb = 30\nvalue_mb = 2\n"
# A run that goes over a limit is never cached, so those cases come once.
REPEATED = [
    name
    for name, case in CASES.items()
    if not re.search("loop|sleep|crash|exhaust|flood|many|fills|huge|large", name)
]
CLASS = {name: name for name in CASES} | {
    f"{name}-{number}": name
    for number, name in enumerate(islice(cycle(REPEATED), 300 - len(CASES)))
}


def files_of(case, stub):
    by_id = {cell["id"]: cell for cell in json.loads(stub)["cells"]}
    for cell_id, source in (CASES["right"]["cells"] | case.get("cells", {})).items():
        by_id[cell_id]["source"] = source
    for cell_id in case.get("markdown", ()):
        by_id[cell_id]["cell_type"] = "markdown"
    cells = []
    for cell_id in case.get("order", by_id):
        if cell_id not in case.get("delete", ()):
            cells.append(by_id[cell_id])
        for number, source in enumerate(case.get("after", {}).get(cell_id, ())):
            cells.append({"cell_type": "code", "id": f"{cell_id}-{number}", "source": source})
    files = getattr(saving, case.get("saved", "plain"))({**json.loads(stub), "cells": cells})
    return files | {f"week 2/{name}": text.encode() for name, text in case.get("files", {}).items()}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    text, data = (HERE / "assignment.txt").read_text(), {"points.csv": "1,2\n3,4\n"}
    sample = Sample.make(tmp_path_factory.mktemp("fair"), text, LIMITS, data, "lines").build()
    for student, name in CLASS.items():
        for path, content in files_of(CASES[name], sample.stub_path.read_text()).items():
            (sample.submissions / student / path).parent.mkdir(parents=True, exist_ok=True)
            (sample.submissions / student / path).write_bytes(content)
    return sample, sample.grade().stdout, sample.export()


@pytest.mark.parametrize("name", CASES)
def test_case(graded, name):
    sample, summary, students = graded
    case = CASES[name]
    usual = "not_attempted" if "problem" in case else "correct"
    expected = dict.fromkeys(POINTS, usual) | case.get("verdicts", {})
    share = {"correct": 1, "partial": 0.5}
    for student in (student for student, its_case in CLASS.items() if its_case == name):
        assert {q["name"]: q["verdict"] for q in students[student]["questions"]} == expected
        assert students[student]["score"] == sum(
            POINTS[q] * share.get(v, 0) for q, v in expected.items()
        )
    if "told" in case:
        assert case["told"] in html.unescape(sample.report(name))
    if "problem" in case:
        assert re.search(rf"^  {name}: .*{case['problem']}", summary, re.M)


def test_an_ordinary_notebook_needs_no_repair(graded):
    assert graded[0].results()["right"].repairs == ()
