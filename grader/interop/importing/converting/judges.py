"""Makes a value check accept just what the old comparison did.

The check's judge is the old statement itself, with the student's side replaced by `got`. It is
left out where a plain check gives the same verdicts.
"""

import ast
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from grader import values
from grader.assignment import code
from grader.interop.importing.converting.comparisons import is_literal
from grader.interop.importing.model import EQUALITY, Comparison, Fit, Tolerance
from grader.limits import Limits
from grader.values import Value, inert

_IMPORTS = {
    "math": "import math",
    "unittest": "import unittest",
    "np": "import numpy as np",
    "pytest": "import pytest",
}
_SAME_TEXT = "assert str({got}) == str({want})"
# NumPy compares a column of n with a row of n in a table of n * n, which may not fit in memory.
_NO_SPREADING = "assert np.broadcast({got}, {want}).size <= max(np.size({got}), np.size({want}))\n"
_MOST_SPREAD = 5000  # numbers, whose table takes 200 MB
_Single = int | float | complex | str | bytes | None
_NEGLIGIBLE = 0.01  # as a share of the tolerance
_FINE = 1e-4  # no honest answer lands exactly on the edge of a smaller tolerance
_MOST_SPELT = 200  # numbers in a judge's text
_PRINTED_TO = {"numpy": 1e-8, "pandas": 1e-6}  # the last digit that each shows


def fitted(old: Comparison, got: Value, want: Value, is_random: bool) -> Fit | None:
    """How a check makes this comparison, given the reference's two values. None if none can."""
    if values.unusable(inert.Items("list", (got, inert.Scalar(0)))):
        return None
    actual = values.to_python(got)
    if isinstance(actual, str) and " at 0x" in actual:  # an address, which forked runs can share
        return None
    # A plain check takes a tuple or an array for a list, so containers always need a judge.
    is_container = not isinstance(actual, _Single)
    fit = Fit(
        tolerance=None if isinstance(actual, str | None) else old.tolerance,
        needs_judge=is_container,
        is_mutable=not all(isinstance(part, _Single) for part in _parts(actual)),
        is_empty=bool(values.unusable(got)),
    )
    if old.want is None:  # the old test compared the value's text with the reference's
        atol = _PRINTED_TO.get(type(actual).__module__.partition(".")[0])
        return (
            replace(fit, test=_SAME_TEXT, tolerance=Tolerance(0, atol), needs_judge=False)
            if atol
            else fit
        )
    guard = _NO_SPREADING if _size(actual) > _MOST_SPREAD else ""
    for spelling in _spellings(old, got, want, is_random):
        test = (guard + old.test).replace("{want}", spelling)
        if _passes(test, actual, actual):
            needs_judge = is_container or not _plain_agrees(test, old.tolerance, actual)
            return replace(fit, test=test, needs_judge=needs_judge)
    return None


def judge_body(fits: list[Fit], keys: list[str]) -> list[str]:
    """`keys` say where each value is in the check's result: `["f(1)"]`, or nothing."""
    if all(fit.test == EQUALITY for fit in fits):
        fits, keys = fits[:1], [""]
    tests = [_statement(fit.test, key) for fit, key in zip(fits, keys, strict=True)]
    return [
        *_imports("\n".join(tests)),
        "try:",
        *(textwrap.indent(test, "    ") for test in tests),
        "except Exception:",
        "    return False",
        "return True",
    ]


def _spellings(old: Comparison, got: Value, want: Value, is_random: bool) -> Iterator[str]:
    """The ways for a judge to get at the fixed side, which it cannot work out. The best is first.

    `{want}` becomes the judge's `expected`: the reference's answer, which may differ a little.
    """
    actual, wanted = values.to_python(got), values.to_python(want)
    written = ast.parse(old.want or "")
    if old.test != EQUALITY and is_literal(written) and code.reads(written) <= {"np", "math"}:
        yield _escaped(old.want)
    is_array = isinstance(wanted, np.ndarray)
    rtol, atol = (_NEGLIGIBLE * part for part in old.tolerance)
    if not values.compare(got, want, values.Rule(rtol, atol)):
        yield "np.asarray({want})" if is_array and not isinstance(actual, np.ndarray) else "{want}"
    if is_random:
        return
    if is_array and wanted.size <= _MOST_SPELT:
        yield f"np.array{_escaped(wanted.tolist())}"
    elif isinstance(wanted, int | float | list | tuple) and str(wanted).count(",") < _MOST_SPELT:
        yield _escaped(wanted)


def _size(value: Any) -> int:
    with suppress(ValueError):  # its rows differ in length
        return int(np.size(value))
    return 0


def _parts(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else (value,)


def _escaped(value: object) -> str:
    return f"({value})".replace("{", "{{").replace("}", "}}")


def _plain_agrees(test: str, tolerance: Tolerance, actual: Any) -> bool:
    """Tries both on an array of the value, and on numbers around the edge of the tolerance."""
    answers: list[Any] = [np.array([actual, actual])]
    if any(tolerance) and isinstance(actual, int | float | complex):
        room = tolerance.atol + tolerance.rtol * abs(actual)
        shares = [1 - _NEGLIGIBLE, 1 + _NEGLIGIBLE, *([1] if tolerance.atol >= _FINE else [])]
        answers += [actual + sign * share * room for sign in (1, -1) for share in shares]
    rule, expected = values.Rule(*tolerance), values.observe(actual, Limits())
    return all(
        _passes(test, answer, actual)
        == (not values.compare(values.observe(answer, Limits()), expected, rule))
        for answer in answers
    )


def _passes(test: str, got: Any, expected: Any) -> bool:
    """Runs the statement here. It calls only the libraries in `_IMPORTS`, on plain values."""
    try:
        statement = _statement(test, "")
        with warnings.catch_warnings(action="ignore"):
            exec("\n".join([*_imports(statement), statement]), {"got": got, "expected": expected})
    except Exception:
        return False
    return True


def _statement(test: str, key: str) -> str:
    return ast.unparse(code.valid(test.format(got=f"got{key}", want=f"expected{key}")))


def _imports(source: str) -> list[str]:
    return [line for name, line in _IMPORTS.items() if name in code.reads(code.parse(source))]
