"""The last check on all that students get: cells, pictures, the packed checks, and files."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from grader.assignment import code, markers, misplaced
from grader.assignment.folder import place
from grader.assignment.model import Assignment, Cell, Notebook, Role
from grader.grading import near_markers
from grader.grading.traces import Squeezed, Trace, found_in, modules_as_cells, traces_of
from grader.grading.unpacking import MOST_BYTES, parts_of
from grader.limits import Limits
from grader.litter import OUR_WHEEL
from grader.results.key import Key
from grader.results.spec import Check, Question
from grader.text import decoded

_LIKE_HIDDEN = re.compile(r"[\W_]*hidd?en([\W_]|[ (]\d|copy|old|bak|backup)*", re.IGNORECASE)
_HIDDEN_PATH = re.compile(r"""["'/]hidden["'/]""", re.IGNORECASE)
_PACKED_HIDDEN = re.compile(r"hidden\.(zip|tgz|tar(\.\w+)?)", re.IGNORECASE)
_LINKED = re.compile(r"""(?:\]\(|src=["'])(?:\./)?([^)"']+)""")
_ASKS = re.compile(r"\?(?!\w)|^\W*answer\W*:", re.IGNORECASE | re.MULTILINE)
_TOOLS = {".git", "site-packages", "node_modules"}


@dataclass(frozen=True)
class Leak:
    message: str
    refuses: bool = True  # a likeness that an imported notebook always had is only a warning


class Secrets:
    """What students must not get of one assignment."""

    def __init__(self, assignment: Assignment, limits: Limits) -> None:
        self._assignment, self._limits = assignment, limits
        self._traces = [
            trace
            for notebook in assignment.notebooks
            for trace in traces_of(notebook)
            if not _is_quoted(notebook, trace)
        ]
        self._imported = {q.name for q in assignment.questions if q.imported}
        cells = [cell for notebook in assignment.notebooks for cell in notebook.cells]
        cells += [cell for notebook in assignment.notebooks for cell in modules_as_cells(notebook)]
        checks = [check for question in assignment.questions for check in question.checks]
        # A file that students' code names is data that they are meant to have.
        self._students_code = "\n".join(
            [c.stub for c in cells if c.kind == "code"] + [c.source for c in checks if not c.hidden]
        )
        checking = "\n".join(check.source + (check.judge or "") for check in checks)
        hidden = (path for path in assignment.folder.glob("hidden/**/*") if path.is_file())
        self._hidden = [path for path in hidden if path.name in checking]
        self._hidden += filter(Path.is_file, (assignment.folder / p for p in assignment.handed_in))
        prose = [cell for cell in cells if cell.kind == "markdown"]
        stubs = unquote("\n".join(cell.stub for cell in cells))
        linked = (unquote(path) for cell in prose for path in _LINKED.findall(cell.solution))
        self._pictures = {path for path in linked if path not in stubs}

    def in_stub(self, notebook: Notebook, keys: Iterable[Key]) -> Iterator[Leak]:
        """`keys` are what its first cell carries."""
        own = not all(question.imported for question in notebook.questions)
        traces = [trace for trace in self._traces if not (trace.in_files_only or trace.is_short)]
        cells = (*notebook.cells, *modules_as_cells(notebook))
        found = [(c, text, True) for c in cells for text in near_markers.without_effect(c)]
        found += [(c, text, True) for c in notebook.cells for text in _shared_pictures(c)]
        found += [(c, text, own) for c, text in near_markers.misspelt(cells)]
        found += [(c, text, False) for c in cells if (text := near_markers.filled_in(c.stub))]
        found += [(c, text, True) for c, text in _without_an_answer(notebook)]
        found += [(c, text, own) for c, text in _shared_inputs(notebook)]
        carried = {key.question.name: _text_of(key) for key in keys}
        for cell in cells:
            is_question = cell.role is Role.QUESTION
            shown = Squeezed((carried[cell.question or ""] if is_question else cell.stub).encode())
            if trace := found_in(shown, traces):
                holder = "this cell" if cell.number else "it"  # a module has no number
                holder = "a public check or a hint" if is_question else holder
                message = f"{holder} repeats {_named(trace)}, for students to see. Change either."
                found.append((cell, message, trace.question not in self._imported))
        first = {(c.number, c.id, refuses): text for c, text, refuses in reversed(found)}
        for (number, path, refuses), text in sorted(first.items()):
            at = notebook.source.at(number) if number else place(self._assignment.folder, path)
            yield Leak(f"{at}: {text}", refuses)

    def in_given(self, name: str) -> Leak | None:
        folder = self._assignment.folder
        remedy = "Move it into hidden/, or delete it."
        remedy += " If students are to fill it in, name it in `answer=`." * name.endswith(".py")
        leak = self._in_file(folder, name, place(folder), remedy)
        source = decoded((folder / name).read_bytes()) if name.endswith(".py") else ""
        if not leak and (text := near_markers.filled_in(source)):
            return Leak(f"{place(folder, name)}: {text}", refuses=False)
        return leak

    def in_exercise(self, folder: Path, replaced: Iterable[str]) -> Iterator[Leak]:
        """What lies there and would stay, such as an editor's checkpoint of an earlier stub."""
        for name in sorted(set(_all_files(folder)) - set(replaced)):
            where = f"exercises/{folder.name}/"
            if leak := self._in_file(folder, name, where, "Move it elsewhere, or delete it."):
                yield leak

    def _in_file(self, folder: Path, name: str, where: str, remedy: str) -> Leak | None:
        warning = None
        if "/" in name and _LIKE_HIDDEN.fullmatch(top := name.partition("/")[0]):
            remedy = "Only hidden/ in the solution's folder, in small letters, is kept from them."
            return Leak(f"Students would get {where}{top}/. {remedy}")
        for part, data in parts_of(folder / name, where + name, self._limits):
            if data is None:
                message = f"{part} cannot be searched for solutions. See that it holds none."
                warning = warning or Leak(message, refuses=False)
            elif found := self._secret_in(part.removeprefix(where), data):
                what, refuses = found
                leak = Leak(f"{part} {what}, and students would get it. {remedy}", refuses)
                if refuses:
                    return leak
                warning = leak
        return warning

    def _secret_in(self, path: str, data: bytes) -> tuple[str, bool] | None:
        *folders, name = path.split("/")
        if any(map(OUR_WHEEL.fullmatch, folders)):  # as in a zip of the exercise
            return None
        is_data = name in self._students_code
        if "hidden" in map(str.lower, folders) and not _HIDDEN_PATH.search(self._students_code):
            return "is in a folder called hidden", True
        if any(_PACKED_HIDDEN.fullmatch(f) and f not in self._students_code for f in folders):
            return "is in an archive called hidden", True
        if path in self._pictures and not is_data:
            return "is shown or linked only by an answer", True
        for hidden in () if is_data else self._hidden:
            if data and min(hidden.stat().st_size, MOST_BYTES) == len(data):
                with hidden.open("rb") as file:
                    if file.read(MOST_BYTES) == data:
                        original = hidden.relative_to(self._assignment.folder).as_posix()
                        return f"is a copy of {original}", True
        text = Squeezed(data)
        if marker := text.marker:
            return f"holds {marker}", True
        quotable = is_data or any(folder in self._students_code for folder in folders)
        if trace := found_in(text, (t for t in self._traces if not (t.is_prose and quotable))):
            return f"holds {_named(trace)}", trace.question not in self._imported
        return None


def holds_marker(path: Path) -> bool:
    """Whether `build` would refuse the file in any assignment."""
    return any(data and Squeezed(data).marker for _, data in parts_of(path, path.name, Limits()))


def _named(trace: Trace) -> str:
    return f"{trace.what} `{trace.question}`"


def _text_of(key: Key) -> str:
    checks = (f"{c.title}\n{c.source}\n{c.judge or ''}" for c in key.question.checks)
    said = (text for c in key.question.checks for text in (c.success, *dict(c.hints).values()))
    return "\n".join(
        [key.question.title, *checks, *said, *(mistake.hint for mistake in key.mistakes)]
    )


def _is_quoted(notebook: Notebook, trace: Trace) -> bool:
    """One of a prompt's options, or a line of a passage, is no secret."""
    if not trace.is_prose:
        return False
    last = notebook.answers(trace.question)[-1].number
    above = (cell.stub for cell in notebook.cells if cell.number <= last)
    return any(trace.is_in(Squeezed(line.encode())) for stub in above for line in stub.split("\n"))


def _shared_pictures(cell: Cell) -> Iterator[str]:
    """Editors call every pasted picture image.png, and one then replaces the other."""
    for name in cell.attachments:
        if 0 < markers.times_shown(cell.stub, name) < markers.times_shown(cell.solution, name):
            yield (
                f"the answer shows the picture `{name}`, and so does the text that students get. "
                "Put the answer in a cell of its own, with only its own pictures."
            )


def _without_an_answer(notebook: Notebook) -> Iterator[tuple[Cell, str]]:
    """Manual questions with nothing to fill in, so that the author's answer is in a given cell."""
    questions = {question.name: question for question in notebook.questions}
    answered = has_place = False
    for cell in notebook.cells:
        if cell.role is not Role.QUESTION:
            # An answer above "What does the plot show?" is no place to say what it shows.
            asks_more = cell.kind == "markdown" and bool(_ASKS.search(cell.stub))
            answered = cell.role is Role.ANSWER or (answered and not asks_more)
            # Text below "Write your answer here" is the author's own answer.
            last_line = cell.stub.strip().rpartition("\n")[2]
            has_place = answered or bool(near_markers.INVITATION.search(last_line))
            continue
        # A question right below it marks the same answer, so `has_place` stands.
        question, answered = questions[cell.question or ""], False
        has_place |= bool(question.answer or question.files)
        if question.manual and not (has_place or question.imported or question.whole_notebook):
            yield cell, _no_answer_cell(notebook, question)


def _no_answer_cell(notebook: Notebook, question: Question) -> str:
    *above, _ = misplaced.section(notebook, question)
    at = f" at {notebook.source.within(above[-1].number)}" if above else ""
    mark = f"Put {markers.BOTH} around your answer{at}, even an empty one."
    if notebook.has_answer(notebook.owner(question)):
        return (
            f"the text above `{question.name}` asks something, and has no answer cell below it, so "
            f"students get all of it. {mark} If it needs no answer, move it above the answer cell."
        )
    mark += " To mark their work as a whole, pass `whole_notebook=True`."
    if below := misplaced.answer_below(notebook, question):
        at = notebook.source.within(below.number)
        mark = f"If {at} is its answer, move the question below that. Else: {mark}"
    return (
        f"`{question.name}` has no answer cell, so students have nothing to fill in, "
        f"and get all the text above it. {mark}"
    )


def _shared_inputs(notebook: Notebook) -> Iterator[tuple[Cell, str]]:
    """A public check that reads `CASES[0]` carries all of `CASES` into the stub."""
    for question in notebook.questions:
        public = _parts_read(check for check in question.checks if not check.hidden)
        hidden = _parts_read(check for check in question.checks if check.hidden)
        for name in sorted({name for name, _ in public} & {name for name, _ in hidden - public}):
            if (name, "") not in public:
                yield (
                    notebook.cell_of(question.name),
                    f"a public check uses part of `{name}`, so students would get all of it, with "
                    "the part that only a hidden check uses. Give each check its own variable.",
                )


def _parts_read(checks: Iterable[Check]) -> set[tuple[str, str]]:
    """Of their cell's variables: ("xs", "0") for `xs[0]`, and ("xs", "") for any or all of `xs`."""
    parts = set()
    for check in (check for check in checks if not check.assertion):
        *helpers, function = code.body(check.source)
        variables = {name for h in helpers if isinstance(h, ast.Assign) for name in code.binds(h)}
        nodes = [node for statement in (*helpers, function) for node in ast.walk(statement)]
        indexes = {node.value: node.slice for node in nodes if isinstance(node, ast.Subscript)}
        for node in nodes:
            if (
                isinstance(node, ast.Name)
                and isinstance(node.ctx, ast.Load)
                and node.id in variables
            ):
                index = indexes.get(node)
                parts.add((node.id, ast.unparse(index) if index and not code.reads(index) else ""))
    return parts


def _all_files(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name not in _TOOLS]
        paths = (Path(parent, name) for name in files)
        yield from (path.relative_to(folder).as_posix() for path in paths if path.is_file())
