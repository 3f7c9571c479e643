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
from grader.interop.importing.model import Closeness, Comparison, Match
from grader.values import Value, inert

_NEGLIGIBLE = 0.01  # a share of the tolerance
_FINE = 1e-4  # no honest answer lands exactly on the edge of a smaller tolerance
_LONGEST_LITERAL = 200
_EXACT = (("rtol", 0),)
_SETTLES_TYPE = ("shape", "tolist", "list", "sorted", "tuple", "set")
_PRINTED_DECIMALS = {"numpy": 8, "pandas": 6}


def match(comparison: Comparison, got: Value, want: Value | None, draws: bool) -> Match | None:
    """None if the comparison must stay an assertion."""
    if values.unusable(inert.Items("list", (got, inert.Scalar(0)))):
        return None
    actual = values.to_python(got)
    if want is None:
        return _as_printed(comparison, got, actual)
    wanted = values.to_python(want)
    try:
        with np.errstate(all="ignore"):
            if comparison.closeness is None:
                return _equal(comparison, got, actual) if actual == wanted else None
            literal = _literal(comparison.want or "", np.asarray(wanted), draws)
            return _close(comparison.closeness, got, actual, wanted, literal)
    except (TypeError, ValueError, OverflowError):  # not numbers, or no single truth value
        return None


def _as_printed(comparison: Comparison, got: Value, actual: Any) -> Match | None:
    """For a test that compared the text of the value with the reference's."""
    if isinstance(actual, str) and " at 0x" in actual:  # forked runs can agree even on an address
        return None
    if decimals := _PRINTED_DECIMALS.get(type(actual).__module__.partition(".")[0]):
        options = (("atol", float(f"1e-{decimals}")),)
        return Match(options, "str({got}) == str({expected})", False, not values.unusable(got))
    return _equal(comparison, got, actual)


def _equal(comparison: Comparison, got: Value, actual: Any) -> Match:
    node = ast.parse(comparison.got, mode="eval").body
    outer = ast.unparse(getattr(node, "func", node)).rpartition(".")[2]
    is_name = isinstance(node, ast.Name)
    counts = outer in ("shape", "len", "ndim", "size") and not is_name
    return Match(
        options=None if counts or isinstance(actual, str | bool | None) else _EXACT,
        condition="{got} == {expected}",
        needs_judge=_has_sequence(actual) and (is_name or outer not in _SETTLES_TYPE),
        stands_alone=not values.unusable(got),
    )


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


def _close(old: Closeness, got: Value, actual: Any, wanted: Any, literal: str) -> Match | None:
    mine, theirs = np.asarray(actual), np.asarray(wanted)
    condition = old.condition.format(got="got", want="want")
    if not mine.size or not eval(condition, {"np": np, "math": math, "got": mine, "want": theirs}):
        return None
    same_shape = mine.shape == theirs.shape
    if old.rtol or old.atol:
        relative = old.rtol * np.abs(theirs)
        room = np.maximum(relative, old.atol) if old.larger else relative + old.atol
        options = _options(old, room, np.abs(theirs))
        centred = same_shape and bool(np.all(np.abs(mine * 1.0 - theirs) <= _NEGLIGIBLE * room))
    else:
        options, centred = _EXACT, same_shape
    if not centred and not literal:
        return None
    condition = old.condition.format(got="{got}", want="{expected}" if centred else literal)
    if not old.broadcasts and theirs.ndim:
        condition = f"np.shape({{got}}) == np.shape({{expected}}) and {condition}"
    plain = (
        centred
        and options is not None
        and old.rtol <= _NEGLIGIBLE  # else it matters which side the tolerance is relative to
        and not (old.open_ended and old.atol >= _FINE)
        and not (old.broadcasts and mine.ndim)
        and not isinstance(got, inert.Series | inert.DataFrame)  # the old test ignored labels
    )
    return Match(options, condition, needs_judge=not plain)


def _options(old: Closeness, room: Any, size: Any) -> tuple[tuple[str, float], ...] | None:
    """`rtol` and `atol` whose sum gives each cell the room that it had."""
    for rtol, atol in ((old.rtol, old.atol), (old.rtol, 0), (0, old.atol)):
        if np.all(np.abs(rtol * size + atol - room) <= _NEGLIGIBLE * room):
            return (("rtol", rtol), ("atol", atol)) if rtol else (("atol", atol),)
    return None
