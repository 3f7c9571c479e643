"""Lets a live check see a student's modules as they last saved them."""

import sys
from collections.abc import Iterable
from importlib import reload
from pathlib import Path
from typing import Any

from grader.errors import GraderError


class Reloader:
    def __init__(self, paths: Iterable[str] = ()) -> None:
        self.paths = {Path(path).resolve(): path for path in paths}
        self._saved = self._read()
        self._older: dict[Any, Any] = {}  # earlier versions of functions and classes

    def refresh(self, names: dict[str, Any]) -> None:
        """Objects that the notebook has already made get the new methods too."""
        if (saved := self._read()) == self._saved:
            return
        from IPython.extensions.autoreload import superreload

        # A module stands after those that it imports, so each finds the others up to date.
        for module in list(sys.modules.values()):
            file = vars(module).get("__file__") if type(module) is type(sys) else None
            if not file or (path := Path(file).resolve()) not in self.paths:
                continue
            before = dict(vars(module))
            Path(module.__cached__).unlink(missing_ok=True)  # it knows an edit only by the second
            try:
                superreload(module, reload, self._older)
            except Exception as error:
                raise GraderError(
                    f"`{self.paths[path]}` cannot be loaded. {type(error).__name__}: {error}"
                ) from None
            for name in before.keys() & vars(module).keys() & names.keys():
                if names[name] is before[name] and not name.startswith("__"):
                    names[name] = vars(module)[name]
        self._saved = saved

    def _read(self) -> list[bytes]:
        return [path.read_bytes() for path in self.paths if path.is_file()]
