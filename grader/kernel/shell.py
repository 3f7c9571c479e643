"""An IPython shell with nobody at the keyboard, which installs nothing."""

import builtins
import getpass
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from grader import libraries
from grader.kernel.displays import IMAGE_TYPES, RICH_TYPES
from grader.kernel.figures import gallery
from grader.kernel.outputs import Outputs
from grader.libraries import Library
from grader.libraries.matplotlib import INLINE

_INSTALLS = re.compile(
    r"\b(pip[\d.]*|conda|mamba|micromamba|uv|apt|apt-get|brew|npm)\b.*\b(install|uninstall|add)\b"
)
# These would install, wait for a person, or change how the rest of the notebook is run.
_IGNORED_MAGICS = {"config", "autocall", "reset", "reset_selective", "debug", "pdb", "gui"}
_IGNORED_MAGICS |= {"tensorflow_version"}
_INSTALL_MAGICS = {"pip", "conda", "mamba", "micromamba", "uv"}
_REPEATS = re.compile(r"(?<!\S)-[nr] ?\d+\b")
_MOST_INPUTS = 100
_MOST_RICH = 100  # displays in a cell; more tables than that would use up its time

outputs = Outputs()


class _Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        outputs.display(data, (kwargs.get("transient") or {}).get("display_id"))
        assert isinstance(self.shell, Shell)
        self.shell.displays += 1
        if self.shell.displays == _MOST_RICH and not outputs.muted:
            self.shell.format_as(IMAGE_TYPES)

    def clear_output(self, wait: bool = False) -> None:
        outputs.clear()


class Shell(InteractiveShell):
    on_skip: Callable[[Any, str], None]  # called with the kind and the reason
    inputs = 0
    displays = 0  # in this step
    prepared: list[Library]

    @classmethod
    def create(cls) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        shell: Shell = cls.instance(config=config, display_pub_class=_Publisher)
        shell.on_skip = lambda kind, reason: None
        shell.prepared = []
        shell.db = {}  # `%cd` keeps its history there, and the real one is out of a kernel's reach
        shell.mute(False)
        gallery.install(shell)
        shell.builtin_trap.activate()
        shell.user_ns.update(exit=sys.exit, quit=sys.exit)
        builtins.input = getpass.getpass = shell._no_input
        sys.breakpointhook = lambda *args, **kwargs: None
        return shell

    def prepare_libraries(self, small_models: bool = False) -> list[Library]:
        """Sets up those that have been imported since the last call, and returns them."""
        new = [library for library in libraries.loaded() if library not in self.prepared]
        self.prepared += new
        for library in new:
            with suppress(Exception):  # its import may have failed halfway
                library.prepare(small_models)
        return new

    def remember(self, count: int, value: object) -> None:
        """Keeps a cell's value as `_` and `Out[count]`."""
        self.execution_count += count - self.displayhook.prompt_count
        self.displayhook.update_user_ns(value)

    def mute(self, muted: bool) -> None:
        """Drawing a figure is most of the work in an ordinary notebook, so unseen ones are not."""
        outputs.muted, self.displays = muted, 0
        self.format_as(() if muted else (*IMAGE_TYPES, *RICH_TYPES))

    def format_as(self, mimes: tuple[str, ...]) -> None:
        """And as plain text."""
        assert self.display_formatter is not None
        for mime, formatter in self.display_formatter.formatters.items():
            formatter.enabled = mime in ("text/plain", *mimes)

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no window to drive."""

    def system(self, cmd: str) -> None:
        outputs.write(self._run(cmd))

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        from IPython.utils.text import SList

        return SList(self._run(cmd).splitlines())

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name in _INSTALL_MAGICS:
            self.on_skip("install", "nothing is installed during grading")
        elif magic_name == "matplotlib":  # whichever kind it asks for, the report shows inline
            if matplotlib := sys.modules.get("matplotlib"):
                matplotlib.use(INLINE)
        elif magic_name not in _IGNORED_MAGICS:
            if self.find_line_magic(magic_name):
                line = _timed_once(magic_name, line)
                return super().run_line_magic(magic_name, line, _stack_depth + 1)
            self.on_skip("magic", f"there is no magic `%{magic_name}` here")
        return None

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name in ("bash", "sh"):
            return self.system(cell)
        if self.find_cell_magic(magic_name):
            return super().run_cell_magic(magic_name, _timed_once(magic_name, line), cell)
        return self.on_skip("magic", f"there is no magic `%%{magic_name}` here")

    def _run(self, command: str) -> str:
        if _INSTALLS.search(command):
            self.on_skip("install", "nothing is installed during grading")
            return ""
        # IPython's own way needs a pty, which the sandbox does not offer.
        done = subprocess.run(
            self.var_expand(command),
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if done.returncode:
            self.on_skip("shell", f"the command ended with status {done.returncode}")
        return os.fsdecode(done.stdout)

    def _no_input(self, *args: object, **kwargs: object) -> str:
        self.inputs += 1
        self.on_skip("input", "nobody can type during grading")
        if self.inputs > _MOST_INPUTS:
            raise EOFError("nobody can type during grading")
        return ""


def _timed_once(magic: str, line: str) -> str:
    """`%timeit` would spend seconds on every line that it times."""
    return f"-n1 -r1 {_REPEATS.sub('', line)}".strip() if magic == "timeit" else line
