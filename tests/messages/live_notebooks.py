"""Runs every cell of each notebook named in plain IPython, and prints what each one showed."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


def shown(shell, notebook, with_ids):
    feedback, cells = [], []
    shell.display_formatter.mimebundle_formatter.for_type_by_name(
        "grader.results.short_forms", "Feedback", feedback.append
    )
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
        source, cell_id = "".join(cell["source"]), cell["id"] if with_ids else None
        with capture_output(display=False):
            ran = shell.run_cell(source, store_history=True, cell_id=cell_id)
        cells.append([source, "\n".join(map(repr, feedback)), ran.success])
        feedback.clear()
    return cells


if __name__ == "__main__":
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    ipython = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    ipython.run_cell("import grader.kernel.live, matplotlib.pyplot as p; p.plot(); del p")
    ipython.display_formatter.active_types = ["text/plain"]  # drawing would be most of the work
    for path in map(Path, sys.argv[1:]):
        for with_ids in (True, False):
            with TemporaryDirectory() as folder:
                if os.fork() == 0:
                    os.chdir(folder)
                    cells = shown(ipython, json.loads(path.read_text()), with_ids)
                    print(json.dumps([path.stem, with_ids, cells]), flush=True)
                    os._exit(0)
                os.wait()
