"""Lets pytest run a stub's public checks, and verify a course's solutions.

It loads in every pytest run, so it imports nothing else until it meets one of our notebooks.
"""

from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from grader.errors import GraderError
from grader.solution_files import notebooks_in

if TYPE_CHECKING:
    from grader.results.record import CheckResult, QuestionResult


@pytest.hookimpl(hookwrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
    outcome = yield
    if ours := _collector(file_path, parent):
        # pytest would import a notebook kept as text, if it is named on the command line.
        others = [each for each in outcome.get_result() if not isinstance(each, pytest.Module)]
        outcome.force_result([ours, *others])


def _collector(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    in_solution = file_path.parent.parent.name == "solutions"
    if in_solution and file_path.suffix == ".py":
        is_notebook = file_path.name in notebooks_in(file_path.parent)
        return SolutionFile.from_parent(parent, path=file_path) if is_notebook else None
    if file_path.suffix != ".ipynb" or ".ipynb_checkpoints" in file_path.parts:
        return None
    text = file_path.read_bytes()
    if b"# Questions: " in text and b"grader.load(" in text:
        return StubFile.from_parent(parent, path=file_path)
    if in_solution and b"grader.question(" in text:
        return SolutionFile.from_parent(parent, path=file_path)
    return None


class StubFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from grader.grading.self_check import read_stub

        try:
            keys = read_stub(self.path)[1].keys
        except GraderError as error:
            raise self.CollectError(str(error)) from None
        for key in keys:
            for check in key.question.checks:
                yield CheckItem.from_parent(self, name=f"{key.question.name}::{check.name}")

    @cached_property
    def results(self) -> dict[str, tuple["QuestionResult", "CheckResult"]]:
        from grader.grading.self_check import self_check

        questions = self_check(self.path).questions
        return {f"{q.name}::{check.name}": (q, check) for q in questions for check in q.checks}


class SolutionFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield VerifyItem.from_parent(self, name="verify")


class _Item(pytest.Item):
    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        ours = isinstance(excinfo.value, GraderError)
        return str(excinfo.value) if ours else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name


class CheckItem(_Item):
    def runtest(self) -> None:
        from dataclasses import replace

        from grader.results.record import Verdict
        from grader.results.short_forms import question_text

        assert isinstance(self.parent, StubFile)
        question, check = self.parent.results[self.name]
        if question.bonus and question.verdict is Verdict.NOT_ATTEMPTED:
            pytest.skip("this bonus question is not attempted")
        if check.verdict is not Verdict.CORRECT:
            raise GraderError(question_text(replace(question, checks=(check,))))


class VerifyItem(_Item):
    def runtest(self) -> None:
        from grader.course import Course
        from grader.grading.build import verified
        from grader.grading.runs import open_runs

        course = Course.find(self.path.parent)
        with open_runs(course) as runs:
            verified(course, self.path.parent.name, runs)
