import pytest

from tests.showing.classroom import graded_class


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return graded_class(tmp_path_factory.mktemp("showing"))
