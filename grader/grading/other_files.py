"""Lists what was handed in, and says which of it may be part of an answer."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import unquote

from grader.assignment.model import Assignment
from grader.errors import GraderError
from grader.grading.conversions import MOST_CONVERTED
from grader.kernel.displays import digest_of, left_out
from grader.limits import MB, Limits
from grader.results.record import File, Output, QuestionResult, Result, Text, Verdict
from grader.submissions import Found
from grader.submissions.candidates import Search
from grader.text import decoded

MOST_LISTED = 200
_LARGEST_SHOWN = 60 * MB
_LONGEST_TEXT, _ALL_TEXT = 100_000, 1_000_000  # bytes
_DATA_LINES = 10
_PICTURE = r"\.(?:jpe?g|jfif|png|hei[cf]|avif|webp|gif|bmp|tiff?|svg)"
_IS_PICTURE = re.compile(rf"{_PICTURE}$", re.IGNORECASE)
_WRITING = (".txt", ".md", ".html", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".tex")
_NO_WRITING = re.compile(r"requirements.*\.txt|licen[sc]e\.\w+", re.IGNORECASE)
# In Markdown, in a reference, or in HTML.
_ADDRESS = re.compile(
    r"""(?:\]\( ?<?|\]: <?|src=["']?)"""
    rf"""((?:(?!\][(:]|src=)[^\n"<>]){{1,300}}?{_PICTURE})(?=[\s)>"']|$)""",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?m)(^|\s)#\s.*")
_IMPORT = re.compile(r"(?m)^[ \t]*+(?:import|from|%run) .*")
_SAVING = re.compile(r"savefig\(.*")
_MAY_BE_BESIDE = "No answer to this is in the notebook, but one may be in another file."


class OtherFiles:
    """The pictures and PDFs that it shows are still to be converted."""

    def __init__(
        self, files: Mapping[str, bytes], limits: Limits, given: Container[tuple[str, str]]
    ) -> None:
        """`given` has the name and digest of each file that came with the assignment."""
        self._files: dict[PurePosixPath, File] = {}
        self._data: dict[PurePosixPath, bytes] = {}
        self._documents: list[PurePosixPath] = []  # and pictures, listed or not
        self._text_left = _ALL_TEXT
        if all(name.lower().endswith(".ipynb") for name in files):
            files = {}
        with Search(files, limits) as search:
            self._notebooks = {candidate.path for candidate in search.found}
            zips = {folder for file in search.files for folder in file.path.parents}
            given_zips = {
                file.path
                for file in search.files
                if file.path in zips and (file.path.name, digest_of(file.read())) in given
            }
            theirs = [file for file in search.files if given_zips.isdisjoint(file.path.parents)]
            self._crowds = Counter((file.path.parent, file.path.suffix) for file in theirs)
            self.unlisted = 0
            for file in sorted(theirs, key=lambda file: self._rank(file.path)):
                try:
                    data = file.read()
                except GraderError:  # the finder tells of it
                    self._documents += [file.path] * self._is_document(file.path)
                    continue
                if file.path in zips or (file.path.name, digest := digest_of(data)) in given:
                    continue
                self._documents += [file.path] * self._is_document(file.path)
                if len(self._files) >= MOST_LISTED:
                    self.unlisted += 1
                    continue
                self._files[file.path] = File(str(file.path), len(data), digest)
                self._data[file.path] = data if len(data) <= _LARGEST_SHOWN else b""
        self._pictures = {
            path: self._original(path, "image/*")
            for path in self._files
            if _IS_PICTURE.search(path.name)
        }

    def with_pictures(self, text: Text) -> Text:
        """With the files that it shows. An address is only ever looked up among these."""
        if text.kind == "code" or not self._pictures:
            return text
        addresses = list(dict.fromkeys(_addresses(text.source)))[:MOST_CONVERTED]
        found = ((address, self._find(address)) for address in addresses)
        linked = (replace(self._pictures[path], place=address) for address, path in found if path)
        return replace(text, pictures=(*text.pictures, *linked))

    def added_to(self, result: Result, assignment: Assignment, found: Found) -> Result:
        first = {file.digest: file.path for file in reversed(self._files.values())}
        theirs = {name: first.get(digest_of(data)) for name, data in found.files.items()}
        asked = {q.name: n.owner(q).files for n in assignment.notebooks for q in n.questions}
        questions = [
            replace(
                question,
                answer=tuple(map(self.with_pictures, question.answer)),
                files=tuple(filter(None, map(theirs.get, asked[question.name]))),
            )
            for question in result.questions
        ]
        in_answers = {p.digest for q in questions for text in q.answer for p in text.pictures}
        placed = {
            path
            for path, file in self._files.items()
            if file.digest in in_answers or file.path in theirs.values()
        }
        code = _code(result.cells)
        loose = [path for path in self._unused(code, questions, assignment) if path not in placed]
        modules = [path for path in self._imported(code) if path not in placed]
        graded = (each for each in assignment.notebooks if each.name in found.notebooks)
        in_notebooks = {question.name for each in graded for question in each.questions}

        def for_marking(question: QuestionResult) -> QuestionResult:
            own = _code(result.cells if question.whole else question.answer)
            if any(output.mime.startswith("image/") for output in question.outputs):
                own = _SAVING.sub("", own)  # the grader has drawn that figure itself
            named = [path for path in self._pictures if _names(own, path)]
            beside = {*loose, *named, *(modules if own else ())}
            question = replace(question, beside=tuple(str(p) for p in self._files if p in beside))
            is_blank = question.verdict is Verdict.NOT_ATTEMPTED and question.name in in_notebooks
            if is_blank and loose and question.max_score:
                note = f"{question.note} {_MAY_BE_BESIDE}".strip()
                return replace(question, verdict=Verdict.NEEDS_MARKING, note=note)
            return question

        files = (
            file
            if file.digest in in_answers and file.path not in theirs.values()
            else replace(file, shown=tuple(self._shown(path)))
            for path, file in self._files.items()
        )
        return replace(
            result,
            questions=tuple(for_marking(q) if q.manual else q for q in questions),
            cells=tuple(map(self.with_pictures, result.cells)),
            files=tuple(files),
            unlisted=self.unlisted,
        )

    def _unused(
        self, code: str, questions: list[QuestionResult], assignment: Assignment
    ) -> Iterator[PurePosixPath]:
        """The documents and pictures that the code does not account for."""
        given = (c for each in assignment.notebooks for c in each.cells if c.kind == "code")
        answers = _code(text for question in questions for text in question.answer)
        # A cell that the student added may be there only to show their photograph.
        using = "\n".join([*(cell.stub for cell in given), answers, *_SAVING.findall(code)])
        for path in self._documents[:MOST_LISTED]:
            is_used = _IS_PICTURE.search(path.name) and _names(using, path)
            if not (is_used or (path.suffix == ".txt" and _names(code, path))):
                yield path

    def _imported(self, code: str) -> list[PurePosixPath]:
        """The student's modules that this code imports, directly or through one another."""
        left, found = {path for path in self._files if path.suffix == ".py"}, list[PurePosixPath]()
        while words := {*re.findall(r"\w+", "\n".join(_IMPORT.findall(code)))}:
            new = {p for p in left if (p.parent.name if p.stem == "__init__" else p.stem) in words}
            left, found = left - new, [*found, *new]
            code = "\n".join(decoded(self._data[path][:_LONGEST_TEXT]) for path in new)
        return found

    def _is_document(self, path: PurePosixPath) -> bool:
        """Whether it could hold a written answer."""
        is_writing = path.suffix.lower() in _WRITING and not _NO_WRITING.fullmatch(path.name)
        may_hold = is_writing or bool(_IS_PICTURE.search(path.name))
        return may_hold and path not in self._notebooks and not self._is_data(path)

    def _is_data(self, path: PurePosixPath) -> bool:
        """Whether it is one of very many such files in a folder, as in a set of images."""
        is_crowded = self._crowds[path.parent, path.suffix] > MOST_CONVERTED
        return is_crowded and len(path.parts) > 1 and path.suffix.lower() not in (".pdf", ".py")

    def _rank(self, path: PurePosixPath) -> tuple[bool, bool, list[str]]:
        """What a person wrote comes first, and page 2 before page 10."""
        is_work = self._is_document(path) or path.suffix == ".py"
        order = [part.zfill(12) for part in re.split(r"(\d+)", str(path).lower())]
        return self._is_data(path), not is_work, order

    def _find(self, address: str) -> PurePosixPath | None:
        """The file whose path ends most like it, since it may be one on the student's computer."""
        wanted = _parts(address)[::-1]

        def shared(path: PurePosixPath) -> int:
            pairs = zip(wanted, _parts(str(path))[::-1], strict=False)
            return [*(one == other for one, other in pairs), False].index(False)

        named = (path for path in self._pictures if path.name.lower() == wanted[0])
        return max(named, key=lambda path: (shared(path), -len(path.parts)), default=None)

    def _original(self, path: PurePosixPath, mime: Literal["image/*", "application/pdf"]) -> Output:
        file = self._files[path]
        if file.size > _LARGEST_SHOWN:
            too_large = f"This file is not shown: it is larger than {_LARGEST_SHOWN // MB} MB."
            return Output("note", too_large, digest=file.digest)
        data = b64encode(self._data[path]).decode()
        return Output(mime, data, digest=file.digest)

    def _shown(self, path: PurePosixPath) -> Iterator[Text | Output]:
        suffix, data = path.suffix.lower(), self._data[path]
        if self._is_data(path) or suffix in (".ipynb", ".html", ".rtf"):
            return
        if path in self._pictures:
            yield self._pictures[path]
        elif suffix == ".pdf":
            yield self._original(path, "application/pdf")
        elif data.strip() and b"\0" not in data[:_LONGEST_TEXT]:
            is_writing = suffix == ".py" or self._is_document(path)
            start = data[: max(0, min(self._text_left, _LONGEST_TEXT if is_writing else 2000))]
            start = start if is_writing else b"".join(start.splitlines(True)[:_DATA_LINES])
            self._text_left -= len(start)
            if suffix in (".py", ".md"):
                yield Text("code" if suffix == ".py" else "markdown", decoded(start))
            elif start:
                yield Output("text/plain", decoded(start))
            if len(start) < len(data):
                yield left_out(f"The last {len(data) - len(start):,} bytes are left out.")


def _code(cells: Iterable[Text]) -> str:
    return _COMMENT.sub("", "\n".join(cell.source for cell in cells if cell.kind == "code"))


def _names(code: str, path: PurePosixPath) -> bool:
    """As a file's whole name: `fig1.png` does not name `1.png`."""
    name = re.escape(path.name)  # first, since a search for plain text is quick
    return bool(re.search(rf"""{name}(?<![\w.-]{name})["')\\>]""", code))


def _addresses(source: str) -> Iterator[str]:
    found = (unquote(address[1]) for address in _ADDRESS.finditer(source))
    return (a for a in found if not a.lower().startswith(("attachment:", "http:", "https:")))


def _parts(address: str) -> list[str]:
    return re.split(r"[/\\]", address.lower())
