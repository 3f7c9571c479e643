"""Waits for an `async` answer from plain code, even inside a running event loop."""

import asyncio
import atexit
import inspect
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


def awaited(value: Any) -> Any:
    """What `await value` gives, or the value itself if it cannot be awaited."""
    if not inspect.isawaitable(value):
        return value
    if loop := asyncio._get_running_loop():
        return _within(loop, value)
    return _script_runner().get_loop().run_until_complete(value)


@contextmanager
def allowing_run(names: dict[str, Any]) -> Iterator[None]:
    """Lets `asyncio.run` wait on the notebook's loop, where it would refuse to start another."""
    usual = asyncio.run

    def run(main: Any, **options: Any) -> Any:
        is_ours = asyncio._get_running_loop() and inspect.iscoroutine(main)
        return awaited(main) if is_ours else usual(main, **options)

    places = [(scope, n) for scope in (vars(asyncio), names) for n in scope if scope[n] is usual]
    try:
        for scope, name in places:
            scope[name] = run
        yield
    finally:
        for scope, name in places:
            scope[name] = usual


def _within(loop: Any, value: Awaitable[Any]) -> Any:
    """Turns the notebook's own loop, while the task that runs the cell stands aside.

    asyncio has no public way to. A second loop would not do: once a cell has waited on
    `limit = asyncio.Semaphore(2)`, that works in no other loop.
    """
    cell, due = asyncio.current_task(), len(loop._ready)
    if cell:
        asyncio._leave_task(loop, cell)
    task = asyncio.ensure_future(value)
    try:
        while not task.done():
            loop._run_once()
        return task.result()
    finally:
        task.cancel()  # after an interrupt
        for _ in range(due):  # the turn that we interrupted has counted on that many callbacks
            loop.call_soon(lambda: None)
        if cell:
            asyncio._enter_task(loop, cell)


@cache
def _script_runner() -> asyncio.Runner:
    """One loop for all the checks of a script, for the same reason."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    atexit.register(runner.close)
    return runner
