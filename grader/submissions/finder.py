"""Picks, by content, the files to grade out of whatever a student handed in."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from grader.assignment import setup_cell
from grader.assignment.model import Assignment, Notebook
from grader.limits import MB, Limits
from grader.submissions.aligner import Aligner
from grader.submissions.candidates import Candidate, Search
from grader.submissions.lexing import line_keys
from grader.submissions.model import Found
from grader.submissions.statements import Kind, statements_of

_MOST_CAUSES = 3


class Finder:
    def __init__(self, assignment: Assignment, limits: Limits) -> None:
        self._assignment = assignment
        self._limits = limits
        self._aligners = {n.name: Aligner(n, assignment.files) for n in assignment.notebooks}
        self._given = frozenset(PurePosixPath(file).name for file in assignment.files)

    def find(self, files: Mapping[str, bytes]) -> Found:
        """Whatever is wrong with the student's files is told in `problem`, never raised."""
        search = Search(files, self._limits, self._given)
        own = [c for c in search.found if c.script is None or c.path.name not in self._given]
        chosen: dict[str, Candidate] = {}
        repairs: list[str] = []
        missing = []
        for notebook in self._assignment.notebooks:
            fitting = [candidate for candidate in own if self._fits(notebook, candidate)]
            best = self._best(notebook, fitting) if fitting else None
            # A blank stub must not hide that the real work could not be read.
            if best is None or (search.problems and not self._attempts(notebook, best)):
                missing.append(notebook.name)
                continue
            chosen[notebook.name] = best
            repairs += _about_choice(notebook, best, fitting)
        unused = [c for c in own if not any(c is best for best in chosen.values())]
        if not missing:
            repairs += [f"{cause} It was left out." for cause in search.problems[:_MOST_CAUSES]]
        return Found(
            notebooks={name: candidate.cells for name, candidate in chosen.items()},
            modules=self._modules(list(chosen.values()), unused),
            repairs=tuple(repairs),
            problem=self._problem(missing, search, unused) if missing else "",
        )

    def _fits(self, notebook: Notebook, candidate: Candidate) -> bool:
        template = self._aligners[notebook.name].template
        label = _label(candidate)
        if label and (label.assignment, label.notebook) == (self._assignment.name, notebook.name):
            return True
        lines = frozenset().union(*(line_keys(cell.source) for cell in candidate.cells))
        shared = len(lines & template.telling.keys()) / max(len(template.telling), 1)
        statements = [
            statement
            for cell in candidate.cells
            if cell.kind != "markdown"
            or not template.answers_by_name.keys().isdisjoint(
                cell.source.replace("(", " ").replace("=", " ").split()
            )
            for statement in statements_of(cell.source)
        ]
        defining = [s for s in statements if s.kind is not Kind.IMPORT]
        names = {name for s in defining for name in s.binds if name in template.answers_by_name}
        named = len(names) / max(len(template.answers_by_name), 1)
        checked = {statement.checked_question for statement in statements} - {None}
        if label or (checked and checked.isdisjoint(template.checks)):
            # It was made from some other stub, though perhaps this one under an earlier name.
            return shared >= 0.6 or (named >= 0.8 and len(names) > 1)
        has_function = any(s.kind is Kind.DEFINITION and s.binds & names for s in statements)
        has_answer = any(len(slot.names) > 1 and slot.names <= names for slot in template.answers)
        if not template.answers_by_name and candidate.path.name == notebook.name:
            return bool(lines)
        if has_function or has_answer:
            return True
        return named >= 0.5 or shared >= 0.4 or (named > 0 and shared >= 0.2)

    def _attempts(self, notebook: Notebook, candidate: Candidate) -> int:
        aligner = self._aligners[notebook.name]
        return aligner.count_attempts(candidate.cells)

    def _best(self, notebook: Notebook, fitting: list[Candidate]) -> Candidate:
        def merit(candidate: Candidate) -> tuple[bool, bool, int, bool, int]:
            attempts = self._attempts(notebook, candidate)
            path = candidate.path
            is_notebook = candidate.script is None
            return attempts > 0, is_notebook, attempts, path.name == notebook.name, -len(path.parts)

        return max(fitting, key=merit) if len(fitting) > 1 else fitting[0]

    def _modules(self, chosen: list[Candidate], unused: list[Candidate]) -> dict[str, str]:
        modules: dict[str, str] = {}
        room = self._limits.code_mb * MB
        for folder in dict.fromkeys(candidate.path.parent for candidate in chosen):
            for helper in unused:
                if helper.script is None or not helper.path.is_relative_to(folder):
                    continue
                name = helper.path.relative_to(folder).as_posix()
                if self._is_free(name, modules) and len(helper.script) <= room:
                    modules[name] = helper.script
                    room -= len(helper.script)
        return modules

    def _is_free(self, name: str, modules: Mapping[str, str]) -> bool:
        """Whether a file can be written here without replacing or shadowing a given one."""
        if any(len(part.encode()) > 255 or "\0" in part for part in name.split("/")):
            return False
        ours = f"{name.lower().removesuffix('/__init__.py')}/"
        taken = (*self._assignment.files, *self._assignment.hidden_inputs, *modules)
        return len(name) < 1000 and not any(
            ours.startswith(f"{other.lower()}/")
            or other.lower().startswith(f"{name.lower()}/")
            or (other.lower() == f"{ours[:-1]}.py" and other not in modules)
            for other in taken
        )

    def _problem(self, missing: list[str], search: Search, unused: list[Candidate]) -> str:
        causes = search.problems or list(self._misfits(unused)) or search.others
        wanted = ", ".join(f"`{name}`" for name in missing)
        if len(missing) < len(self._assignment.notebooks):
            causes = [f"{wanted} was not handed in, or could not be read.", *search.problems]
        return " ".join(causes[:_MOST_CAUSES]) or f"No files were handed in: {wanted} is missing."

    def _misfits(self, candidates: list[Candidate]) -> Iterator[str]:
        name = self._assignment.name
        for candidate in candidates:
            label = _label(candidate)
            if not any(cell.source.strip() for cell in candidate.cells):
                yield f"`{candidate.path}` is empty."
            elif label and label.assignment != name:
                yield (
                    f"`{candidate.path}` is for the wrong assignment: "
                    f"`{label.assignment[:80]}`, not `{name}`."
                )
            else:
                yield (
                    f"`{candidate.path}` seems to be for the wrong assignment: "
                    f"it has too little of the code and answers of `{name}`."
                )


def _label(candidate: Candidate) -> setup_cell.Label | None:
    return next(filter(None, (setup_cell.label_in(c.source) for c in candidate.cells)), None)


def _about_choice(notebook: Notebook, best: Candidate, fitting: list[Candidate]) -> Iterator[str]:
    rivals = [c for c in fitting if c is not best and c.script is None]
    if rivals:
        yield (
            f"More than one file could be `{notebook.name}`. `{best.path}` was graded, "
            "since no other has more answers."
        )
    if best.script is not None:
        yield f"`{best.path}` is a script, and was graded as a notebook."
