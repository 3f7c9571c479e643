"""Points a path from the student's own computer at the file here that it means."""

import ast
import builtins
import glob
import os
import re
from pathlib import Path, PurePath
from typing import Any

from grader.assignment import code

_PATH_METHODS = {"read_text", "read_bytes", "open", "iterdir", "glob", "exists", "is_file"}
_HOOK = "__corrected_path__"
_LONGEST, _MOST_TOLD = 1000, 10


class Paths:
    def __init__(self) -> None:
        self._home = Path.cwd()
        self._files: list[Path] | None = None
        self.corrected: dict[str, str] = {}
        setattr(builtins, _HOOK, self._correct)

    def rewrite(self, tree: ast.AST) -> None:
        """Passes whatever this code opens for reading through `_correct`, as it runs."""
        for call in [node for node in ast.walk(tree) if isinstance(node, ast.Call)]:
            name = code.called(call)
            if not code.READING_CALLS.fullmatch(name) or code.writes_file(call):
                continue
            if isinstance(call.func, ast.Attribute) and name in _PATH_METHODS:
                call.func.value = _hooked(call.func.value)
            if call.args and not isinstance(call.args[0], ast.Starred):
                call.args[0] = _hooked(call.args[0])
            elif call.keywords:
                call.keywords[0].value = _hooked(call.keywords[0].value)

    def _correct(self, path: Any) -> Any:
        if not isinstance(path, str | PurePath) or not 0 < len(text := str(path)) < _LONGEST:
            return path
        looks_like_one = re.search(r"[./\\]", text) and "\0" not in text
        if not looks_like_one or _matches(text) or not (found := self._find(text)):
            return path
        if len(self.corrected) < _MOST_TOLD:
            self.corrected[text] = os.path.relpath(found, self._home)
        return Path(found) if isinstance(path, PurePath) else found

    def _find(self, text: str) -> str | None:
        """The longest end of the path that exists here, or else a file of that name anywhere."""
        parts = [part for part in re.split(r"[/\\]", text.partition("?")[0]) if part.strip(".")]
        for start in range(len(parts)):
            if _matches(ending := str(self._home.joinpath(*parts[start:]))):
                return ending + "/" * text.endswith(("/", "\\"))
        if self._files is None:  # oldest first, since the notebook may have made a namesake
            self._files = sorted(self._home.rglob("*"), key=lambda f: (f.lstat().st_mtime_ns, f))
        named = (file for file in self._files if parts and file.name.lower() == parts[-1].lower())
        return next(map(str, named), None)


def _matches(path: str) -> bool:
    return os.path.exists(path) or ("*" in path and any(glob.iglob(path)))  # noqa: PTH110, PTH207


def _hooked(node: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(_HOOK, ast.Load()), [node], [])
    return ast.fix_missing_locations(ast.copy_location(call, node))
