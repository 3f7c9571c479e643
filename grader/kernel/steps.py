"""Carries out a program's steps in this process."""

import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import grader
from grader import libraries
from grader.kernel import randomness
from grader.kernel.calling import call_check, run_assertion
from grader.kernel.cells import Cells
from grader.kernel.fetching import Fetches
from grader.kernel.figures import gallery
from grader.kernel.files import Files
from grader.kernel.given_data import GivenData, watching_names
from grader.kernel.launch import RunFolder
from grader.kernel.live import session
from grader.kernel.outputs import hide_machine_paths, presentable
from grader.kernel.program import (
    KernelSettings,
    Observation,
    Request,
    RunCell,
    RunCheck,
    cell_file,
)
from grader.kernel.randomness import all_streams, global_streams, seed_for, seed_globals, states_of
from grader.kernel.shell import Shell, outputs
from grader.kernel.snapshots import Snapshots
from grader.libraries import Library
from grader.limits import MB
from grader.results.observation import Outcome


class Steps:
    def __init__(self, shell: Shell, settings: KernelSettings, folder: RunFolder) -> None:
        self._shell, self._live, self._settings = shell, shell.user_ns, settings
        self._hidden = folder.hidden
        self._cells = Cells(shell, self._adopt_new_libraries, settings.modules)
        self._snapshots = Snapshots(self._live, settings.constants)
        self._given_data = GivenData(self._live, settings.watched)
        self._files = Files(folder.scratch) if settings.reference else None
        paths = (folder.scratch / path for path in settings.handed_in)
        self._handed_in = {path: path.read_bytes() for path in paths}
        public = settings.fetching
        self._fetches = None if public is None else Fetches(folder.scratch, public)
        self._in_a_cell = False
        self._live["grader"] = grader
        session.grading = True
        outputs.room = settings.limits.output_mb * MB
        hide_machine_paths(folder.root)
        self._adopt(libraries.loaded())

    async def carry_out(self, request: Request) -> Observation:
        sys.stdout = sys.stderr = outputs
        for number, snapshot in request.snapshots.items():
            self._snapshots.take(number, snapshot)
        step, started = request.step, time.process_time()
        (corrected := self._cells.paths.corrected).clear()
        with ExitStack() as stack:
            if self._fetches:
                stack.enter_context(self._fetches.step(request.number))
            if isinstance(step, RunCheck) and step.hidden:
                stack.enter_context(self._snapshots.at(step.snapshot, step.call.assertion))
            is_check = isinstance(step, RunCheck)
            watched = self._given_data.watching(_watched_source(step), step.undoes, is_check)
            changed = stack.enter_context(watched)
            if isinstance(step, RunCheck) and not step.call.assertion:  # it undoes its own draws
                with watching_names(self._live, step.undoes) as rebound:
                    observation = Observation(self._check(step))
                changed += () if step.hidden else rebound
            else:
                observation = await self._drawing(step, request.number)
        return replace(
            observation,
            seconds=time.process_time() - started,
            paths={presentable(asked): presentable(found) for asked, found in corrected.items()},
            made=self._files.made() if self._files else (),
            changed=tuple(changed),
            wanted_gpu=any(library.wanted_gpu for library in self._shell.prepared),
        )

    async def _drawing(self, step: RunCell | RunCheck, number: int) -> Observation:
        """Runs the step, and notes which random streams it moved."""
        streams, seeds = all_streams(self._live), self._settings.seeds
        if isinstance(step, RunCell) and step.reseed:
            for name, stream in streams.items():
                stream.seed(seed_for(seeds.cells, step.reseed, name))
        randomness.restore(streams, step.states)
        before = states_of(streams)
        if isinstance(step, RunCell):
            observation = await self._cell(step, number)
        else:
            observation = Observation(self._check(step))
            if not step.hidden:
                self._snapshots.retake(step.snapshot)
        after = states_of(all_streams(self._live))
        # A library that the step imported has not been drawn from just by that.
        known = (name for name in after if name in before or not name.startswith("<"))
        moved = {name: before.get(name, "") for name in known if before.get(name) != after[name]}
        if not self._settings.reference:
            moved = {name: randomness.digest(state) for name, state in moved.items()}
        return replace(observation, states=moved)

    async def _cell(self, step: RunCell, number: int) -> Observation:
        if not self._in_a_cell:
            gallery.start_cell(None, step.role, step.question)
        self._in_a_cell = step.unfinished
        self._shell.mute(step.quiet)
        observation = await self._cells.run(step, cell_file(number))
        plots = 0 if step.unfinished else gallery.end_cell()
        return replace(observation, outputs=outputs.take(), plots=plots)

    def _check(self, step: RunCheck) -> Outcome:
        self._shell.mute(True)
        if step.hidden and any(self._hidden.iterdir()):
            self._link_hidden_inputs()
        try:
            self._restore_handed_in()
            with gallery.showing(self._snapshots.drawn(step.snapshot)):
                if step.call.assertion:
                    return run_assertion(step.call, self._live)
                return call_check(
                    step.call, self._live, self._settings.limits, self._settings.seeds
                )
        except BaseException as error:
            return self._cells.failure(error)
        finally:
            outputs.take()

    def _adopt_new_libraries(self) -> None:
        if new := self._shell.prepare_libraries():
            self._adopt(new)

    def _adopt(self, new: list[Library]) -> None:
        seeds = self._settings.seeds
        seed_globals(global_streams(new), seed_for(seeds.cells), seeds)
        for library in new if self._settings.shortcuts else ():
            library.take_shortcuts()

    def _restore_handed_in(self) -> None:
        """A cell may have written over a file, from a model that is not the trained one."""
        for path, data in self._handed_in.items():
            if not path.is_file() or path.read_bytes() != data:
                path.unlink(missing_ok=True)  # a cell may still hold it open
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)

    def _link_hidden_inputs(self) -> None:
        with suppress(OSError):
            Path("hidden").mkdir(exist_ok=True)
            Path("hidden/inputs").symlink_to(self._hidden / "hidden/inputs", True)


def _watched_source(step: RunCell | RunCheck) -> str:
    """A quiet cell runs no answer, and a hidden check's changes are undone in any case."""
    if isinstance(step, RunCell):
        return "" if step.quiet else step.source
    return "" if step.hidden else step.call.source
