"""Everything installed that can change what a program does."""

import hashlib
import os
import platform
import sys
from functools import cache
from pathlib import Path

import grader
from grader import libraries

_KERNEL_SIDE = ("assignment", "kernel", "libraries", "runner", "sandbox", "values")


@cache
def installed() -> tuple[str, ...]:
    """Python and each package with its version or back end, and our code that shapes a run."""
    # Folder names say as much as importlib.metadata would, without opening a file for each.
    names = {
        info.stem.lower()
        for folder in sys.path
        for pattern in ("*.dist-info", "*-*.egg-info")
        for info in Path(folder).glob(pattern)
    }
    chosen = (name for library in libraries.ALL for name in library.inherited)
    names |= {f"{name}={os.environ[name]}" for name in chosen if name in os.environ}
    python = f"python-{platform.python_version()}"
    return (python, *sorted(names), f"mlgrader-code-{own_code(*_KERNEL_SIDE)}")


def own_code(*packages: str) -> str:
    """A digest of these packages of ours, or of all."""
    digest, root = hashlib.sha256(), Path(grader.__file__).parent
    for path in sorted(path for part in packages or [""] for path in (root / part).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
