"""Everything installed that can change what a program does."""

import hashlib
import platform
import sys
from functools import cache
from pathlib import Path

import grader

_KERNEL_SIDE = ("assignment", "kernel", "libraries", "runner", "sandbox", "values")


@cache
def installed() -> tuple[str, ...]:
    """Python and every package with its version, and the part of our code that shapes a run."""
    # Folder names say as much as importlib.metadata would, without opening a file for each.
    names = {
        info.stem.lower()
        for folder in sys.path
        for pattern in ("*.dist-info", "*-*.egg-info")
        for info in Path(folder).glob(pattern)
    }
    own = hashlib.sha256()
    package = Path(grader.__file__).parent
    for path in sorted(path for part in _KERNEL_SIDE for path in (package / part).rglob("*.py")):
        own.update(path.read_bytes())
    python = f"python-{platform.python_version()}"
    return (python, *sorted(names), f"mlgrader-code-{own.hexdigest()[:12]}")
