"""`grader.figures`: what a question's answer drew, as values that a check can return.

Live checks and grading choose the figures by this one rule.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal

from grader.assignment.markers import PLACEHOLDER
from grader.assignment.model import Cell, Role
from grader.libraries.matplotlib import Drawing, open_figures, plots_in, read_figure
from grader.results.observation import Slip
from grader.text import count

CellRole = Literal["given", "answer", "added"]
_PARTS = {"lines": "line", "points": "scatter plot", "bars": "bar chart", "images": "image"}
_PARTS |= {
    "contours": "contour plot",
    "titles": "title",
    "xlabels": "x label",
    "ylabels": "y label",
}
_PARTS |= {"legends": "legend label"}


class Roles:
    """What a cell is, by no more than a live kernel is told: its text, and perhaps its id."""

    def __init__(self, stub: Iterable[Cell]) -> None:
        self._by_id: dict[str | None, tuple[Cell, str]] = {}
        question = ""
        for cell in reversed(list(stub)):
            question = cell.question or question
            if cell.kind == "code" and cell.role is not Role.QUESTION:
                self._by_id[cell.id] = (cell, question)
        self._by_text = {cell.stub.strip(): (cell, q) for cell, q in self._by_id.values()}

    def of(self, source: str, cell_id: str | None) -> tuple[CellRole, str]:
        """Also gives the question, where that is known."""
        known = self._by_id.get(cell_id) or self._by_text.get(source.strip())
        cell, question = known or (None, "")
        if cell and cell.role is Role.GIVEN:
            return "given", question
        if cell and cell.stub.strip() == source.strip():
            return "added", ""  # an untouched stub does not say where the answer is
        return ("answer" if cell or PLACEHOLDER.search(source) else "added"), question


def only_checks(source: str) -> bool:
    return bool(re.fullmatch(r"(?:\s*+(?:#.*+|grader\.check\([^()]*\)))++\s*", source))


@dataclass(eq=False)
class _Picture:
    figure: Any
    plots: list[Any]
    saved: Drawing | None = None  # as `savefig` found it, in case it is then cleared

    @property
    def is_cleared(self) -> bool:
        return not any(plot in self.figure.axes and plot.has_data() for plot in self.plots)

    def read(self) -> Drawing:
        return self.saved if self.saved and self.is_cleared else read_figure(self.figure)


@dataclass(eq=False)
class _RanCell:
    role: CellRole = "added"
    question: str = ""
    is_tracked: bool = False  # running it again replaces it
    checked_for: set[str] = field(default_factory=set)
    pictures: list[_Picture] = field(default_factory=list)

    @property
    def plots(self) -> int:
        return sum(len(picture.plots) for picture in self.pictures)


class Gallery:
    """Keeps each figure that is shown or saved, since it may be closed before the check."""

    def __init__(self) -> None:
        self._cells: dict[object, _RanCell] = {}
        self._cell = _RanCell()
        self._unchecked: list[_RanCell] = []  # those that ran since the last check
        self._checked = False
        self._open: dict[Any, int] = {}  # figures that a back end leaves open, with their sizes
        self._hooked = False
        self._answer: list[Drawing] = []
        self._looked_at: list[Drawing] | None = None  # by the latest check, if it asked

    def install(self, shell: Any) -> None:
        formatter = shell.display_formatter.mimebundle_formatter
        formatter.for_type_by_name("matplotlib.figure", "Figure", self._keep)

    def start_cell(self, key: object, role: CellRole, question: str) -> None:
        """`key` tells the cell when it runs again. None if nothing does."""
        self._hook_saving()
        self.end_cell()
        self._looked_at = None
        if self._checked:
            self._unchecked, self._checked = [], False
        self._cell = _RanCell(role, question, key is not None)
        key = key or self._cell
        self._cells.pop(key, None)
        self._cells[key] = self._cell
        self._unchecked.append(self._cell)

    def end_cell(self) -> int:
        """How many plots the cell has drawn."""
        before = self._open
        self._open = {f: sum(len(a.get_children()) for a in f.axes) for f in open_figures()}
        for figure, size in self._open.items():
            if size != before.get(figure):
                self._keep(figure)
        return self._cell.plots

    def take(self, question: str, plots: int, again: bool = True) -> list[Drawing]:
        """The figures of the question's given cells and its answer, which should draw `plots`.

        A student's cell may also serve the next question that is checked. With `again` off,
        that holds only for a question that has not been checked before.
        """
        self.end_cell()
        self._checked = True
        earlier = [cell for cell in self._cells.values() if question in cell.checked_for]
        theirs = (c for c in self._unchecked if c.role != "given" or c.question == question)
        new = [cell for cell in theirs if cell not in earlier]
        new = new if again or not earlier else []
        if any(cell.plots and cell.role != "given" for cell in new):
            earlier = [cell for cell in earlier if cell.is_tracked or cell.role == "given"]
        cells = []
        for cell in self._cells.values():
            unchecked = cell.question == question and question not in cell.checked_for
            if cell in earlier or cell in new or unchecked:
                cell.checked_for.add(question)
                cells.append(cell)
        chosen = _answers_among(cells, question, plots)
        pictures = (p for c in cells if c.role == "given" or c in chosen for p in c.pictures)
        return _read(pictures)

    def peek(self, question: str, plots: int) -> list[Drawing]:
        """What `take` would give, with no effect on later checks."""
        others = [cell for cell in self._cells.values() if question not in cell.checked_for]
        drawn = self.take(question, plots)
        for cell in others:
            cell.checked_for.discard(question)
        return drawn

    @contextmanager
    def showing(self, answer: list[Drawing]) -> Iterator[None]:
        """Lets a check see these figures, and discards those that it draws itself."""
        self._hook_saving()
        cell, left_open = self._cell, dict(self._open)
        self._cell, self._answer, self._looked_at = _RanCell(), answer, None
        try:
            yield
        finally:
            for figure in open_figures():
                if figure not in left_open:
                    sys.modules["matplotlib.pyplot"].close(figure)
            self._cell, self._answer, self._open = cell, [], left_open

    def drawn(self) -> list[Drawing]:
        self.end_cell()
        self._looked_at = [*self._answer, *_read(self._cell.pictures)]
        return self._looked_at

    def lack(self, is_misread: bool = False) -> Slip | None:
        """Why the figures were of no use to the latest check, which perhaps indexed past them."""
        if self._looked_at == []:
            return Slip("No figure was found. Draw it with Matplotlib, and run that cell.")
        if not (self._looked_at and is_misread):
            return None
        whole = vars(_joined(self._looked_at))
        has = [count(len(whole[part]), noun) for part, noun in _PARTS.items() if whole[part]]
        found = f" It found only: {', '.join(has)}." * bool(has)
        return Slip(f"The check looked for a part that your figure does not have.{found}")

    def _keep(self, figure: Any, saved: Drawing | None = None) -> None:
        if not (plots := plots_in(figure)):
            return
        for picture in self._cell.pictures:
            if picture.plots[0] in plots:
                picture.plots, picture.saved = plots, saved or picture.saved
                return
        self._cell.pictures.append(_Picture(figure, plots, saved))

    def _hook_saving(self) -> None:
        if self._hooked or not (module := sys.modules.get("matplotlib.figure")):
            return
        self._hooked, save = True, module.Figure.savefig

        @wraps(save)
        def savefig(figure: Any, *args: Any, **kwargs: Any) -> Any:
            with suppress(Exception):
                self._keep(figure, read_figure(figure))
            return save(figure, *args, **kwargs)

        module.Figure.savefig = savefig


def _answers_among(cells: list[_RanCell], question: str, plots: int) -> list[_RanCell]:
    """The answer's cell, and those after it if it drew too little. Failing that, the latest."""
    answers = [cell for cell in cells if cell.role == "answer" and cell.question in ("", question)]
    added = [cell for cell in cells if cell.role != "given" and cell not in answers]
    following = (
        [cell for cell in cells[cells.index(answers[0]) :] if cell in added] if answers else []
    )
    chosen = []
    for cell in [*reversed(answers), *following] or reversed(added):
        if plots > 0:
            chosen.append(cell)
            plots -= cell.plots
    return chosen


def _read(pictures: Iterable[_Picture]) -> list[Drawing]:
    once = {picture.plots[0]: picture for picture in pictures}
    drawings = []
    for picture in once.values():
        with suppress(Exception):  # a figure that cannot be read counts as none
            drawings.append(picture.read())
    return drawings


gallery = Gallery()


def figures() -> Drawing:
    """What Matplotlib drew for this question, and in this check so far."""
    return _joined(gallery.drawn())


def _joined(drawings: list[Drawing]) -> Drawing:
    whole = Drawing()
    for drawing in drawings:
        for name, items in vars(drawing).items():
            getattr(whole, name).extend(items)
    return whole
