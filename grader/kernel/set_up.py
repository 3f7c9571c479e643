"""Runs an assignment's leading given cells once, in a process from which kernels then fork.

No student's code has run there. A kernel gets a copy of its memory, and shares nothing else.
"""

import asyncio
import contextvars
import gc
import os
import random
from pathlib import Path

import psutil

from grader.kernel.launch import Launch
from grader.kernel.program import Observation, Request
from grader.kernel.shell import Shell
from grader.kernel.steps import Steps


class SetUp:
    def __init__(self, shell: Shell, launch: Launch) -> None:
        before = _not_copied()
        self._steps = Steps(shell, launch.settings, launch.folder)
        self._context = contextvars.copy_context()  # as of NumPy's options, and of `decimal`
        with asyncio.Runner() as loop:
            seen = loop.run(self._run(launch), context=self._context)
        gc.collect()
        gc.freeze()  # a collection in a kernel would copy every page
        can_fork = _not_copied() == before and not any(each.outcome.failed for each in seen)
        self.seen = seen if can_fork else ()
        self._files, self._folder, self._random = _being_read(), Path.cwd(), random.getstate()

    def resume(self) -> Steps:
        """In a kernel that has just been forked, whose folder is a new one at the same path."""
        os.chdir(self._folder)
        random.setstate(self._random)  # which Python seeds anew on a fork
        for variable, value in self._context.items():
            variable.set(value)
        still_open = _being_read()  # Matplotlib closes its fonts on a fork
        for descriptor, (path, position) in self._files.items():
            if descriptor in still_open:
                own = os.open(path, os.O_RDONLY)
                os.lseek(own, position, os.SEEK_SET)
                os.dup2(own, descriptor, inheritable=False)
                os.close(own)
        return self._steps

    async def _run(self, launch: Launch) -> tuple[Observation, ...]:
        requests = (Request(number, cell) for number, cell in enumerate(launch.set_up))
        return tuple([await self._steps.carry_out(request) for request in requests])


def _being_read() -> dict[int, tuple[str, int]]:
    """Each kernel opens these again, or all would share one position in them."""
    files = psutil.Process().open_files()
    return {file.fd: (file.path, file.position) for file in files if file.mode == "r"}


def _not_copied() -> tuple[object, ...]:
    """What a fork would lose, or two kernels would have in common."""
    process = psutil.Process()
    maps = process.memory_maps(grouped=False)
    writable = [each.addr for each in maps if each.perms.startswith("rw") and "s" in each.perms]
    others = process.num_fds() - len(_being_read())
    return process.num_threads(), process.children(), others, writable
