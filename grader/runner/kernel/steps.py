"""Carries out a program's steps in this process."""

import os
import sys
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

import grader
from grader.checks.calling import call_check, run_assertion
from grader.checks.figures import gallery
from grader.checks.live import session
from grader.checks.randomness import draws_undone, seed_for, seed_globals
from grader.limits import MB
from grader.results.observation import Outcome
from grader.runner.kernel import streams
from grader.runner.kernel.cells import Cells, failure
from grader.runner.kernel.files import Files
from grader.runner.kernel.names import Names
from grader.runner.kernel.shell import Shell, outputs
from grader.runner.program import Observation, Request, RunCell, RunCheck, Settings, cell_file


class Steps:
    def __init__(self, shell: Shell, settings: Settings, hidden: Path) -> None:
        self._settings = settings
        self._scratch, self._hidden = Path.cwd(), hidden
        self._cells = Cells(shell)
        self._names = Names(shell.user_ns, settings)
        self._files = Files(self._scratch) if settings.reference else None
        self._shell = shell
        shell.user_ns["grader"] = grader
        session.grading = True
        outputs.room = settings.limits.output_mb * MB
        seed_globals(seed_for(settings.seeds.cells), settings.seeds)

    async def carry_out(self, request: Request) -> Observation:
        sys.stdout = sys.stderr = outputs
        for snapshot in request.snapshots:
            self._names.snapshot(snapshot.question, snapshot.frozen)
            gallery.close_question(snapshot.question)
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close("all")  # under another back end they would count again
        step, names, started = request.step, self._names, time.process_time()
        question = (
            step.call.question if isinstance(step, RunCheck) and step.phase != "public" else ""
        )
        with names.at(question) if question else nullcontext():
            streams.prepare(step.draws, self._settings.seeds, names.given)
            before = streams.states(names.given) if self._settings.reference else {}
            if isinstance(step, RunCell):
                observation = await self._cell(step, request.number)
            else:
                observation = Observation(self._check(step))
            if self._settings.reference:
                after = streams.states(names.given)
                drawn = {name: state for name, state in before.items() if state != after.get(name)}
                observation = replace(observation, states=drawn)
            if isinstance(step, RunCheck) and step.call.assertion:
                names.update_snapshots(step.call.question)
        observation = replace(observation, seconds=time.process_time() - started)
        if self._files:
            return replace(observation, changed=names.changed(), made=self._files.made())
        return observation

    async def _cell(self, step: RunCell, number: int) -> Observation:
        given = step.role == "given"
        gallery.start_cell(number, step.role)
        self._shell.mute(step.quiet)
        if given:
            self._go_home()
        live, shared = self._names.live, self._names.given
        own = {n: live[n] for n in step.changing if n in live and _is_apart(live[n], shared.get(n))}
        restore_data = not self._settings.reference
        lending = self._names.for_given_cell(step.uses, step.provides, restore_data)
        with lending if given else nullcontext():
            outcome, skipped = await self._cells.run(step.source, cell_file(number), given)
        shown = outputs.take()
        # A student who has made their own version of a given object keeps it, changed likewise.
        for name, value in own.items():
            live[name] = value
            with suppress(Exception), draws_undone():
                exec(step.changing[name], live)
            outputs.take()
        return Observation(outcome, shown, skipped)

    def _check(self, step: RunCheck) -> Outcome:
        names, settings = self._names, self._settings
        self._go_home()
        self._shell.mute(True)
        if step.phase == "hidden" and any(self._hidden.iterdir()):
            self._link_hidden_inputs()
        try:
            with gallery.showing(step.call.question):
                if step.call.assertion:
                    return run_assertion(step.call, names.live)
                return call_check(
                    step.call, names.live, names.for_checks, settings.limits, settings.seeds
                )
        except BaseException as error:
            return failure(error, names.live)
        finally:
            outputs.take()

    def _go_home(self) -> None:
        """Given code reads its files by relative paths, wherever the student has moved to."""
        with suppress(OSError):
            os.chdir(self._scratch)

    def _link_hidden_inputs(self) -> None:
        with suppress(OSError):
            Path("hidden").mkdir(exist_ok=True)
            Path("hidden/inputs").symlink_to(self._hidden / "hidden/inputs", True)


def _is_apart(theirs: object, given: object) -> bool:
    if isinstance(theirs, np.ndarray) and isinstance(given, np.ndarray):
        return not np.may_share_memory(theirs, given)
    return theirs is not given
