"""Finds a student's copies of the modules and files that questions name, wherever they lie."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from grader.assignment.definitions import definitions
from grader.assignment.model import Assignment, Notebook
from grader.assignment.setup_cell import label_in
from grader.errors import GraderError
from grader.planning.lexing import line_keys
from grader.planning.named_answers import Work, written_for
from grader.results.spec import Question
from grader.submissions.candidates import FoundFile, Search
from grader.text import decoded

_DEFINED = re.compile(r"^(?:(?:async +)?def +(\w+)[(\s]*(\w*)|class +(\w+)|(\w+) *=)", re.MULTILINE)


class AnswerFiles:
    def __init__(self, assignment: Assignment, search: Search) -> None:
        self._assignment = assignment
        self._scripts = [candidate.file for candidate in search.found if candidate.is_script]
        # By path in the assignment, the likeliest first.
        self._ranked = _modules(assignment, self._scripts) | _files(assignment, search.files)
        self.copies = {file for copies in self._ranked.values() for file in copies}
        self.files: dict[str, bytes] = {}
        self.notes: list[str] = []  # for the student
        self.unread: list[str] = []
        for path, [best, *rest] in self._ranked.items():
            try:
                self.files[path] = best.read()
            except GraderError as error:
                self.unread.append(str(error))
            if not _shared_end(best, path):
                rather = "".join(f", rather than `{other.path}`" for other in rest[:1])
                self.notes.append(f"`{best.path}` was taken for `{path}`{rather}.")
        self._compare_given_modules()

    def place_for(self, notebook: str) -> FoundFile | None:
        """Where the notebook would lie among these files."""
        for path, [best, *_] in self._ranked.items():
            folders = best.name.split("/")[: -max(1, _shared_end(best, path))]
            return FoundFile(PurePosixPath(notebook), best.among, "/".join([*folders, notebook]))
        return None

    def helpers(self) -> dict[str, bytes]:
        """The student's own modules that lay beside an answer module, by their place beside it."""
        found = {}
        for module in (module for module in self._assignment.modules if module.id in self.files):
            folder = self._ranked[module.id][0].path.parent
            for file in (
                f for f in self._scripts if f.path.parent == folder and f not in self.copies
            ):
                found[posixpath.join(posixpath.dirname(module.id), file.path.name)] = file.read()
        return found

    def elsewhere(self, notebook: Notebook) -> Iterator[tuple[str, str]]:
        """The questions whose real answers may not have been graded, each with the cause."""
        for question in notebook.questions:
            for path in (*question.files, *question.modules):
                if path in question.modules and path not in self.files:
                    yield question.name, f"`{path}` was not handed in."
                elif self.files.get(path) == b"":  # as a failed upload leaves it
                    yield question.name, f"`{path}` is empty."
                if path in self.files:
                    causes = self._other_answers(notebook, question, path)
                    yield from ((question.name, cause) for cause in causes)

    def _other_answers(self, notebook: Notebook, question: Question, path: str) -> Iterator[str]:
        best, *rivals = self._ranked[path]
        graded = written_for(notebook, Work((), self.files), question) if rivals else []
        for rival in rivals:
            with suppress(GraderError):
                theirs = written_for(notebook, Work((), {path: rival.read()}), question)
                if not {*theirs} <= {*graded}:
                    yield rival.has_other_answers_than(best)

    def _compare_given_modules(self) -> None:
        """They stay as given, so work that was put there is lost unless someone is told."""
        given = [path for path in self._assignment.files if path.endswith(".py")]
        for file in (file for file in self._scripts if file not in self.copies):
            depth = max((_shared_end(file, path) for path in given), default=0)
            paths = [path for path in given if 0 < _shared_end(file, path) == depth]
            sources = [decoded((self._assignment.folder / path).read_bytes()) for path in paths]
            theirs = decoded(file.read())
            if not paths or any(theirs.split() == source.split() for source in sources):
                continue
            one = "one" if str(file.path) == paths[0] else f"`{paths[0]}`"
            note = f"`{file.path}` differs from the given {one}, which is the one that ran."
            adds = _offered(theirs).difference(*map(_offered, sources))
            (self.unread if adds else self.notes).append(note)


def _modules(assignment: Assignment, scripts: Sequence[FoundFile]) -> dict[str, list[FoundFile]]:
    """Browsers and LMSs rename files, so the content counts too."""
    ranked = defaultdict(list)
    given = {PurePosixPath(path).name for path in assignment.files}
    for file in scripts if assignment.modules else ():
        source, fits = decoded(file.read()), []
        is_given, theirs = file.path.name in given, _defined(source)
        for module in assignment.modules:
            names, depth = _defined(module.stub), _shared_end(file, module.id)
            shared = len(theirs.items() & names.items()) / max(len(names), 1)
            is_alike = PurePosixPath(module.id).stem.lower() in file.path.name.lower()
            is_renamed = shared > (0 if is_alike else 0.5) and not is_given and not label_in(source)
            if is_renamed or (depth and (theirs.keys() & names or not is_given)):
                lines = len(line_keys(source) & line_keys(module.stub))
                fits.append((depth, is_alike, shared, lines, module.id, module.stub))
        if fits:
            depth, *_, path, stub = max(fits)
            is_worked = source.split() != stub.split()
            ranked[path].append(((is_worked, depth, -len(file.path.parts)), file))
    return {
        path: [file for _, file in sorted(copies, key=lambda copy: copy[0], reverse=True)]
        for path, copies in ranked.items()
    }


def _files(assignment: Assignment, files: Sequence[FoundFile]) -> dict[str, list[FoundFile]]:
    """By name, by part of it, or as the only kind that could be meant: `Ng.pdf`, `report.pdf`."""
    wanted = [PurePosixPath(path.lower()) for path in assignment.handed_in]
    known = {
        PurePosixPath(path.lower()).name for path in (*assignment.handed_in, *assignment.files)
    }
    copies = {}
    for path, target in zip(assignment.handed_in, wanted, strict=True):
        named = [file for file in files if _shared_end(file, path)]
        named.sort(key=lambda file: (-_shared_end(file, path), len(file.path.parts)))
        spare = [file for file in files if file.path.name.lower() not in known]
        kin = [file for file in spare if file.path.suffix.lower() == target.suffix != ""]
        alike = [file for file in kin if target.stem in file.path.name.lower()]
        is_alone = [each.suffix for each in wanted].count(target.suffix) == 1
        found = [*named, *alike] or _written_over(assignment, files, target)
        if found := found or (kin if is_alone else []):
            copies[path] = found
    return copies


def _written_over(
    assignment: Assignment, files: Sequence[FoundFile], target: PurePosixPath
) -> list[FoundFile]:
    """A given `sample_submission.csv` in which the student saved their `submission.csv`."""
    found = []
    for given in map(PurePosixPath, assignment.files):
        if target.stem in given.name.lower() and given.suffix.lower() == target.suffix:
            sample = (assignment.folder / given).read_bytes().split()
            with suppress(GraderError):
                found += [
                    f for f in files if f.path.name == given.name and f.read().split() != sample
                ]
    return found


def _defined(source: str) -> dict[str, str]:
    """From its text, since it may not parse. A first parameter tells one `main` from another."""
    return {one or two or three: first for one, first, two, three in _DEFINED.findall(source)}


def _offered(source: str) -> set[str]:
    """What other code could use of it, with its imports and its classes' methods."""
    return {*_defined(source), *definitions(source)}


def _shared_end(file: FoundFile, path: str) -> int:
    """2 for `hw/knn/model.py` and `knn/model.py`, and 1 for a loose `Model.py`."""
    pairs = zip(file.path.parts[::-1], path.split("/")[::-1], strict=False)
    return [*(one.lower() == other.lower() for one, other in pairs), False].index(False)
