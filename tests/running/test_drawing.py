"""The quick way to a figure's picture, against Matplotlib's own."""

import io

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from grader.libraries.matplotlib import png

XS = np.linspace(1, 9, 30)


def labelled(figure):
    axes = figure.subplots()
    axes.plot(XS, 1e7 + XS**2, label="$x^2$")
    axes.set(title="Two\nlines", xlabel="x")
    axes.legend()


def shared_and_twinned(figure):
    figure.set_layout_engine("constrained")
    left, right = figure.subplots(1, 2, sharex=True, width_ratios=[1, 3])
    left.semilogy(XS, XS**4)
    right.twinx().bar(XS, XS)
    right.secondary_xaxis("top", functions=(np.square, np.abs))
    figure.suptitle("a title so long that it has to be wrapped " * 3, wrap=True)


def image_with_dates(figure):
    figure.set_layout_engine("tight")
    above, below = figure.subplots(2)
    figure.colorbar(above.imshow(np.outer(XS, XS)))
    below.plot(np.datetime64("2020-01-01") + np.arange(30), XS)
    below.tick_params("x", rotation=40)


def not_rectilinear(figure):
    figure.add_subplot(121, projection="polar").plot(XS, XS)
    figure.add_subplot(122, projection="3d").plot(XS, XS, XS)


def table_and_annotation(figure):
    axes = figure.subplots()
    axes.table([["a rather long entry " * 3, "b"]], loc="center")  # its font shrinks until it fits
    axes.annotate("here", (0.1, 0.1), (0.4, 0.2), arrowprops={}, bbox={"fill": False})
    axes.clabel(axes.contour(XS / 9, XS / 9, np.outer(XS, XS)))


def aligned_with_moved_spines(figure):
    figure.set_layout_engine("constrained")
    above, below = figure.subplots(2)
    above.plot(XS - 5, 1000 * (XS - 3))
    below.plot(XS - 5, XS - 3)
    below.set_aspect("equal", adjustable="datalim")
    below.spines["bottom"].set_position("zero")
    above.xaxis.tick_top()
    for axes in (above, below):
        axes.set(title="Title", ylabel="y")
    figure.align_labels()


def legend_outside(figure):
    labelled(figure)
    figure.axes[0].legend(loc="upper left", bbox_to_anchor=(1.3, 1))


@pytest.mark.parametrize(
    "draw",
    [
        labelled,
        shared_and_twinned,
        image_with_dates,
        not_rectilinear,
        table_and_annotation,
        aligned_with_moved_spines,
        legend_outside,
    ],
)
def test_the_picture_is_matplotlibs_own(draw):
    quick, plain = (FigureCanvasAgg(Figure((8, 6))).figure for _ in range(2))
    draw(quick)
    draw(plain)
    plain.savefig(expected := io.BytesIO())
    if draw is legend_outside:
        plain.savefig(expected := io.BytesIO(), bbox_inches="tight")
    assert np.array_equal(Image.open(io.BytesIO(png(quick))), Image.open(expected))
