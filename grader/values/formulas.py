"""Whether two formulas are equivalent, from their values alone. Their text is only ever shown."""

import numpy as np

from grader.values.inert import Formula
from grader.values.wording import cell_text, code

_RTOL = 1e-9
_NOISE = 1e-12  # of a typical value: what a float's 1/3 leaves where x/3 - 1 is 0
_FEWEST_POINTS = 4


def difference(got: Formula, expected: Formula) -> str | None:
    """Completes "Your result …". Only points where the reference has a value count."""
    opening = f"is {code(got.text)}, which is not equivalent to {code(expected.text)}."
    if got.values.shape != expected.values.shape:
        return opening
    usable = expected.allowed.copy()
    for name, points in zip(got.symbols, got.points, strict=True):
        if name in expected.symbols:  # declared as an integer on one side, it takes other values
            usable &= points == expected.points[expected.symbols.index(name)]
    mine, theirs = got.values, expected.values
    sizes = np.sort(abs(theirs[usable & (theirs != 0)]))
    noise = _NOISE * sizes[len(sizes) // 2] if len(sizes) else 0
    agree = usable & (abs(mine - theirs) <= _RTOL * abs(theirs) + noise)
    # log(x) + log(y) is log(x * y), though it has no real value where both are negative.
    comparable = usable & np.isfinite(mine) & ((mine.imag == 0) | theirs.imag.any(where=usable))
    wrong = comparable & ~agree
    if not wrong.any() and agree.sum() >= max(1, min(_FEWEST_POINTS, usable.sum())):
        return None
    if unknown := [name for name in got.symbols if name not in expected.symbols]:
        return f"{opening} It has the symbol {code(unknown[0])}, and the expected one does not."
    if not wrong.any() or not expected.symbols:
        return opening
    at = int(np.argmax(wrong))
    where = zip(expected.symbols, expected.points[:, at], strict=True)
    point = ", ".join(f"{name}={number:.4g}" for name, number in where)
    one, other = (complex(side[at]) for side in (mine, theirs))
    digits = 4 if abs(one - other) > 1e-2 * abs(other) else 11
    first, second = (cell_text(n if n.imag else n.real, digits) for n in (one, other))
    return f"{opening} Near {code(point)} it gives {first}, not {second}."
