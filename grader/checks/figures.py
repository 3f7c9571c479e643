"""`grader.figures`: what was drawn, as values that a check can return."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Drawing:
    """Everything drawn, over all figures and axes, in order."""

    lines: list[Array] = field(default_factory=list)  # (n, 2) for each curve
    points: list[Array] = field(default_factory=list)  # (n, 2) for each set of markers
    bars: list[Array] = field(default_factory=list)  # the lengths in each bar chart or histogram
    images: list[Array] = field(default_factory=list)  # from imshow and pcolormesh
    contours: list[Array] = field(default_factory=list)  # the levels of each contour plot
    titles: list[str] = field(default_factory=list)
    xlabels: list[str] = field(default_factory=list)
    ylabels: list[str] = field(default_factory=list)
    legends: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return [*self.titles, *self.xlabels, *self.ylabels, *self.legends]


class Gallery:
    """Keeps each figure that is shown, since Jupyter closes them at the end of their cell."""

    def __init__(self) -> None:
        self._recent: dict[object, list[Any]] = {}  # by cell
        self._cell: object = None
        self._roles: dict[object, str] = {}  # known only in grading
        self._by_question: dict[str, list[Any]] = {}
        self._already_open: list[Any] = []
        self._visible: Sequence[Any] = ()

    def install(self, shell: Any) -> None:
        formatter = shell.display_formatter.mimebundle_formatter
        formatter.for_type_by_name("matplotlib.figure", "Figure", self._keep)

    def start_cell(self, cell: object, role: str = "") -> None:
        """A cell that is run again replaces its own figures."""
        self._cell = cell
        self._roles[cell] = role
        self._recent.pop(cell, None)

    def close_question(self, question: str) -> None:
        # A plot made out of curiosity must not take the place of the answer's.
        answered = any(self._roles.get(cell) == "answer" for cell in self._recent)
        cells = (cell for cell in self._recent if not answered or self._roles.get(cell) != "added")
        shown = [figure for cell in cells for figure in self._recent[cell]]
        if drawn := shown + _open_figures():
            self._by_question[question] = drawn
        self._recent = {}

    @contextmanager
    def showing(self, question: str) -> Iterator[None]:
        """Lets a check see the question's figures, and discards those that it draws itself."""
        self._visible, self._already_open = self._by_question.get(question, []), _open_figures()
        cell = self._cell
        self.start_cell(self)
        try:
            yield
        finally:
            for figure in self._opened():
                sys.modules["matplotlib.pyplot"].close(figure)
            self._recent.pop(self, None)
            self._visible, self._already_open, self._cell = (), [], cell

    def drawn(self) -> list[Any]:
        return list(dict.fromkeys([*self._visible, *self._recent.get(self, ()), *self._opened()]))

    def _opened(self) -> list[Any]:
        return [figure for figure in _open_figures() if figure not in self._already_open]

    def _keep(self, figure: Any) -> None:
        self._recent.setdefault(self._cell, []).append(figure)


gallery = Gallery()


def _open_figures() -> list[Any]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return [pyplot.figure(number) for number in pyplot.get_fignums()] if pyplot else []


def figures() -> Drawing:
    """What Matplotlib drew since the previous question, and in this check so far."""
    drawing = Drawing()
    for figure in gallery.drawn():
        drawing.titles += filter(None, [figure.get_suptitle()])
        for axes in figure.axes:
            if axes.get_label() != "<colorbar>":
                _add_data(drawing, axes)
                _add_labels(drawing, axes)
    return drawing


def _add_data(drawing: Drawing, axes: Any) -> None:
    from matplotlib.collections import PathCollection, QuadMesh
    from matplotlib.container import BarContainer
    from matplotlib.contour import ContourSet

    for line in axes.get_lines():
        kind = drawing.points if line.get_linestyle() == "None" else drawing.lines
        kind.append(np.array(line.get_xydata()))
    for collection in axes.collections:
        if isinstance(collection, PathCollection):
            drawing.points.append(np.array(collection.get_offsets()))
        elif isinstance(collection, QuadMesh):
            drawing.images.append(np.array(collection.get_array()))
        elif isinstance(collection, ContourSet):
            drawing.contours.append(np.array(collection.levels))
    drawing.images += [np.array(image.get_array()) for image in axes.get_images()]
    drawing.bars += [np.array(c.datavalues) for c in axes.containers if isinstance(c, BarContainer)]


def _add_labels(drawing: Drawing, axes: Any) -> None:
    drawing.titles += filter(None, map(axes.get_title, ("left", "center", "right")))
    drawing.xlabels += filter(None, [axes.get_xlabel()])
    drawing.ylabels += filter(None, [axes.get_ylabel()])
    if legend := axes.get_legend():
        drawing.legends += [text.get_text() for text in legend.get_texts()]
