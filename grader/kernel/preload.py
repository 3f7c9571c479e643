"""Everything that is done once, before a kernel starts. It must start no thread."""

import gc
from contextlib import suppress
from importlib import import_module

from grader.kernel.figures import gallery
from grader.kernel.program import Preload
from grader.kernel.shell import Shell


def prepare(preload: Preload) -> Shell:
    # The shell comes first, or Matplotlib would not find it and figures would vanish.
    shell = Shell.create()
    gallery.install(shell)
    for module in preload.modules:
        with suppress(Exception):  # the notebook's own import will fail, and say why
            import_module(module)
    shell.prepare_libraries(preload.small_models)
    # A collection in a child would otherwise touch, and so copy, every page.
    gc.collect()
    gc.freeze()
    return shell
