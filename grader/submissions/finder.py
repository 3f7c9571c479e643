"""Picks, by content, the files to grade out of whatever a student handed in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.assignment import setup_cell
from grader.assignment.model import Assignment, Notebook
from grader.assignment.notebook_file import FileCell
from grader.limits import Limits
from grader.planning.lexing import line_keys
from grader.planning.match import Match
from grader.planning.planner import OwnFiles
from grader.planning.statements import Kind, statements_of
from grader.planning.template import Template
from grader.submissions.candidates import Candidate, Search
from grader.submissions.own_files import own_files

_MOST_CAUSES = 3


@dataclass(frozen=True)
class FoundNotebook:
    cells: list[FileCell]
    own: OwnFiles
    handout: str  # what its setup cell carried


@dataclass(frozen=True)
class Found:
    """The files of one submission that will be graded."""

    notebooks: dict[str, FoundNotebook]  # by the name of the assignment's notebook
    repairs: tuple[str, ...] = ()
    problem: str = ""  # why a notebook is missing from `notebooks`
    # These two are problems only where marks are lost.
    unread: tuple[str, ...] = ()  # why other files could not be read
    elsewhere: dict[str, str] = field(default_factory=dict)  # by question: what else may answer it


class Finder:
    def __init__(self, assignment: Assignment, limits: Limits) -> None:
        self._assignment = assignment
        self._limits = limits
        self._templates = {notebook.name: Template(notebook) for notebook in assignment.notebooks}
        self._given = frozenset(PurePosixPath(file).name for file in assignment.files)

    def find(self, files: Mapping[str, bytes]) -> Found:
        """Whatever is wrong with the student's files is told in `problem`, never raised."""
        with Search(files, self._limits, self._given) as search:
            return self._choose(search)

    def _choose(self, search: Search) -> Found:
        own = [c for c in search.found if not c.is_script or c.path.name not in self._given]
        fitting = {n.name: [c for c in own if self._fits(n, c)] for n in self._assignment.notebooks}
        strays = [c for c in own if not any(c in fits for fits in fitting.values())]
        others = [*self._misfits(strays), *search.others]
        notebooks, repairs, missing = {}, list[str](), []
        unread, elsewhere = [*search.problems], dict[str, str]()
        for name, fits in fitting.items():
            if not fits:
                missing.append(f"`{name}` was not handed in, or could not be read.")
                continue
            best = self._best(name, fits)
            text = "\n".join(cell.source for cell in best.cells if cell.kind == "code")
            given = [*self._assignment.files, "hidden/inputs"]
            files, causes = own_files(best.among, best.name, text, given, self._limits)
            notebooks[name] = FoundNotebook(best.cells, files, best.handout)
            repairs += _about_choice(name, best, fits)
            unread += causes
            if (rivals := [c for c in fits if c is not best]) or others:
                elsewhere |= _elsewhere(self._templates[name], best, rivals, others, search)
        if not notebooks:
            causes = search.problems or others or ["No files were handed in."]
            return Found({}, problem=" ".join(causes[:_MOST_CAUSES]))
        unread = list(dict.fromkeys(unread))[:_MOST_CAUSES]
        return Found(notebooks, tuple(repairs), " ".join(missing), tuple(unread), elsewhere)

    def _fits(self, notebook: Notebook, candidate: Candidate) -> bool:
        template = self._templates[notebook.name]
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
        checked = {name for statement in statements for name in statement.checks} - {""}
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

    def _best(self, name: str, fitting: list[Candidate]) -> Candidate:
        def merit(candidate: Candidate) -> tuple[bool, bool, int, bool, int]:
            attempts = len(Match(self._templates[name], candidate.cells).sure_attempts)
            path = candidate.path
            is_notebook = not candidate.is_script
            return attempts > 0, is_notebook, attempts, path.name == name, -len(path.parts)

        return max(fitting, key=merit) if len(fitting) > 1 else fitting[0]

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


def _elsewhere(
    template: Template, best: Candidate, rivals: list[Candidate], others: list[str], search: Search
) -> Iterator[tuple[str, str]]:
    """The questions whose real answers may be in another file, each with what to tell staff."""
    match = Match(template, best.cells)
    for name, question in template.questions.items():
        if others and not match.sure_attempts:
            yield name, f"`{best.path}` has no answers. {' '.join(others[:_MOST_CAUSES])}"
        elif search.documents and question.manual and name not in match.attempted:
            yield name, f"`{search.documents[0]}` may hold what `{best.path}` leaves blank."
    for rival in rivals:
        theirs = Match(template, rival.cells)
        for name in theirs.sure_attempts:
            if name not in match.attempted or theirs.code_of(name) - match.code_of(name):
                yield name, f"`{best.path}` was graded, but `{rival.path}` has other answers."


def _about_choice(name: str, best: Candidate, fitting: list[Candidate]) -> Iterator[str]:
    rivals = [c for c in fitting if c is not best and not c.is_script]
    if rivals:
        yield (
            f"More than one file could be `{name}`. `{best.path}` was graded, "
            "since no other has more answers."
        )
    if best.is_script:
        yield f"`{best.path}` is a script, and was graded as a notebook."
