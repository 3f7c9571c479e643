"""The stub's first cell: it installs the package if need be and carries the public checks."""

import re
from dataclasses import dataclass

CELL_ID = "mlgrader-setup"

_TEMPLATE = """\
# Run this cell first. It sets up the checks, and there is nothing in it to edit.
# Assignment: {assignment}
# Notebook: {notebook}
# Questions: {questions}
import importlib.metadata

if not list(importlib.metadata.distributions(name="mlgrader")):
{install}

import grader

grader.load(\"""{handout}\""")"""

# The first try pins all that is installed, so that pip upgrades nothing unless it must.
_INSTALL = """\
    import pathlib
    import subprocess
    import sys
    import tempfile

    print("Installing mlgrader. This takes about a minute, and only happens once.")
    pip = [sys.executable, "-m", "pip", "install", {address!r}]
    have = {{d.name: d.version for d in reversed(list(importlib.metadata.distributions()))}}
    with tempfile.TemporaryDirectory() as folder:
        pins = pathlib.Path(folder, "pins.txt")
        pins.write_text("".join(f"{{name}}=={{version}}\\n" for name, version in have.items()))
        for command in ([*pip, "--constraint", str(pins)], pip):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode == 0:
                break
        else:
            raise ImportError(
                "mlgrader could not be installed. Check your connection, or show your "
                "instructor this:\\n" + done.stderr[-1000:]
            )
    importlib.invalidate_caches()"""

_NO_ADDRESS = """\
    raise ImportError("mlgrader is not installed. Ask your instructor where to get it.")"""

_LABEL = re.compile(r"^# Assignment: (.*)\n# Notebook: (.*)\n# Questions: (.*)$", re.MULTILINE)
_HANDOUT = re.compile(r"""^grader\.load\(\s*["']+([^"']*)["']""", re.MULTILINE)


@dataclass(frozen=True)
class Label:
    """What a stub says about itself. A student can edit it, so it must never earn a point."""

    assignment: str
    notebook: str
    questions: tuple[str, ...]


def write(label: Label, handout: str, address: str | None) -> str:
    install = _INSTALL.format(address=address) if address else _NO_ADDRESS
    return _TEMPLATE.format(
        assignment=label.assignment,
        notebook=label.notebook,
        questions=", ".join(label.questions),
        install=install,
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
