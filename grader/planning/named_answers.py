"""What a student has for the functions, methods, classes and files that questions name."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.assignment.definitions import Definition, definitions, renamed, with_definition
from grader.assignment.model import Notebook
from grader.assignment.notebook_file import FileCell
from grader.errors import nearest
from grader.planning.lexing import code_tokens, key_of
from grader.planning.mending import compilable, mended
from grader.results.record import Text
from grader.results.spec import Named, Question
from grader.text import decoded

_Where = int | str  # the index of a cell, or the path of a module


@dataclass(frozen=True)
class Work:
    """All of a submission that answers can be in."""

    cells: Sequence[FileCell]
    files: Mapping[str, bytes] = field(default_factory=dict)  # by their paths in the assignment

    def source(self, where: _Where) -> str:
        if isinstance(where, int):
            return self.cells[where].source
        return decoded(self.files[where])

    def with_source(self, where: _Where, source: str) -> "Work":
        if isinstance(where, str):
            return replace(self, files={**self.files, where: source.encode()})
        cells = [*self.cells]
        cells[where] = replace(cells[where], source=source)
        return replace(self, cells=cells)


def written_for(notebook: Notebook, work: Work, question: Question) -> list[Text]:
    """Each version that is more than the stub's. Nothing, if the question was not attempted."""
    texts = []
    for named in question.answer:
        stub = notebook.home(named).stub
        for source in map(work.source, _homes(notebook, work, named)):
            sound = compilable(source)
            given = definitions(stub).get(named.name)
            theirs = definitions(sound).get(named.name) or _misplaced(named.name, sound, stub)
            if theirs and given and _key(theirs.code) != _key(given.code):
                texts.append(Text("code", _as_typed(theirs, source, sound)))
            elif (not named.name or not definitions(sound)) and _key(source) != _key(stub):
                # The whole file is the answer, or it is beyond mending.
                texts.append(Text("code", source))
    for path in filter(work.files.__contains__, question.files):
        # The digest keeps different files out of one marking group.
        size, digest = len(work.files[path]), hashlib.sha256(work.files[path]).hexdigest()
        texts.append(Text("markdown", f"`{path}`: {size:,} bytes, SHA-256 `{digest[:16]}`"))
    return list(dict.fromkeys(texts))


def lost(notebook: Notebook, work: Work, question: Question) -> Iterator[Named]:
    """Those that were renamed, moved or deleted, in a module or a class that is still there."""
    for named in (named for named in question.answer if named.name):
        found = [definitions(compilable(work.source(at))) for at in _homes(notebook, work, named)]
        if any(found) and not any(named.name in each for each in found):
            yield named


def repaired(
    notebook: Notebook, work: Work, raised: bool, as_given: bool = False
) -> tuple[Work, list[str]]:
    """Also says what was done, if anything. The other arguments are as for `mended`."""
    repairs: list[str] = []
    for module in (module for module in notebook.modules if module.id in work.files):
        source, made = mended(module, work.source(module.id), raised, as_given)
        work = work.with_source(module.id, source) if made else work
        repairs += made
    places = (_homes(notebook, work, named) for q in notebook.questions for named in q.answer)
    for cell in sorted({where for each in places for where in each if isinstance(where, int)}):
        if (source := compilable(work.source(cell))) != work.source(cell):
            work = work.with_source(cell, source)
            repairs.append(f"a syntax error in cell {cell + 1} did not stop the code around it")
    return work, repairs


def with_references(
    notebook: Notebook, work: Work, reference: Mapping[str, bytes], questions: Sequence[Question]
) -> Work:
    """Follow-through. `reference` has the reference's modules and files."""
    whole = [path for q in questions for path in q.files]
    whole += [named.home for q in questions for named in q.answer if not named.name]
    stubs = {module.id: module.stub.encode() for module in notebook.modules}
    right_files = {path: reference[path] for path in whole if path in reference}
    work = replace(work, files={**stubs, **work.files, **right_files})
    for named in (named for q in questions for named in q.answer if named.name):
        home = notebook.home(named)
        given = definitions(home.stub)
        helpers = definitions(home.solution).keys() - given.keys()
        for where in _homes(notebook, work, named):
            # The student's `sigmoid` may be another function than the reference's, or a wrong one.
            source = work.source(where)
            right = definitions(renamed(home.solution, helpers & definitions(source).keys()))
            source = with_definition(source, named.name, right[named.name])
            for name, helper in right.items():
                if name not in given and name not in definitions(source):
                    source = with_definition(source, name, helper)
            work = work.with_source(where, source)
    return work


def shared_with(notebook: Notebook, work: Work, base: Question, answer: Sequence[Text]) -> set[str]:
    """The student's own helpers and attributes that this answer has in common with `base`'s."""
    theirs = "\n".join(text.source for text in written_for(notebook, work, base))
    own = set(re.findall(r"\bself\.(\w+) *=(?!=)", theirs))
    for named in base.answer:
        home = notebook.home(named)
        own -= set(code_tokens(home.solution))
        for source in map(work.source, _homes(notebook, work, named)):
            added = definitions(compilable(source)).items()
            helpers = {name for name, each in added if hasattr(each.node, "body")}
            own |= {name.rpartition(".")[2] for name in helpers - definitions(home.stub).keys()}
    return own & {*code_tokens(theirs)} & {t for text in answer for t in code_tokens(text.source)}


def _homes(notebook: Notebook, work: Work, named: Named) -> Iterator[_Where]:
    if any(module.id == named.home for module in notebook.modules):
        if named.home in work.files:
            yield named.home
        return
    outermost = named.name.partition(".")[0]
    defines = re.compile(rf"^(?:(?:class|def|async def) +{outermost}\b|{outermost} *=)", re.M)
    for number, cell in enumerate(work.cells):
        if cell.kind == "code" and defines.search(cell.source):
            yield number


def _misplaced(name: str, source: str, stub: str) -> Definition | None:
    """What was meant for `Ridge.fit`: a `fit` outside the class, `Ridge.fitt` or `ridge.fit`."""
    given = definitions(stub)
    own = {
        each.rpartition(".")[2]: definition
        for each, definition in definitions(source).items()
        if each not in given and hasattr(definition.node, "body")
    }
    return own.get(nearest(name.rpartition(".")[2], own) or "")


def _key(source: str) -> str:
    return key_of(code_tokens(source))


def _as_typed(definition: Definition, source: str, sound: str) -> str:
    """Mending left blank the lines below a syntax error, which are part of it too."""
    typed, lines, end = source.split("\n"), sound.split("\n"), definition.end
    while end < len(lines) and not lines[end].strip() and source != sound:
        end += 1
    while not typed[end - 1].strip():
        end -= 1
    return replace(definition, end=end).text_in(source)
