"""`async` answers and printed text, in a script and inside a running loop."""

import ast
import asyncio

import pytest

import grader
from grader.assignment.question_cell import read_question
from grader.errors import GraderError
from grader.kernel.calling import Call, run_assertion
from grader.kernel.waiting import awaited
from tests.support import Sample


async def noisy(items):
    print("got", len(items))
    await asyncio.sleep(0.001)
    return items.pop()


def test_watch_awaits_and_keeps_what_was_printed(capsys):
    watched = grader.watch(noisy, [7])
    assert (watched.value, watched.printed, watched.mutated) == (7, "got 1\n", True)
    failed = grader.watch(noisy, [])
    assert (failed.raised, failed.printed) == ("IndexError", "got 0\n")
    assert grader.watch(print, "a", end="b").printed == "ab"
    assert capsys.readouterr().out == ""


def test_a_running_loop_carries_on_as_it_was():
    async def nested():
        return grader.watch(noisy, [1]).value, asyncio.get_running_loop()

    async def cell():
        other = asyncio.create_task(noisy([2]))
        await asyncio.sleep(0)
        assert awaited(nested()) == (1, asyncio.get_running_loop())
        with pytest.raises(IndexError):
            awaited(noisy([]))
        return await other

    async def kernel():
        return await asyncio.gather(cell(), noisy([3]))

    assert asyncio.run(kernel()) == [2, 3]


def test_a_task_that_a_cell_has_just_made_can_be_awaited():
    async def cell():
        return awaited(asyncio.wait([asyncio.create_task(noisy([4]))], timeout=5))[0].pop().result()

    assert asyncio.run(cell()) == 4


def read(text):
    return read_question(ast.parse(f'q = grader.question("q")\n{text}'))


def test_an_assertion_may_await():
    [check] = read("@q.assertion\nasync def c():\n    assert await f(items) == 1").checks
    assert run_assertion(Call.of("q", check), {"f": noisy, "items": [1]}).values
    with pytest.raises(AssertionError):
        run_assertion(Call.of("q", check), {"f": noisy, "items": [2]})


def test_a_judge_may_not():
    with pytest.raises(GraderError, match="Remove `async`"):
        read("@q.check\ndef c(): return 1\n@c.judge\nasync def j(got, expected): return 1")


STARTS_A_LOOP = """
import asyncio, grader
from asyncio import run
# ---
async def f():
    return await asyncio.sleep(0, 1)  # SOLUTION

def plain():
    return asyncio.run(f())
# ---
q = grader.question("q")

@q.check
def c():
    return asyncio.run(f()), run(f())

@q.check(hidden=True)
def through_an_answer():
    return plain()
"""


def test_a_check_may_start_a_loop_but_a_cell_is_told_to_await(tmp_path):
    sample = Sample.make(tmp_path, STARTS_A_LOOP).build()
    sample.write(STARTS_A_LOOP + "# ---\nplain()")
    assert "In a cell, use `await`" in sample.run("build", status=1).stderr


def test_an_author_can_call_such_a_check():
    async def cell():
        return grader.question("q").check(lambda: asyncio.run(noisy([5])))()

    usual = asyncio.run
    assert (asyncio.run(cell()), asyncio.run) == (5, usual)
