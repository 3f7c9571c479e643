"""Everything that is done once, before a kernel starts. It must start no thread."""

import gc
import io
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from grader.checks.figures import gallery
from grader.runner.kernel.shell import Shell
from grader.runner.program import Preload


def prepare(preload: Preload) -> Shell:
    # The shell comes first, or Matplotlib would not find it and figures would vanish.
    shell = Shell.create()
    gallery.install(shell)
    for module in preload.modules:
        with suppress(Exception):  # the notebook's own import will fail, and say why
            import_module(module)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        _warm_up(pyplot)
        assert shell.display_formatter is not None
        shell.display_formatter.formatters["image/png"].for_type(pyplot.Figure, _png)
    if preload.small_models and (tensorflow := sys.modules.get("tensorflow")):
        tensorflow.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    # A collection in a child would otherwise touch, and so copy, every page.
    gc.collect()
    gc.freeze()
    return shell


def _warm_up(pyplot: Any) -> None:
    """The first figure loads the back end and the fonts."""
    figure, axes = pyplot.subplots()
    axes.plot([0, 1], label="line")
    axes.scatter([0], [1])
    axes.set(title="Title", xlabel="x", ylabel="y")
    axes.legend()
    _png(figure)
    pyplot.close(figure)


def _png(figure: Any) -> bytes | None:
    """Jupyter draws a figure twice, to fit it to its contents. Once will do if they all fit."""
    if not figure.axes and not figure.lines:
        return None
    quick = {"format": "png", "pil_kwargs": {"compress_level": 3}}
    figure.savefig(data := io.BytesIO(), **quick)
    contents = figure.get_tightbbox()
    if not all(figure.bbox_inches.contains(*corner) for corner in contents.corners()):
        figure.savefig(data := io.BytesIO(), bbox_inches="tight", **quick)
    return data.getvalue()
