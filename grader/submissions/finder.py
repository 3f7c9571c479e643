"""Picks, by content, the files to grade out of whatever a student handed in."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from grader.assignment.model import Assignment, Notebook, Role
from grader.assignment.notebook_file import FileCell
from grader.limits import Limits
from grader.planning.match import Match
from grader.planning.named_answers import Work
from grader.planning.normal_form import normal_form
from grader.planning.pasted import DATA_ADDRESS
from grader.planning.planner import OwnFiles
from grader.planning.template import Template
from grader.submissions.answer_files import AnswerFiles
from grader.submissions.candidates import Candidate, FoundFile, Search
from grader.submissions.fitting import fits, misfits
from grader.submissions.own_files import own_files

_MOST_CAUSES = 3


@dataclass(frozen=True)
class Rival:
    """Another file that could be the notebook."""

    work: Work
    has_other_code: bool  # so it may earn more
    has_other_essays: bool  # which only a person can compare
    cause: str  # for staff, should it do better


@dataclass(frozen=True)
class FoundNotebook:
    work: Work
    own: OwnFiles
    handout: str  # what its setup cell carried
    rivals: tuple[Rival, ...] = ()


@dataclass(frozen=True)
class Found:
    """The files of one submission that will be graded."""

    notebooks: dict[str, FoundNotebook]  # by the name of the assignment's notebook
    files: Mapping[str, bytes] = field(default_factory=dict)  # those that questions name
    repairs: tuple[str, ...] = ()
    problem: str = ""  # why a notebook is missing
    # These two are problems only where marks are lost.
    unread: tuple[str, ...] = ()  # why other files could not be read
    elsewhere: dict[str, str] = field(default_factory=dict)  # by question: what else may answer it


class Finder:
    def __init__(self, assignment: Assignment, limits: Limits) -> None:
        self._assignment = assignment
        self._limits = limits
        self._templates = {notebook.name: Template(notebook) for notebook in assignment.notebooks}
        known = (*assignment.files, *assignment.handed_in)
        self._known = frozenset(PurePosixPath(file).name for file in known)
        stubs = "\n".join(cell.stub for notebook in assignment.notebooks for cell in notebook.cells)
        self._pictures = frozenset(address[0] for address in DATA_ADDRESS.finditer(stubs))

    def find(self, files: Mapping[str, bytes]) -> Found:
        """Whatever is wrong with the student's files is told in `problem`, never raised."""
        with Search(files, self._limits, self._known, self._pictures) as search:
            return self._choose(search)

    def _choose(self, search: Search) -> Found:
        assignment, answers = self._assignment.name, AnswerFiles(self._assignment, search)
        own = [c for c in search.found if not c.is_script or c.path.name not in self._known]
        own = [c for c in own if c.file not in answers.copies]
        fitting = {
            n: [c for c in own if fits(assignment, t, c)] for n, t in self._templates.items()
        }
        strays = [c for c in own if not any(c in each for each in fitting.values())]
        others = [*misfits(assignment, strays), *search.others]
        notebooks, repairs, missing = {}, [*answers.notes], []
        unread, elsewhere = [*search.problems, *answers.unread], dict[str, str]()
        for name, candidates in fitting.items():
            template = self._templates[name]
            has_answers = any(cell.role is Role.ANSWER for cell in template.notebook.cells)
            if has_answers and not candidates:
                missing.append(f"`{name}` was not handed in, or could not be read.")
            best = _best(template, candidates) if candidates else _stub(template.notebook, answers)
            if best is None:
                continue
            work = Work(best.cells, answers.files)
            files, causes = self._own_files(best.file, work, answers)
            repairs += _about_choice(name, best, candidates)
            unread += causes
            rivals: tuple[Rival, ...] = ()
            if len(candidates) > 1 or others:
                match = Match(template, work.cells, work.files)
                if others and not match.sure_attempts:
                    blank = f"The notebook has no answers. {' '.join(others[:_MOST_CAUSES])}"
                    elsewhere |= dict.fromkeys(template.questions, blank)
                rivals = tuple(_rival(match, best, c) for c in candidates if c is not best)
            notebooks[name] = FoundNotebook(work, files, best.handout, rivals)
            elsewhere |= answers.elsewhere(template.notebook)
        if not notebooks:
            causes = unread or others or ["No files were handed in."]
            return Found({}, problem=" ".join(causes[:_MOST_CAUSES]))
        unread = list(dict.fromkeys(unread))[:_MOST_CAUSES]
        problem = " ".join(missing)
        return Found(notebooks, answers.files, tuple(repairs), problem, tuple(unread), elsewhere)

    def _own_files(
        self, notebook: FoundFile, work: Work, answers: AnswerFiles
    ) -> tuple[OwnFiles, list[str]]:
        assignment = self._assignment
        modules = [module.id for module in assignment.modules]
        sources = [cell.source for cell in work.cells if cell.kind == "code"]
        sources += (work.source(path) for path in modules if path in work.files)
        taken = [*assignment.files, *assignment.handed_in, *modules, "hidden/inputs"]
        own, causes = own_files(
            notebook.among, notebook.name, "\n".join(sources), taken, self._limits
        )
        helpers = {
            posixpath.join(own.folder, path): data
            for path, data in answers.helpers().items()
            if path not in taken
        }
        return replace(own, files=helpers | own.files), causes


def _best(template: Template, candidates: list[Candidate]) -> Candidate:
    def merit(candidate: Candidate) -> tuple[bool, bool, int, bool, int]:
        attempts, path = len(Match(template, candidate.cells).sure_attempts), candidate.path
        is_named = path.name == template.notebook.name
        return attempts > 0, not candidate.is_script, attempts, is_named, -len(path.parts)

    return max(candidates, key=merit) if len(candidates) > 1 else candidates[0]


def _stub(notebook: Notebook, answers: AnswerFiles) -> Candidate | None:
    """The notebook as it was given, for a student who handed in only modules and files."""
    cells = [FileCell("code", ""), *(FileCell(c.kind, c.stub, c.id) for c in notebook.cells)]
    place = answers.place_for(notebook.name)
    return Candidate(place, cells) if place else None


def _rival(match: Match, best: Candidate, other: Candidate) -> Rival:
    theirs = Match(match.template, other.cells, match.work.files)
    manual = (name for name in theirs.sure_attempts if match.template.questions[name].manual)
    other_essays = any(theirs.gist(name) - match.gist(name) for name in manual)
    # Any difference may be the correction: a line deleted, an indent, a helper in another cell.
    graded, rival = ([normal_form(s.text) for s in each.statements] for each in (match, theirs))
    cause = other.file.has_other_answers_than(best.file)
    return Rival(theirs.work, bool(theirs.sure_attempts) and rival != graded, other_essays, cause)


def _about_choice(name: str, best: Candidate, fitting: list[Candidate]) -> Iterator[str]:
    if any(candidate is not best and not candidate.is_script for candidate in fitting):
        yield (
            f"More than one file could be `{name}`. `{best.path}` was graded, "
            "since no other has more answers."
        )
    if best.is_script:
        yield f"`{best.path}` is a script, and was graded as a notebook."
