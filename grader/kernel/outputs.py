"""Collects what cells print and display, up to a limit."""

import io
import re
import sys
from base64 import b64encode
from pathlib import Path
from typing import Any

from grader.results.record import Output
from grader.text import encodable

IMAGE_TYPES = ("image/png", "image/jpeg", "image/svg+xml")
_TEXT_KEPT = 4000  # characters, from each end of a run of printed text
_OUTPUTS_PER_CELL = 40
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[^\n]*\r(?=[^\n])|[\x00-\x08\x0b-\x1f]")
_machine_paths: list[str] = []  # longest first; none in a student's own kernel


def hide_machine_paths(run_folder: Path) -> None:
    """From here on, `/usr/lib/python3/site-packages/sklearn/base.py` reads `sklearn/base.py`."""
    folders = {*sys.path, sys.prefix, sys.base_prefix}
    ours = (Path(__file__).parents[2], Path.cwd(), run_folder, run_folder.parent)
    paths = {path for path in (*folders, *map(str, ours)) if len(Path(path).parts) > 1}
    _machine_paths[:] = sorted(paths, key=len, reverse=True)


def presentable(text: str) -> str:
    for path in _machine_paths:
        if path in text:
            text = re.sub(rf"{re.escape(path)}(?:([/\\])|\b)", lambda m: "" if m[1] else ".", text)
    return encodable(text)


class Outputs(io.TextIOBase):
    """Stands in for stdout and stderr. One reply per cell is cheaper than one per print."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.room = 0
        self.muted = False
        self._outputs: list[Output] = []
        self._text = ""
        self._omitted = 0

    @property
    def full(self) -> bool:
        return self.muted or self.room <= 0 or len(self._outputs) >= _OUTPUTS_PER_CELL

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        """For `subprocess.run(..., stdout=sys.stdout)`. What goes that way is not kept."""
        return 1

    def close(self) -> None:
        """Later cells still need it."""

    def write(self, text: str) -> int:
        self._text += text
        if len(self._text) > 4 * _TEXT_KEPT:
            self._shorten()
        return len(text)

    def display(self, data: dict[str, Any]) -> None:
        mime = next((mime for mime in IMAGE_TYPES if mime in data), None)
        if mime is None:
            self.write(f"{data.get('text/plain', '')}\n")
            return
        self._end_text()
        image = data[mime].encode() if mime == "image/svg+xml" else data[mime]
        self._add(mime, b64encode(image).decode() if isinstance(image, bytes) else str(image))

    def take(self) -> tuple[Output, ...]:
        self._end_text()
        outputs, self._outputs = tuple(self._outputs), []
        return outputs

    def _shorten(self) -> None:
        self._omitted += len(self._text) - 2 * _TEXT_KEPT
        self._text = self._text[:_TEXT_KEPT] + self._text[-_TEXT_KEPT:]

    def _end_text(self) -> None:
        if len(self._text) > 2 * _TEXT_KEPT:
            self._shorten()
        text = self._text
        if self._omitted:
            gap = f"\n… {self._omitted:,} characters left out …\n"
            text = text[:_TEXT_KEPT] + gap + text[_TEXT_KEPT:]
        self._text, self._omitted = "", 0
        if text.strip():
            self._add("text/plain", presentable(_TERMINAL_CODES.sub("", text)))

    def _add(self, mime: Any, data: str) -> None:
        if not self.full and len(data) <= self.room:
            self.room -= len(data)
            self._outputs.append(Output(mime, data))
