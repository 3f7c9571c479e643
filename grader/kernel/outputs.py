"""Collects what cells print and display, up to a limit."""

import io
import re
import sys
from pathlib import Path
from typing import Any

from grader.kernel.converting import LIGHT, fitted
from grader.kernel.displays import chosen, left_out
from grader.results.record import Output
from grader.text import encodable

_TEXT_KEPT = 4000  # characters, from each end of a run of printed text
_OUTPUTS_PER_CELL = 40
_MOST_FITTED = 12  # photographs, since reducing them takes from the student's time
_FOR_NOTES = 20_000  # characters of the room, so that there is some to say that it ran out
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


def is_heavy(output: Output) -> bool:
    """Whether it is a picture that a page should not hold as it is."""
    is_large = output.mime in ("image/png", "image/jpeg") and len(output.data) > LIGHT
    return is_large or output.mime == "image/*"


def _is_photograph(output: Output) -> bool:
    """A few of this size would fill the room. Smaller ones are converted after the run."""
    return is_heavy(output) and len(output.data) > 2 * LIGHT


class Outputs(io.TextIOBase):
    """Stands in for stdout and stderr. One reply per cell is cheaper than one per print."""

    encoding = "utf-8"

    def __init__(self, fits_pictures: bool = True) -> None:
        self.room = 0
        self.muted = False
        self._fits_pictures = fits_pictures
        self._outputs: list[Output] = []
        self._text = ""
        self._omitted = 0
        self._dropped = 0
        self._fitted = 0
        # By `display_id`: its place among the outputs, and its latest version.
        self._updated: dict[str, tuple[int, dict[str, Any]]] = {}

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

    def display(self, bundle: dict[str, Any], display_id: str | None = None) -> None:
        if self.muted:
            return
        if display_id in self._updated:
            self._updated[display_id] = (self._updated[display_id][0], bundle)
            return
        if len(self._outputs) + len(self._updated) >= _OUTPUTS_PER_CELL:
            self._dropped += 1
            return
        if display_id:
            self._end_text()
            self._updated[display_id] = (len(self._outputs), bundle)
            return
        for output in chosen(bundle):
            if output.mime == "text/plain":
                self.write(f"{output.data}\n")
            elif self._fits_pictures and self._fitted < _MOST_FITTED and _is_photograph(output):
                self._fitted += 1
                small = fitted(output.data)
                self.add(output if small.mime == "note" else small)
            else:
                self.add(output)

    def add(self, output: Output) -> None:
        self._end_text()
        if self.muted:
            return
        if len(self._outputs) < _OUTPUTS_PER_CELL and self._size(output) <= self.room - _FOR_NOTES:
            self._keep(output)
        else:
            self._dropped += 1

    def take(self) -> tuple[Output, ...]:
        self._end_text()
        while self._updated:
            _, (place, bundle) = self._updated.popitem()
            self._outputs, below = self._outputs[:place], self._outputs[place:]
            self.display(bundle)
            self._end_text()
            self._outputs += below
        if self._dropped:
            is_many = len(self._outputs) >= _OUTPUTS_PER_CELL
            limit = f"{_OUTPUTS_PER_CELL} for a cell" if is_many else "`output_mb` for a notebook"
            count = f"{self._dropped:,} outputs are" if self._dropped > 1 else "An output is"
            self._keep(left_out(f"{count} left out, past the limit of {limit}."))
        outputs, self._outputs, self._dropped = tuple(self._outputs), [], 0
        return outputs

    def clear(self) -> None:
        """The frames of an animation take no room once they are replaced."""
        cleared = self.take()
        self.room += sum(len(output.data) for output in cleared)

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
            self.add(Output("text/plain", presentable(_TERMINAL_CODES.sub("", text))))

    def _keep(self, output: Output) -> None:
        if (size := self._size(output)) <= self.room:
            self.room -= size
            self._outputs.append(output)

    def _size(self, output: Output) -> int:
        will_shrink = not self._fits_pictures and is_heavy(output)
        return min(len(output.data), LIGHT) if will_shrink else len(output.data)
