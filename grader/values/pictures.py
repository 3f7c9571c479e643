"""Small SVG pictures of a wrong answer beside the expected one."""

from html import escape

import numpy as np

from grader.values.aligning import CellPair, Misfit, align
from grader.values.comparing import DEFAULT_RULE, suspects
from grader.values.grid import Grid, join, label_codes
from grader.values.inert import Cells, DataFrame, Value
from grader.values.tolerance import target
from grader.values.wording import cell_text, clip

WIDTH, HEIGHT = 420, 260
LEFT, TOP, RIGHT, BOTTOM = 70, 36, 405, 226  # the drawing area
INK, BLUE, ORANGE, GREY = "#1f2328", "#0b5cad", "#b34700", "#8c959f"
MAX_POINTS, MAX_LABELS, MAX_SQUARES = 200, 10, 20


def picture(got: Value, expected: Value) -> str:
    """A picture of the first part that differs and can be drawn, or "" if there is none."""
    with np.errstate(all="ignore"):
        try:
            pieces = list(align(got, expected))
        except Misfit:
            return ""
        blocks = [piece for piece in pieces if isinstance(piece, CellPair) and piece.size >= 5]
        drawn = (_draw(blocks[at]) for at in suspects(blocks, DEFAULT_RULE))
        return next(filter(None, drawn), "")


def _draw(block: CellPair) -> str:
    shape = tuple(size for size in block.got.data.shape if size != 1)
    if block.positions is not None or block.is_dict:
        return ""
    got, expected = block.got.reshape(shape), block.expected.reshape(shape)
    wrong = ~target(expected, DEFAULT_RULE).accepts(got)
    if not wrong.any():
        return ""
    if len(shape) == 1 and (matrix := _confusion(got, expected)):
        return matrix
    if not all(g.is_number.all() and np.isrealobj(g.numbers) for g in (got, expected)):
        return ""
    if len(shape) == 1 and not isinstance(block.source, DataFrame):
        return _curves(got.numbers, expected.numbers)
    return _difference_map(got.numbers - expected.numbers, wrong) if len(shape) == 2 else ""


def _svg(label: str, marks: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(label)}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">'
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>{"".join(marks)}</svg>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, fill: str = "none") -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'fill="{fill}" stroke="{GREY}" stroke-width=".5"/>'
    )


def _curves(got: Cells, expected: Cells) -> str:
    count = len(got)
    shown = np.linspace(0, count - 1, min(count, MAX_POINTS)).astype(int)
    worst = np.argmax(np.nan_to_num(np.abs(got - expected)))
    shown = np.union1d(shown, [worst])
    mine, theirs = (
        np.where(np.isfinite(y), y, np.nan).clip(-1e300, 1e300)
        for y in (got[shown], expected[shown])
    )
    if np.isnan(theirs).all():
        return ""
    both = np.concatenate([mine, theirs])
    logarithmic = np.nanmin(both) > 0 and np.nanmax(both) > 1000 * np.nanmin(both)
    if logarithmic:
        mine, theirs, both = np.log10(mine), np.log10(theirs), np.log10(both)
    low, high = np.nanmin(both), np.nanmax(both)
    xs = LEFT + 8 + shown / (count - 1) * (RIGHT - LEFT - 16)
    marks = [_box(LEFT, TOP, RIGHT - LEFT, BOTTOM - TOP)]
    for name, ys, key_x in (("expected", theirs, LEFT + 90), ("yours", mine, LEFT)):
        heights = BOTTOM - 8 - (ys - low) / ((high - low) or 1) * (BOTTOM - TOP - 16)
        marks.append(_line(name, xs, heights, count <= 40))
        marks.append(_line(name, key_x + np.array([0, 14, 28]), np.full(3, 18), count <= 40))
        marks.append(_text(key_x + 36, 22, name, "start"))
    for y, level in (
        (BOTTOM - 4, low),
        ((TOP + BOTTOM) / 2 + 4, (low + high) / 2),
        (TOP + 12, high),
    ):
        marks.append(_text(LEFT - 5, y, f"{10**level if logarithmic else level:.3g}", "end"))
    axis = "position (values on a log scale)" if logarithmic else "position"
    marks += [
        _text(LEFT + 8, BOTTOM + 16, "0"),
        _text(RIGHT, BOTTOM + 16, f"{count - 1:,}", "end"),
        _text((LEFT + RIGHT) / 2, BOTTOM + 24, axis),
    ]
    if np.isnan(mine).any():
        marks.append(_text(RIGHT, 22, "gaps: inf or NaN", "end"))
    label = (
        f"Your {count:,} values against the expected ones. They differ most at position {worst}."
    )
    return _svg(label, marks)


def _line(name: str, xs: Cells, ys: Cells, dotted: bool) -> str:
    """Yours is solid with filled dots; the expected one is dashed with rings."""
    mine = name == "yours"
    colour = ORANGE if mine else BLUE
    path, dots, pen = "", "", "M"
    for x, y in zip(xs, ys, strict=True):
        if np.isnan(y):
            pen = "M"
            continue
        path, pen = f"{path}{pen}{x:.1f} {y:.1f}", "L"
        if dotted:
            look = f'r="2.5" fill="{colour}"' if mine else f'r="5" fill="none" stroke="{colour}"'
            dots += f'<circle cx="{x:.1f}" cy="{y:.1f}" {look}/>'
    dashes = "" if mine else ' stroke-dasharray="6 4"'
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>{dots}'


def _confusion(got: Grid, expected: Grid) -> str:
    both = join([expected, got])
    if np.any(both.numbers != both.numbers.round()):
        return ""
    codes = label_codes(both)
    kinds, count = int(codes.max()) + 1, len(got.data)
    if kinds > MAX_LABELS or count < 2 * len(np.unique(codes[:count])):
        return ""
    table = np.bincount(codes[:count] * kinds + codes[count:], minlength=kinds**2).reshape(
        kinds, -1
    )
    left, top = LEFT + 20, TOP + 10
    width, height = (RIGHT - left) / kinds, (HEIGHT - 10 - top) / kinds
    marks = [_text((left + RIGHT) / 2, 18, "your label"), _text(left - 6, 38, "expected", "end")]
    for row, first in enumerate(np.unique(codes, return_index=True)[1]):
        cell = both.data.item(first)
        name = cell if isinstance(cell, str) else cell_text(cell)
        marks.append(_text(left - 6, top + (row + 0.5) * height + 4, clip(name, 11), "end"))
        marks.append(_text(left + (row + 0.5) * width, top - 8, clip(name, int(width / 7.5))))
        for column, number in enumerate(table[row]):
            x, y = left + column * width, top + row * height
            fill = "none" if not number else "#cfe3f7" if row == column else "#fbd3b5"
            marks.append(_box(x, y, width, height, fill))
            if number:
                mark = "✓" if row == column else "✗"
                text = f"{mark} {number}" if width > 55 else str(number)
                marks.append(_text(x + width / 2, y + height / 2 + 4, text))
    agree = int(table.trace())
    return _svg(f"Confusion matrix: {agree:,} of your {count:,} labels are as expected.", marks)


def _difference_map(error: Cells, wrong: Cells) -> str:
    rows, columns = error.shape
    error = np.where(wrong, error, 0)
    # Each square shows the worst of the cells it covers, so that a lone error stays visible.
    highest, lowest = error, error
    for axis, size in enumerate(error.shape):
        starts = np.linspace(0, size, min(size, MAX_SQUARES), endpoint=False).astype(int)
        highest = np.maximum.reduceat(highest, starts, axis)
        lowest = np.minimum.reduceat(lowest, starts, axis)
    worst = np.where(highest >= -lowest, highest, lowest)
    largest = np.abs(worst[np.isfinite(worst)]).max(initial=0)
    width, height = (RIGHT - LEFT) / worst.shape[1], (BOTTOM - TOP) / worst.shape[0]
    marks = [_box(LEFT, TOP, RIGHT - LEFT, BOTTOM - TOP)]
    for row, column in np.argwhere(worst != 0):
        size = worst[row, column]
        strength = abs(size) / largest if np.isfinite(size) else 1
        sign, colour = ("+", "#f0883e") if size > 0 else ("−", "#54aeff")
        if not np.isfinite(size):
            sign, colour = "!", GREY
        x, y = LEFT + column * width, TOP + row * height
        marks.append(_box(x, y, width, height, f"{colour}{int(60 + 195 * strength):02x}"))
        marks.append(_text(x + width / 2, y + height / 2 + 4, sign))
    key = "+ too large, − too small, blank if correct"
    marks += [
        _text(LEFT, 22, key if np.isfinite(worst).all() else f"{key}, ! inf or NaN", "start"),
        _text(LEFT - 5, TOP + 11, "row 0", "end"),
        _text(LEFT - 5, BOTTOM - 1, f"{rows - 1:,}", "end"),
        _text(LEFT, BOTTOM + 16, "column 0", "start"),
        _text(RIGHT, BOTTOM + 16, f"{columns - 1:,}", "end"),
    ]
    if largest:
        marks.append(_text((LEFT + RIGHT) / 2, BOTTOM + 28, f"largest difference: {largest:.3g}"))
    differing = f"{np.count_nonzero(wrong):,} of {wrong.size:,}"
    return _svg(f"Map of your matrix, in which {differing} values differ.", marks)
