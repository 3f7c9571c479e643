"""An imported test gives what nbgrader gives, even to an answer that does something odd."""

import pytest

from tests.interop.importing.edge_cases import ANSWERS, CASES, NOTEBOOK
from tests.interop.importing.old_notebooks import filled, nbgrader_stub, notebook, save
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("import-scores")


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    sample, source = Sample(tmp_path_factory.mktemp("scores")), notebook(NOTEBOOK)
    (sample.root / "solutions").mkdir()
    sample.run("import", save(sample.root / "old/hw.ipynb", source))
    save(sample.submissions / "ann.ipynb", filled(nbgrader_stub(source), ANSWERS))
    sample.grade()
    return {question.name: question.score for question in sample.results()["ann"].questions}


@pytest.mark.parametrize("name", CASES)
def test_the_score_is_nbgraders(scores, name):
    assert scores[name] == CASES[name][-1]
