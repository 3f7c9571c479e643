"""Recognises a solution in other text, however that was exported, escaped or encoded."""

import ast
import codecs
import html
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from grader.assignment import code, markers
from grader.assignment.definitions import definitions
from grader.assignment.model import Cell, Notebook, Role
from grader.limits import MB

# In characters, spacing aside. Two texts may share anything shorter by chance.
_LONG_CELL = 80
_LONG_BLOCK = 120  # between one pair of markers
_LONG_PROSE = 30
_LONG_CHECK = 40
_LEAST = 8  # even together with another question's answer
_LONG_METHOD = 60  # any class might have a shorter `__len__` or `forward`
_ENCODINGS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_ENCODINGS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_MARKUP = re.compile(rb"</(span|p|div|code|pre|w:p|a:p|text:p)>")
_LINE_TAG = re.compile(r"<br\b[^<>]*>|</(p|div|pre|w:p|a:p|text:p)>|<w:br/>")
_TEX_SIGNS = {"us": "_", "sh": "#", "hy": "-", "lt": "<", "gt": ">", "pc": "%", "am": "&"}
_TEX_SIGNS |= {"ob": "{", "cb": "}", "ca": "^", "ti": "~", "dl": "$", "at": "@"}
_MARKER = re.compile(rb"BEGIN_?(?:SOLUTION|HIDDENTESTS|MARKSCHEME)")
_SMALL_MARKER = re.compile(rb"#(?i:beginsolution)#*\n")
_LINE_MARKER = re.compile(rb"#SOLUTION(?:NOPROMPT)?\n")
_QUESTION = re.compile(rb"grader\.question\(\w")


class Squeezed:
    """Some bytes without the spacing, quoting and markup that differ from copy to copy."""

    def __init__(self, data: bytes) -> None:
        data = _as_utf8(data)
        views = [data, *_without_markup(data)]
        text = b"\n".join([*views, b""]).replace(b"\\n", b"\n").replace(b"\\t", b"")
        text = text.replace(b"\\r", b"").replace(b"\r", b"\n").replace(b"\xc2\xa0", b"")
        self._squeezed = text.translate(None, b" \t\0\"',\\")

    @cached_property
    def code(self) -> bytes:
        """Without comments after code. A line that is commented out counts as code."""
        text = re.sub(rb"#(?<=[^\n#]#)[^\n]*", b"", self._squeezed).translate(None, b"#")
        return re.sub(rb"\n\n+", b"\n", text)

    @cached_property
    def words(self) -> bytes:
        return self._squeezed.translate(None, f"{string.punctuation}\n".encode())

    @property
    def marker(self) -> str | None:
        """What in it only a solution notebook has."""
        text = self._squeezed
        lines = (text[max(0, m.start() - 200) : m.start()] for m in _LINE_MARKER.finditer(text))
        after_code = any(re.search(rb"[=(]|return", line.rpartition(b"\n")[2]) for line in lines)
        if after_code or _MARKER.search(text) or _SMALL_MARKER.search(text):
            return "a solution marker"
        return "a question cell" if _QUESTION.search(text) else None


@dataclass(frozen=True)
class Trace:
    """A piece of a solution notebook that students must not get."""

    question: str
    what: str
    text: bytes
    is_prose: bool = False
    is_short: bool = False  # it takes those of two questions to make a copy
    in_files_only: bool = False  # a worked example may well share it

    def is_in(self, text: Squeezed) -> bool:
        if self.is_prose:
            return self.text in text.words
        return self.text + b"\n" in text.code  # a version with a bug to fix may only be longer


def found_in(text: Squeezed, traces: Iterable[Trace]) -> Trace | None:
    found = [trace for trace in traces if trace.is_in(text)]
    several = len({trace.text for trace in found}) > 1 and len({t.question for t in found}) > 1
    return next((trace for trace in found if several or not trace.is_short), None)


def traces_of(notebook: Notebook) -> Iterator[Trace]:
    for cell in (*notebook.cells, *modules_as_cells(notebook)):
        if cell.role is Role.ANSWER:
            yield from _of_code(cell) if cell.kind == "code" else _of_prose(cell)
    for variant in notebook.variants:
        for form in _definitions(variant.source) if variant.hint is None else ():
            yield Trace(variant.question, "an alternative answer to", form, in_files_only=True)
    for question in notebook.questions:
        for check in question.checks:
            form = _code(ast.unparse(code.body(check.source)[-1])) if check.hidden else b""
            if len(form) >= _LONG_CHECK and not check.assertion:
                yield Trace(question.name, "a hidden check of", form, in_files_only=True)


def modules_as_cells(notebook: Notebook) -> Iterator[Cell]:
    """Each module that it names, as an answer cell of the first question that does."""
    for module in notebook.modules:
        owners = (q.name for q in notebook.questions for n in q.answer if n.home == module.id)
        if question := next(owners, None):
            yield Cell(module.id, 0, Role.ANSWER, "code", module.stub, module.solution, question)


def _of_code(cell: Cell) -> Iterator[Trace]:
    name, what = cell.question or "", "the answer to"
    if not (blocks := [block for block in _cut_from(cell) if _code_lines(block)]):
        return
    typed = markers.without_markers(cell.solution, cell.kind)
    for form in _definitions(typed) - _definitions(cell.stub):
        yield Trace(name, what, form)
    given, solved = definitions(cell.stub), definitions(typed)
    for method in (each for each in solved if "." in each and each in given):
        right, stub = solved[method].text_in(typed), given[method].text_in(cell.stub)
        for form in _definitions(right) - _definitions(stub):
            if len(form) >= _LONG_METHOD:
                yield Trace(name, what, form, in_files_only=True)
    if len(whole := _code(typed)) >= _LEAST:
        is_long = len(whole) >= _LONG_CELL and _code_lines(typed) > 1
        yield Trace(name, what, whole, is_short=not is_long)
    for form in map(_code, blocks):
        if len(form) >= _LONG_BLOCK:
            yield Trace(name, what, form, in_files_only=True)


def _of_prose(cell: Cell) -> Iterator[Trace]:
    name, what = cell.question or "", "the answer to"
    blocks = [words for block in _cut_from(cell) if (words := Squeezed(block.encode()).words)]
    whole = Squeezed(markers.without_markers(cell.solution, cell.kind).encode()).words
    for words in [whole, *blocks] if blocks else []:
        if len(words) >= _LONG_PROSE:
            yield Trace(name, what, words, is_prose=True)
    for picture, forms in cell.attachments.items():
        if not markers.times_shown(cell.stub, picture):
            for data in filter(None, forms.values()):
                yield Trace(
                    name, f"a picture from {what}", _code("".join(data)), in_files_only=True
                )


def _code_lines(source: str) -> int:
    return sum(line.strip()[:1] not in "#" for line in source.split("\n"))


def _cut_from(cell: Cell) -> list[str]:
    """The runs of lines that the stub lacks."""
    shown = {line.strip() for line in cell.stub.split("\n")} - {""}
    lines = markers.without_markers(cell.solution, cell.kind).split("\n")
    return "\n".join("\0" if line.strip() in shown else line for line in lines).split("\0")


def _definitions(source: str) -> set[bytes]:
    """Its functions and classes: as typed, without comments, and without a docstring too."""
    forms, lines = [], source.split("\n")
    for node in code.body(source):
        if isinstance(node, code.DEFINITIONS):
            plain = ast.unparse(node)
            bare = re.sub(r'(?ms)^ +""".*?"""$', "", plain)
            forms += ["\n".join(lines[node.lineno - 1 : node.end_lineno]), plain, bare]
    return {form for form in map(_code, forms) if b"\n" in form or not form.endswith(b":")}


def _code(source: str) -> bytes:
    return Squeezed(source.encode()).code.strip()


def _as_utf8(data: bytes) -> bytes:
    marked = next((name for mark, name in _ENCODINGS.items() if data.startswith(mark)), None)
    if not marked and b"\0" in data:  # not text, though a pickle or a database may hold some
        return data[:MB]
    try:
        text = codecs.getincrementaldecoder(marked or "utf-8")().decode(data)  # it may be cut short
    except UnicodeError:
        text = data.decode(marked or "cp1252", "replace")
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return unicodedata.normalize("NFKC", text).encode(errors="replace")


def _without_markup(data: bytes) -> Iterator[bytes]:
    """As a notebook, HTML, Word and nbconvert's LaTeX would show it."""
    if b'"source"' in data:
        yield b"\n".join(re.findall(rb'"((?:[^"\\]++|\\.)*+)"?', data))
    if _MARKUP.search(data):
        text = _LINE_TAG.sub("\n", data.decode(errors="replace"))
        yield html.unescape(re.sub(r"<[^<>]*>", "", text)).encode()
    if b"\\PY{" in data:
        text = data.decode(errors="replace")
        text = re.sub(r"\\PY\{[^{}]*\}\{((?:[^{}]|\{\})*)\}", r"\1", text)
        yield re.sub(r"\\PYZ(\w\w)\{\}", lambda sign: _TEX_SIGNS.get(sign[1], ""), text).encode()
