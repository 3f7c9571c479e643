"""The stub's first cell: it finds mlgrader, and carries the public checks."""

import re
from dataclasses import dataclass

CELL_ID = "mlgrader-setup"

# Python imports from a wheel as it does from a folder, so nothing is installed or upgraded, and no
# restart is needed. A wheel comes before an installed mlgrader, which may be older than the stub.
# Of several wheels it takes the highest version, since a newer one reads every older stub.
# It raises no ImportError, below which Colab would advise `pip install` of a name that is not ours.
# Grading never runs this cell: see `_PLUMBING` in planning/statements.py.
_TEMPLATE = """\
# Run this cell first. It sets up the checks, and there is nothing in it to edit.
# Assignment: {assignment}
# Notebook: {notebook}
# Questions: {questions}
def _find_mlgrader(may_ask=True):
    import glob
    import importlib.metadata
    import os
    import re
    import sys
    import zipfile

    if sys.version_info[:2] < (3, 11):
        raise RuntimeError("This notebook needs Python 3.11 or later. Use that, or use Colab.")
    drive = "/content/drive/MyDrive"
    wheels = []
    for place in (".", "/content", drive, drive + "/Colab Notebooks"):
        for path in filter(zipfile.is_zipfile, glob.glob(place + "/mlgrader-*.whl")):
            version = [int(number) for number in re.findall("[0-9]+", path.split("/")[-1])[:3]]
            wheels.append((version, os.path.getmtime(path), os.path.abspath(path)))
    if wheels:
        try:
            from pydantic import TypeAdapter
        except ImportError:
            advice = "Run `%pip install -U pydantic`, restart the kernel, and try again."
            raise RuntimeError("The checks need pydantic 2. " + advice) from None
        sys.path.insert(0, max(wheels)[-1])
        return
    if list(importlib.metadata.distributions(name="mlgrader")):
        return
{otherwise}


_find_mlgrader()

import grader

grader.load(\"""{handout}\""")"""

_ASK = """\
    need = "The checks need the file mlgrader-….whl that came with this notebook. "
    if "google.colab" not in sys.modules:
        raise RuntimeError(need + "Put it in " + os.getcwd() + ", and run this cell again.")
    if not may_ask:
        raise RuntimeError(need + "Run this cell again, and upload that file.")
    print(need + "Upload it below.")
    print("To skip this next time, keep it in My Drive, and mount Drive before you run this cell.")
    sys.modules["google.colab"].files.upload()
    _find_mlgrader(may_ask=False)"""

# The first try pins all that is installed, so that pip upgrades nothing unless it must.
_INSTALL = """\
    import subprocess
    import tempfile

    print("Installing mlgrader. This takes about a minute, and only happens once.")
    pip = [sys.executable, "-m", "pip", "install", {address!r}]
    have = {{d.name: d.version for d in reversed(list(importlib.metadata.distributions()))}}
    with tempfile.TemporaryDirectory() as folder:
        with open(pins := folder + "/pins.txt", "w") as file:
            file.writelines(f"{{name}}=={{version}}\\n" for name, version in have.items())
        for command in ([*pip, "--constraint", pins], pip):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode == 0:
                return importlib.invalidate_caches()
    raise RuntimeError(
        "mlgrader could not be installed. Check your connection, or show your "
        "instructor this:\\n" + done.stderr[-1000:]
    )"""

_LABEL = re.compile(r"^# Assignment: (.*)\n# Notebook: (.*)\n# Questions: (.*)$", re.MULTILINE)
_HANDOUT = re.compile(r"""^grader\.load\(\s*["']+([^"']*)["']""", re.MULTILINE)


@dataclass(frozen=True)
class Label:
    """What a stub says about itself. A student can edit it, so it must never earn a point."""

    assignment: str
    notebook: str
    questions: tuple[str, ...]


def write(label: Label, handout: str, address: str | None) -> str:
    """`address` is where to install mlgrader from, if there is no wheel beside the notebook."""
    return _TEMPLATE.format(
        assignment=label.assignment,
        notebook=label.notebook,
        questions=", ".join(label.questions),
        otherwise=_INSTALL.format(address=address) if address else _ASK,
        handout=handout,
    )


def label_in(source: str) -> Label | None:
    match = _LABEL.search(source)
    return Label(match[1], match[2], tuple(match[3].split(", "))) if match else None


def handout_in(source: str) -> str | None:
    match = _HANDOUT.search(source)
    return match[1] if match else None


def abridged(source: str) -> str:
    """The cell without its packed checks, which mean nothing to a reader."""
    handout = handout_in(source)
    return source.replace(handout, "…") if handout else source
