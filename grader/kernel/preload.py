"""Everything that is done once, before a kernel starts. It must start no thread."""

import gc
import os
from contextlib import suppress
from importlib import import_module

from grader import libraries
from grader.kernel.program import Preload
from grader.kernel.shell import Shell


def prepare(shell: Shell, preload: Preload) -> None:
    """The shell must exist first, or Matplotlib would not find it and figures would vanish."""
    for library in libraries.ALL:
        os.environ.update(library.environment(preload.small_models))
    for module in ("numpy.random", *preload.modules):  # every kernel seeds NumPy
        with suppress(Exception):  # the notebook's own import will fail, and say why
            import_module(module)
    shell.prepare_libraries(preload.small_models)
    gc.freeze()  # a collection in a kernel would otherwise touch, and so copy, every page
    gc.enable()
