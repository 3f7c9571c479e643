"""Tests that a careless conversion would score otherwise than nbgrader.

benchmarks/import_agreement.py holds these scores against nbgrader's own.
"""

NEXT_CELL = "\n# --- test NAME 2\n"


def hidden(text):
    return f"\n### BEGIN HIDDEN TESTS\n{text}\n### END HIDDEN TESTS"


# A given cell, the reference, its test, a student's answer, and what that earns of 2 points.
CASES = {
    "count_beside_a_tolerance": (
        "",
        "draws, mean = [0] * 100, 5.0",
        "assert len(draws) == 100\nassert np.isclose(mean, 5, atol=2)",
        "draws, mean = [0] * 101, 5.0",
        0,
    ),
    "shape_beside_a_tolerance": (
        "",
        "table, rate = np.zeros((200, 3)), 5.0",
        "assert table.shape == (200, 3)\nassert np.isclose(rate, 5, rtol=0.01)",
        "table, rate = np.zeros((201, 3)), 5.0",
        0,
    ),
    "hidden_half_looks_for_a_change": (
        "",
        "def least(xs): return min(xs)",
        "mine = [3, 1]\nassert least([4]) == 4\nassert least(mine) == 1"
        + hidden("assert mine == [3, 1]"),
        "def least(xs): xs.sort(); return xs[0]",
        0,
    ),
    "hidden_half_looks_at_given_data": (
        "given = [3, 1]",
        "def most(xs): return max(xs)",
        "assert most(given) == 3" + hidden("assert given[0] == 3"),
        "def most(xs): xs.sort(); return xs[-1]",
        0,
    ),
    "banned_builtin": (
        "",
        "def first(xs): return xs[0]",
        "real = sorted\nsorted = None\nassert first([1, 2]) == 1\nsorted = real",
        "def first(xs): return sorted(xs)[0]",
        0,
    ),
    "expected_side_filled_by_an_answer": (
        "",
        "def fill(d): d['a'] = 1\ndef make(): return {'a': 1}",
        "d = {}\nnothing = fill(d)\nassert make() == d",
        "def fill(d): d['a'] = 2\ndef make(): return {'a': 2}",
        2,
    ),
    "expected_side_calls_a_later_answer": (
        "def wrapped(x): return inner(x)",
        "def inner(x): return x + 1",
        "assert inner(1) == wrapped(1)",
        "def inner(x): return x",
        2,
    ),
    "autotest_of_a_global": (
        "log = []",
        "def note(x): log.append(x)",
        "note(3)\n### AUTOTEST log",
        "def note(x): log.append(-x)",
        0,
    ),
    "hidden_partial_credit": (
        "",
        "def square(x): return x * x",
        "assert square(2) == 4" + hidden("(square(0) == 0) + (square(3) == 9)"),
        "def square(x): return 2 * x",
        1,
    ),
    "hidden_half_looks_at_what_the_set_up_passed": (
        "unsorted = [3, 1]",
        "def lowest(xs): return min(xs)",
        "low = lowest(unsorted)\nassert low == 1" + hidden("assert unsorted == [3, 1]"),
        "def lowest(xs): xs.sort(); return xs[0]",
        0,
    ),
    "next_cell_looks_for_a_change": (
        "raw = np.array([3.0, 1.0])\nkept = raw.copy()",
        "def centred(x): return x - x.mean()",
        "assert np.allclose(centred(raw), [1, -1])" + NEXT_CELL + "assert np.allclose(raw, kept)",
        "def centred(x): x -= x.mean(); return x",
        0,
    ),
    "builtin_banned_for_good": (
        "",
        "def head(xs): return xs[0]",
        "reversed = None\nassert head([1, 2]) == 1",
        "def head(xs): return list(reversed(xs))[-1]",
        0,
    ),
    "given_name_replaced": (
        "factor = 2",
        "def scaled(x, by): return by * x",
        "factor = 5\nassert scaled(1, factor) == 5",
        "def scaled(x, by): return factor * x",
        2,
    ),
    "set_up_runs_only_once": (
        "",
        "def listed(x): return [x]",
        "ones = listed(1)\nassert len(ones) == 1" + hidden("assert sum(ones) == 1"),
        "def listed(x, into=[]): into.append(x); return into",
        2,
    ),
    "weights_updated_in_place": (
        "",
        "class Net:\n    w = np.zeros(2)\n    def step(self): self.w = self.w + 1",
        "net = Net()\nassert np.allclose(net.w, 0)\nnet.step()\nassert np.allclose(net.w, 1)",
        "class Net:\n    w = np.zeros(2)\n    def step(self): self.w += 1",
        2,
    ),
}
_CELLS = [
    f"# --- code\n{given}\n# --- answer {name}_answer\n{right}\n"
    f"# --- test {name}{'_first' * (NEXT_CELL in test)} 2\n{test.replace('NAME', name)}\n"
    for name, (given, right, test, _, _) in CASES.items()
]
NOTEBOOK = "".join(["# --- code\nimport numpy as np\n", *_CELLS])
ANSWERS = {f"{name}_answer": case[3] for name, case in CASES.items()}
