"""Lists what was handed in, and says which of it may be part of an answer."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import unquote

from grader.assignment.model import Assignment
from grader.errors import GraderError
from grader.grading.conversions import MOST_CONVERTED
from grader.kernel.displays import digest_of, left_out
from grader.limits import MB, Limits
from grader.results.record import File, Output, Result, Text
from grader.submissions.candidates import Search
from grader.text import decoded

MOST_LISTED = 200
_LARGEST_SHOWN = 60 * MB
_LONGEST_TEXT, _ALL_TEXT = 100_000, 1_000_000  # bytes
_DATA_LINES = 10
_PICTURE = r"\.(?:jpe?g|jfif|png|hei[cf]|avif|webp|gif|bmp|tiff?|svg)"
_IS_PICTURE = re.compile(rf"{_PICTURE}$", re.IGNORECASE)
# In Markdown, in a reference, or in HTML.
_ADDRESS = re.compile(
    r"""(?:\]\( ?<?|\]: <?|src=["']?)"""
    rf"""((?:(?!\][(:]|src=)[^\n"<>]){{1,300}}?{_PICTURE})(?=[\s)>"']|$)""",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?m)(^|\s)#\s.*")
_IMPORT = re.compile(r"(?m)^[ \t]*+(?:import|from|%run) .*")


class OtherFiles:
    """The pictures and PDFs that it shows are still to be converted."""

    def __init__(
        self, files: Mapping[str, bytes], limits: Limits, given: Container[tuple[str, str]]
    ) -> None:
        """`given` has the name and digest of each file that came with the assignment."""
        self._files: dict[PurePosixPath, File] = {}
        self._data: dict[PurePosixPath, bytes] = {}
        self._documents = set[PurePosixPath]()
        self._text_left = _ALL_TEXT
        if all(name.lower().endswith(".ipynb") for name in files):
            files = {}
        with Search(files, limits) as search:
            self._documents.update(search.documents)
            zips = {folder for file in search.files for folder in file.path.parents}
            self._crowds = Counter(file.path.parent for file in search.files)
            self.unlisted = 0
            for file in sorted(search.files, key=lambda file: self._rank(file.path)):
                with suppress(GraderError):  # the finder tells of a file that cannot be read
                    data = file.read()
                    if file.path in zips or (file.path.name, digest := digest_of(data)) in given:
                        continue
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

    def added_to(
        self, result: Result, assignment: Assignment, taken: Mapping[str, bytes]
    ) -> Result:
        """`taken` are the student's copies of the modules and files that questions name."""
        first = {file.digest: file.path for file in reversed(self._files.values())}
        theirs = {name: first.get(digest_of(data)) for name, data in taken.items()}
        asked = {question.name: question.files for question in assignment.questions}
        questions = tuple(
            replace(
                question,
                answer=tuple(map(self.with_pictures, question.answer)),
                files=tuple(filter(None, map(theirs.get, asked[question.name]))),
            )
            for question in result.questions
        )
        in_answers = {p.digest for q in questions for text in q.answer for p in text.pictures}
        code = _COMMENT.sub("", "\n".join(c.source for c in result.cells if c.kind == "code"))
        imported = set(re.findall(r"\w+", "\n".join(_IMPORT.findall(code))))
        in_html = {_parts(address)[-1] for address in _addresses(code)}

        def is_beside(path: PurePosixPath, file: File) -> bool:
            if file.path in theirs.values() or file.digest in in_answers or self._is_data(path):
                return False
            if path.suffix == ".py":
                return path.stem in imported
            is_quoted = any(f"{path.name}{quote}" in code for quote in "'\"")
            if path in self._pictures:  # what the code reads or writes, the code shows
                return not is_quoted or path.name.lower() in in_html
            return path in self._documents and not (is_quoted and path.suffix == ".txt")

        files = (
            file
            if file.digest in in_answers and file.path not in theirs.values()
            else replace(file, shown=tuple(self._shown(path)))
            for path, file in self._files.items()
        )
        return replace(
            result,
            questions=questions,
            cells=tuple(map(self.with_pictures, result.cells)),
            files=tuple(files),
            unlisted=self.unlisted,
            beside=tuple(file.path for path, file in self._files.items() if is_beside(path, file)),
        )

    def _is_data(self, path: PurePosixPath) -> bool:
        is_crowded = self._crowds[path.parent] > MOST_CONVERTED
        return is_crowded and len(path.parts) > 1 and path.suffix.lower() not in (".pdf", ".py")

    def _rank(self, path: PurePosixPath) -> tuple[bool, bool, list[str]]:
        """What a person wrote comes first, and page 2 before page 10."""
        is_work = path in self._documents or path.suffix == ".py" or _IS_PICTURE.search(path.name)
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
            is_writing = suffix == ".py" or path in self._documents
            start = data[: max(0, min(self._text_left, _LONGEST_TEXT if is_writing else 2000))]
            start = start if is_writing else b"".join(start.splitlines(True)[:_DATA_LINES])
            self._text_left -= len(start)
            if suffix in (".py", ".md"):
                yield Text("code" if suffix == ".py" else "markdown", decoded(start))
            elif start:
                yield Output("text/plain", decoded(start))
            if len(start) < len(data):
                yield left_out(f"The last {len(data) - len(start):,} bytes are left out.")


def _addresses(source: str) -> Iterator[str]:
    found = (unquote(address[1]) for address in _ADDRESS.finditer(source))
    return (a for a in found if not a.lower().startswith(("attachment:", "http:", "https:")))


def _parts(address: str) -> list[str]:
    return re.split(r"[/\\]", address.lower())
