"""Points paths from the student's own computer at the files that the assignment gives."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grader.assignment.code import parse_python
from grader.submissions.model import Checkpoint, Piece

_LONGEST_PATH, _DEEPEST = 1000, 20
_MAGIC_LINE = re.compile(r"^([ \t]*)[!%].*", re.MULTILINE)
_TIME_PREFIX = re.compile(r"^%time +", re.MULTILINE)
_LITERAL = re.compile(r"""\b[rR]?(["'])([^"'\n]{1,1000})\1|(["'])([^"'\n]{1,1000})\3""")
_FOREIGN = re.compile(r"[/~\\]|[A-Za-z]:[/\\]|\.\.[/\\]|g?drive/")
_JOINS = {"join", "Path", "PurePath", "joinpath", "str", "expanduser", "abspath"}
# Calls whose paths are not files to read.
_NOT_READING = re.compile(r"print|to_.*|save.*|write.*|dump|get_file|urlretrieve|mount|chdir|get")


class Paths:
    def __init__(self, files: Sequence[str]) -> None:
        self._files = set(files)
        folders = {posixpath.dirname(file) for file in files} - {""}
        self._by_name: dict[str, list[str]] = {}
        for path in sorted({*files, *folders}):
            self._by_name.setdefault(posixpath.basename(path).lower(), []).append(path)

    def mend(self, order: list[Piece | Checkpoint]) -> list[str]:
        """Rewrites the student's pieces in place, and returns what to tell them."""
        theirs = [n for n, p in enumerate(order) if isinstance(p, Piece) and p.origin is not None]
        text = "\n".join(p.source for n in theirs if isinstance(p := order[n], Piece))
        named = {word.lower() for word in re.findall(r"""[/\\"']([^/\\"'\n]+)(?=/?["'])""", text)}
        if named.isdisjoint(self._by_name):
            return []
        repairs: list[str] = []
        reader = _Reader(self)
        for number, piece in enumerate(order):
            if not isinstance(piece, Piece):
                continue
            source, changes, left = reader.rewrite(piece.source, piece.origin is not None)
            if piece.origin is None:
                continue
            order[number] = replace(piece, source=source)
            cell = piece.origin + 1
            repairs += [f"Cell {cell}: `{old}` was read as `{new}`." for old, new in changes]
            repairs += [
                f"Cell {cell}: `{old}` is not on the grading computer. Change it to `{new}`."
                for old, new in left
            ]
        return repairs

    def meant_by(self, path: str) -> str | None:
        """The given file or folder that this path is a wrong way to name."""
        plain = posixpath.normpath(path.replace("\\", "/"))
        options = self._by_name.get(posixpath.basename(plain).lower(), [])
        if not options or (plain in options and "\\" not in path):
            return None
        best = max(
            options, key=lambda given: len(posixpath.commonprefix([given[::-1], plain[::-1]]))
        )
        if best in self._files:  # a bare word is more likely a word than a file without a suffix
            return best if "." in path or "/" in path else None
        slash = "/" if path.endswith(("/", "\\")) else ""
        return best + slash if _FOREIGN.match(path) else None


class _Reader:
    """Follows the paths that a notebook builds from plain strings, piece by piece."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._strings: dict[str, str] = {}
        self._written: set[str] = set()
        self._edits: list[tuple[ast.expr, str, str]] = []
        self._left: list[tuple[str, str]] = []

    def rewrite(
        self, source: str, edit: bool
    ) -> tuple[str, list[tuple[str, str]], list[tuple[str, str]]]:
        """The new source, the paths that were changed, and those that could not be."""
        changes: list[tuple[str, str]] = []

        def mend_windows(literal: re.Match[str]) -> str:
            # As typed, since `\U` and `\n` in such a path are escapes to Python.
            old = literal[2] or literal[4]
            if "\\" not in old or not _FOREIGN.match(old) or old[0] == "\\":
                return literal[0]
            if new := self._paths.meant_by(old):
                changes.append((old, new))
            return repr(new) if new else literal[0]

        source = _LITERAL.sub(mend_windows, source) if edit else source
        self._edits, self._left = [], []
        plain = _MAGIC_LINE.sub(
            r"\1pass", _TIME_PREFIX.sub(lambda m: "0;".ljust(len(m[0])), source)
        )
        if tree := parse_python(source) or parse_python(plain):
            self._visit(tree, edit)
        else:
            literals = (match[2] or match[4] for match in _LITERAL.finditer(source))
            self._left = [(old, new) for old in literals if (new := self._wrong(old))]
        changes += [(old, new) for _, old, new in self._edits]
        return _apply(source, self._edits), changes, self._left

    def _wrong(self, path: str) -> str | None:
        return None if path in self._written else self._paths.meant_by(path)

    def _visit(self, tree: ast.AST, edit: bool) -> None:
        pending: list[tuple[ast.AST, bool]] = [(tree, edit)]
        while pending:
            node, editing = pending.pop()
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    path = self._value(value)
                    self._strings.pop(name, None)
                    if path is not None:
                        wrong = editing and self._mend(value, path)
                        self._strings[name] = wrong or path
                        continue
                case ast.Call() if _writes(node):
                    self._written.update(filter(None, map(self._value, node.args)))
                    editing = False
                case ast.expr() if editing and (path := self._value(node)) is not None:
                    self._mend(node, path)
                    continue
                case ast.expr() if editing and (tail := _last_part(node)):
                    self._note_unknown_folder(tail)
                    pending += [(c, editing) for c in ast.iter_child_nodes(node) if c is not tail]
                    continue
            pending += [(child, editing) for child in reversed(list(ast.iter_child_nodes(node)))]

    def _mend(self, node: ast.expr, path: str) -> str | None:
        new = None if isinstance(node, ast.Name) else self._wrong(path)
        if new:
            self._edits.append((node, path, new))
        return new

    def _note_unknown_folder(self, tail: ast.expr) -> None:
        """A given file's name, joined to a folder that is known only when the code runs."""
        given = self._paths.meant_by(f"/elsewhere/{self._value(tail)}")
        strings = self._strings.values() if given and len(self._left) < _DEEPEST else ()
        if given and (folder := next(filter(_FOREIGN.match, strings), None)):
            self._left.append((folder, posixpath.dirname(given) or "."))

    def _value(self, node: ast.AST, depth: int = 0) -> str | None:
        """The path that this expression spells, if that is plain to see."""
        separator = "/"
        parts: Sequence[ast.AST]
        match node:
            case ast.Constant(value=str(text)):
                return text if len(text) <= _LONGEST_PATH and text.isprintable() else None
            case ast.Name(id=name):
                return self._strings.get(name)
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
                parts, separator = [left, right], "" if isinstance(operator, ast.Add) else "/"
            case ast.JoinedStr(values=parts):
                separator = ""
            case ast.FormattedValue(value=value):
                parts = [value]
            case ast.Call(args=[_, *_] as parts) if _called(node) in _JOINS - {"joinpath"}:
                pass
            case _:
                return None
        values = []
        for part in parts:
            if depth > _DEEPEST or (known := self._value(part, depth + 1)) is None:
                return None
            values.append(known)
        path = separator.join(values)
        return path if len(path) <= _LONGEST_PATH else None


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _writes(call: ast.Call) -> bool:
    modes = (*call.args[1:2], *(keyword.value for keyword in call.keywords))
    return bool(_NOT_READING.fullmatch(_called(call))) or (
        _called(call) == "open"
        and any(isinstance(m, ast.Constant) and m.value in ("w", "wb", "a") for m in modes)
    )


def _last_part(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.BinOp(right=ast.Constant() as tail) | ast.JoinedStr(values=[_, *_, tail]):
            return tail
        case ast.Call(args=[*_, tail]) if _called(node) in _JOINS:
            return tail
    return None


def _apply(source: str, edits: list[tuple[ast.expr, str, str]]) -> str:
    if not edits:
        return source
    data = source.encode()
    starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    return b"".join(_spliced(data, starts, edits)).decode()


def _spliced(
    data: bytes, starts: list[int], edits: list[tuple[ast.expr, str, str]]
) -> Iterator[bytes]:
    done = 0
    for node, _, new in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset)):
        last = node.end_lineno or node.lineno
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[last - 1] + (node.end_col_offset or 0)
        is_path_object = any(
            isinstance(part, ast.Div) or (isinstance(part, ast.Call) and "Path" in _called(part))
            for part in ast.walk(node)
        ) and not (isinstance(node, ast.Call) and "Path" not in _called(node))
        text = f"__import__('pathlib').Path({new!r})" if is_path_object else repr(new)
        breaks = "\n" * (last - node.lineno)
        yield data[done:start]
        yield (f"({text}{breaks})" if breaks else text).encode()
        done = end
    yield data[done:]
