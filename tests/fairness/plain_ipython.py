"""Does "Run all" on each notebook named, in plain IPython, and prints the questions it ticked."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


def ticks(shell, notebook, with_ids):
    shown = []
    shell.display_formatter.mimebundle_formatter.for_type_by_name(
        "grader.results.short_forms", "Feedback", lambda feedback: shown.extend(feedback.questions)
    )
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
        cell_id = cell.get("id") if with_ids else None
        with capture_output(display=False):
            ran = shell.run_cell("".join(cell["source"]), store_history=True, cell_id=cell_id)
        if not ran.success:
            break
    return sorted({question.name for question in shown if question.verdict == "correct"})


if __name__ == "__main__":
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    ipython = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    ipython.run_cell("import matplotlib.pyplot; del matplotlib")
    for number, path in enumerate(map(Path, sys.argv[1:])):
        with TemporaryDirectory() as folder:
            if os.fork() == 0:
                os.chdir(folder)
                found = ticks(ipython, json.loads(path.read_text()), with_ids=number % 2)
                print(json.dumps([path.stem, found]), flush=True)
                os._exit(0)
            os.wait()
