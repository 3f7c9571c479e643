"""Lets a live check see a student's modules as they last saved them."""

import gc
import linecache
import sys
from collections.abc import Iterable
from importlib import import_module, invalidate_caches, reload
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.results.spec import Question


def _autoreload() -> ModuleType:
    """Colab's IPython 7 takes `reload` from `imp`, a module that Python 3.12 removed."""
    stand_in = ModuleType("imp")
    vars(stand_in)["reload"] = reload
    sys.modules.setdefault("imp", stand_in)
    try:
        return import_module("IPython.extensions.autoreload")
    finally:
        if sys.modules["imp"] is stand_in:
            del sys.modules["imp"]


class Reloader:
    def __init__(self, paths: Iterable[str] = ()) -> None:
        """`paths` are the modules with answers. Their helpers lie beside them, or the notebook."""
        self.paths = {Path(path).resolve(): path for path in paths}
        self._folders = {folder for path in self.paths for folder in (path.parent, Path.cwd())}
        self._saved = self._read()
        self._older: dict[Any, Any] = {}  # earlier versions of functions and classes
        self.errors: dict[str, str] = {}  # why each module could not be loaded

    def refresh(self, names: dict[str, Any]) -> None:
        """Objects that the notebook has already made get the new methods too."""
        self.errors = {}
        if (saved := self._read()) == self._saved:
            return
        gc.collect()  # now, since a `__del__` would find its module empty during a reload
        invalidate_caches()
        linecache.checkcache()
        # A module stands after those that it imports, so each finds the others up to date.
        for path, module in self._loaded():
            if path in self.paths or saved.get(path) != self._saved.get(path):
                try:
                    self._reload(module, names)
                except (Exception, SystemExit) as error:
                    name = self.paths.get(path, path.name)
                    self.errors[name] = (
                        f"`{name}` cannot be loaded. {type(error).__name__}: {error}"
                    )
        self._saved = self._saved if self.errors else saved

    def fault(self, question: Question) -> str:
        """Why a check of it would run code that is no longer what was saved."""
        for name, error in self.errors.items():
            if name in question.modules or name not in self.paths.values():
                return error
        loaded = {self.paths.get(path): module for path, module in self._loaded()}
        for named in (named for named in question.answer if named.name and named.home in loaded):
            if not hasattr(loaded[named.home], outermost := named.name.partition(".")[0]):
                return f"`{named.home}` no longer defines `{outermost}`. Put it back."
        return ""

    def _reload(self, module: ModuleType, names: dict[str, Any]) -> None:
        before = dict(vars(module))
        Path(before["__cached__"]).unlink(missing_ok=True)  # it knows an edit only by the second
        _autoreload().superreload(module, reload, self._older)
        # Whatever imported a class must get the new one, or `isinstance` would tell them apart.
        for scope in (names, *map(vars, self._importers())):
            for name in before.keys() & vars(module).keys() & scope.keys():
                if scope[name] is before[name] and not name.startswith("__"):
                    scope[name] = vars(module)[name]

    def _importers(self) -> list[ModuleType]:
        """The assignment's modules, and all else in their packages, such as an `__init__.py`."""
        tops = {module.__name__.partition(".")[0] for _, module in self._loaded()}
        return [m for name, m in [*sys.modules.items()] if m and name.partition(".")[0] in tops]

    def _loaded(self) -> list[tuple[Path, ModuleType]]:
        stems = {path.stem for folder in self._folders for path in folder.glob("*.py")}
        modules = [m for name, m in [*sys.modules.items()] if name.rpartition(".")[2] in stems]
        files = ((getattr(module, "__file__", None), module) for module in modules)
        found = ((Path(file).resolve(), module) for file, module in files if file)
        return [(path, module) for path, module in found if path.parent in self._folders]

    def _read(self) -> dict[Path, bytes]:
        paths = (path for folder in self._folders for path in folder.glob("*.py"))
        return {path: path.read_bytes() for path in paths if path.is_file()}
