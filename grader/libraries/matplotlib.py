"""Matplotlib: figures without a window, and what a figure holds as plain data."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.libraries.adapter import Library

INLINE = "module://matplotlib_inline.backend_inline"
_WITHOUT_A_WINDOW = {"agg", "cairo", "pdf", "pgf", "ps", "svg"}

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


class Matplotlib(Library):
    copyable = False

    def environment(self, small_models: bool) -> dict[str, str]:
        return {"MPLBACKEND": INLINE}

    def prepare(self, small_models: bool) -> None:
        use = self.module.use

        @wraps(use)
        def use_no_window(backend: str, **options: Any) -> None:
            """What the student saw in a window, the report shows inline."""
            use(backend if str(backend).lower() in _WITHOUT_A_WINDOW else INLINE)

        self.module.use = use_no_window
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            _warm_up(pyplot)
            shell = sys.modules["IPython"].get_ipython()
            shell.display_formatter.formatters["image/png"].for_type(pyplot.Figure, png)
            # After each cell, pyplot would redraw open figures for a window that is not there.
            pyplot.uninstall_repl_displayhook()


def open_figures() -> list[Any]:
    """Without making any of them the current one, as `pyplot.figure(number)` would."""
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [manager.canvas.figure for manager in sorted(managers, key=lambda m: m.num)]


def plots_in(figure: Any) -> list[Any]:
    return [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]


def read_figure(figure: Any) -> Drawing:
    drawing = Drawing(titles=list(filter(None, [figure.get_suptitle()])))
    for axes in plots_in(figure):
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


def _warm_up(pyplot: Any) -> None:
    """The first figure loads the back end and the fonts."""
    figure, axes = pyplot.subplots()
    axes.plot([0, 1], label="line")
    axes.scatter([0], [1])
    axes.set(title="Title", xlabel="x", ylabel="y")
    axes.legend()
    png(figure)
    pyplot.close(figure)


def png(figure: Any) -> bytes | None:
    """Jupyter draws a figure twice, to fit it to its contents. Once will do if they all fit."""
    if not figure.axes and not figure.lines:
        return None
    from matplotlib.axis import Axis
    from matplotlib.text import Text

    quick = {"format": "png", "pil_kwargs": {"compress_level": 3}}
    with _once(Text, "_get_layout", _text_state), ExitStack() as stack:
        for name in ("_update_ticks", "_get_ticklabel_bboxes", "get_tightbbox"):
            stack.enter_context(_once(Axis, name, _axis_state))
        figure.canvas.print_figure(data := io.BytesIO(), **quick)
        contents = figure.get_tightbbox()
    if not all(figure.bbox_inches.contains(*corner) for corner in contents.corners()):
        figure.canvas.print_figure(data := io.BytesIO(), bbox_inches="tight", **quick)
    return data.getvalue()


@contextmanager
def _once(cls: type, name: str, state_of: Callable[[Any], object]) -> Iterator[None]:
    """Within one drawing, Matplotlib repeats these methods about ten times an object.

    A call is answered from the object's last one if its state is the same, and is not None.
    """
    method, last = getattr(cls, name, None), dict[Any, tuple[object, Any]]()
    if method is None:  # in another version
        yield
        return

    def remembered(self: Any, *args: Any, **kwargs: Any) -> Any:
        state = state_of(self)
        key = (state, args, kwargs)
        if state is None or self not in last or last[self][0] != key:
            last[self] = key, method(self, *args, **kwargs)
        return last[self][1]

    setattr(cls, name, remembered)
    try:
        yield
    finally:
        setattr(cls, name, method)


def _axis_state(axis: Any) -> object:
    if axis.axes.name != "rectilinear":  # polar and 3-D axes move their ticks as they draw
        return None
    return axis.axes.viewLim.get_points().tobytes(), axis.axes.bbox.get_points().tobytes()


def _text_state(text: Any) -> object:
    if text.get_wrap():  # its layout then depends on where it is
        return None
    alignment = text.get_ha(), text.get_va(), text.get_rotation(), text.get_rotation_mode()
    return text.get_text(), hash(text.get_fontproperties()), text.figure.dpi, alignment
