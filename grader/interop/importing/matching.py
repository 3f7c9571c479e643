"""Decides, from the reference's values, how a value check can accept just what a comparison did.

A plain check measures from the reference's value, and takes a tuple for a list. Where that would
change a score, a judge repeats the old condition.
"""

import ast
import math
from typing import Any

import numpy as np

from grader import values
from grader.assignment import code
from grader.interop.importing.comparisons import is_literal
from grader.interop.importing.model import Closeness, Comparison
from grader.values import Value, inert

EXACT = "rtol=0"
_NEGLIGIBLE = 0.01  # a share of the tolerance
_FINE = 1e-4  # no honest answer lands exactly on the edge of a smaller tolerance
_LONGEST_LITERAL = 200
_SETTLES_TYPE = ("shape", "tolist", "list", "sorted", "tuple", "set")
_PRINTED_DECIMALS = {"numpy": 8, "pandas": 6}


def match(comparison: Comparison, got: Value, want: Value, draws: bool) -> bool:
    """Fills in how a check does the comparison's work. False if none can."""
    if values.unusable(inert.Items("list", (got, inert.Scalar(0)))):
        return False
    actual, wanted = values.to_python(got), values.to_python(want)
    comparison.stands_alone = not values.unusable(got)
    if comparison.want is None:
        return _as_printed(comparison, actual)
    try:
        with np.errstate(all="ignore"):
            if comparison.closeness is None:
                _make_exact(comparison, actual)
                return bool(actual == wanted)
            literal = _literal(comparison.want, np.asarray(wanted), draws)
            return _close(comparison, comparison.closeness, actual, np.asarray(wanted), literal)
    except (TypeError, ValueError, OverflowError):  # not numbers, or no single truth value
        return False


def _as_printed(comparison: Comparison, actual: Any) -> bool:
    """For a test that compared the text of the value with the reference's."""
    if decimals := _PRINTED_DECIMALS.get(_library(actual)):
        comparison.options = f"atol=1e-0{decimals}"
        comparison.condition = "str({got}) == str({expected})"
    else:
        _make_exact(comparison, actual)
    return not (isinstance(actual, str) and " at 0x" in actual)  # forked runs can share an address


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _make_exact(comparison: Comparison, actual: Any) -> None:
    node = ast.parse(comparison.got, mode="eval").body
    outer = ast.unparse(getattr(node, "func", node)).rpartition(".")[2]
    is_settled = outer in _SETTLES_TYPE and not isinstance(node, ast.Name)
    comparison.options = "" if isinstance(actual, str | None) else EXACT
    comparison.needs_judge = _has_sequence(actual) and not is_settled


def _has_sequence(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_sequence, value.values()))
    return isinstance(value, list | tuple)


def _literal(want: str, wanted: Any, draws: bool) -> str:
    """The expected value as a judge can spell it, if it can."""
    tree = ast.parse(want)
    if is_literal(tree) and code.reads(tree) <= {"np", "math"} and "{" not in want:
        return want
    spelt = not draws and wanted.size <= _LONGEST_LITERAL and np.isfinite(wanted).all()
    return repr(wanted.tolist()) if spelt else ""


def _close(new: Comparison, old: Closeness, actual: Any, theirs: Any, literal: str) -> bool:
    mine = np.asarray(actual)
    condition = old.condition.format(got="got", want="want")
    if not mine.size or not eval(condition, {"np": np, "math": math, "got": mine, "want": theirs}):
        return False
    new.options, centred = EXACT, mine.shape == theirs.shape
    if old.rtol or old.atol:
        relative = old.rtol * np.abs(theirs)
        room = np.maximum(relative, old.atol) if old.larger else relative + old.atol
        new.options = _options(old, room, np.abs(theirs))
        centred = centred and bool(np.all(np.abs(mine * 1.0 - theirs) <= _NEGLIGIBLE * room))
    new.condition = old.condition.format(got="{got}", want="{expected}" if centred else literal)
    if not old.broadcasts and theirs.ndim:
        new.condition = f"np.shape({{got}}) == np.shape({{expected}}) and {new.condition}"
    new.needs_judge = (
        not (centred and new.options)
        or old.rtol > _NEGLIGIBLE  # it then matters which side the tolerance is relative to
        or (old.open_ended and old.atol >= _FINE)
        or (old.broadcasts and mine.ndim > 0)
        or _library(actual) == "pandas"  # the old test ignored labels
    )
    return centred or bool(literal)


def _options(old: Closeness, room: Any, size: Any) -> str:
    """`rtol` and `atol` whose sum gives each cell the room that it had, if there are any."""
    for rtol, atol in ((old.rtol, old.atol), (old.rtol, 0), (0, old.atol)):
        if np.all(np.abs(rtol * size + atol - room) <= _NEGLIGIBLE * room):
            return f"rtol={rtol!r}, " * bool(rtol) + f"atol={atol!r}"
    return ""
