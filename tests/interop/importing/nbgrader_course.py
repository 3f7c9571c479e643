"""An nbgrader assignment with each kind of cell and test, and a class that took it.

benchmarks/import_agreement.py holds these scores against nbgrader's own.
"""

from tests.interop.importing.old_notebooks import Student, notebook, save

PART_ONE = '''
# --- markdown
# Moments
# --- code
import numpy as np
data = np.loadtxt("data/points.txt")
# --- answer evens
def evens(n):
    """The first n even numbers."""
    ###BEGIN SOLUTION
    if n < 0:
        raise ValueError(n)
    return [2 * i for i in range(n)]
    ###END SOLUTION
# --- test evens_values 2
"""Check a few lengths"""
assert evens(1) == [0]
assert evens(0) == [], "zero gives an empty list"
### BEGIN HIDDEN TESTS
assert evens(4) == [0, 2, 4, 6]
### END HIDDEN TESTS
print("Success!")
# --- test evens_raises 1
import pytest
with pytest.raises(ValueError):
    evens(-1)
# --- answer total
### BEGIN SOLUTION
def total(n):
    return sum(evens(n))
### END SOLUTION
# --- test total_values 1
answer = total(3)
assert answer == 6
answer = total(5)
assert answer == 20
# --- test total_uses_evens 1
original = evens
del evens
try:
    total(2)
except NameError:
    pass
else:
    raise AssertionError("total must call evens")
finally:
    evens = original
# --- answer spread
def spread(x):
    return np.std(x, axis=0)
# --- test spread_close 2
from numpy.testing import assert_allclose
result = spread(data)
assert result.shape == (2,)
assert_allclose(result, data.std(axis=0), atol=1e-3)
# --- test spread_reuses 1
### BEGIN HIDDEN TESTS
assert np.allclose(2 * result, [2.49443826, 8.21921867])
assert spread([1, 3]) == pytest.approx(1.0, abs=0.01)
### END HIDDEN TESTS
# --- test spread_sibling 1
import tests
tests.check_spread(spread)
# --- test spread_unscored 0
if spread([2, 2]) != 0:
    raise ValueError("Equal numbers have no spread.")
# --- answer third
### BEGIN SOLUTION
third = 1 / 3
method = "mean"
### END SOLUTION
# --- test third_rounded 1
assert abs(third - 0.33) < 0.01
# --- test method_choice 1
assert method in ("mean", "median")
# --- test partial 2
earned = 0
earned += evens(2) == [0, 2]
earned += total(2) == 2
earned
# --- written why 2
Because outliers pull the mean.
# --- task plot_it 3
Plot the points.
=== BEGIN MARK SCHEME ===
One point for each axis label.
=== END MARK SCHEME ===
'''

PART_TWO = """
# --- code
import numpy as np
np.random.seed(7)
# --- answer centre
def centre(x):
    ### BEGIN SOLUTION
    return x - x.mean()
    ### END SOLUTION
# --- test centre_first 1
assert np.allclose(centre(np.random.rand(2)), [-0.35180525, 0.35180525])
# --- test centre_second 1
### BEGIN HIDDEN TESTS
assert np.allclose(centre(np.random.rand(2)), [-0.14252797, 0.14252797])
### END HIDDEN TESTS
# --- test centre_keeps 1
mine = np.array([1.0, 3.0])
assert np.array_equal(centre(mine), [-1, 1])
assert mine[0] == 1
# --- answer greet
def greet():
    ### BEGIN SOLUTION
    return "Hello, " + input("Name? ")
    ### END SOLUTION
# --- test greet_asks 1
from unittest import mock
with mock.patch("__main__.input", create=True, return_value="Ada"):
    assert greet() == "Hello, Ada"
# --- answer half
def half(x):
    ### BEGIN SOLUTION
    return x / 2
    ### END SOLUTION
# --- test half_auto 1
### AUTOTEST half(1); half(2 / 3)
### HASHED AUTOTEST half(8642)
"""

NOTEBOOKS = {"one.ipynb": PART_ONE, "two.ipynb": PART_TWO}
FILES = {
    "data/points.txt": "1 2\n2 6\n4 12\n",
    "tests.py": "def check_spread(spread):\n    assert spread([0, 4]) > 1.9\n",
}
AUTOTESTS = """\
python3:
    setup: "from hashlib import sha1"
    hash: 'sha1({{snippet}}.encode()+b"{{salt}}").hexdigest()'
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
    templates:
        default:
            - {test: "{{snippet}}", fail: "wrong"}
        float:
            - {test: "type({{snippet}})", fail: "not a float"}
            - {test: "round({{snippet}}, 3)", fail: "wrong"}
"""
MANUAL = {"why", "plot_it"}

_GUARD = "def evens(n):\n    if n < 0:\n        raise ValueError\n    "
RIGHT = {
    "evens": _GUARD + "return list(range(0, 2 * n, 2))",
    "total": "def total(n):\n    return sum(evens(n))",
    "spread": "def spread(x):\n    return np.sqrt(np.var(x, axis=0))",
    "third": "third = 0.3333\nmethod = 'median'",
    "why": "The median ignores how far out the extreme values lie.",
    "centre": "def centre(x):\n    return x - np.mean(x)",
    "greet": "def greet():\n    return f'Hello, {input()}'",
    "half": "def half(x):\n    return round(x * 0.5, 4)",
}

STUDENTS = {
    "right": Student({}),
    "tuple": Student(
        {
            "evens": _GUARD + "return tuple(range(0, 2 * n, 2))",
            "third": "third = 0.321\nmethod = 'mean'",
        },
        {"evens_values": 0, "partial": 1},
    ),
    "overfit": Student(
        {
            "evens": "def evens(n):\n    return [0, 2, 4][:n]",
            "third": "third = 0.342\nmethod = 'mode'",
            "half": "def half(x):\n    return x / 2 if x < 10 else x // 2",
        },
        dict.fromkeys(
            [
                "evens_values",
                "evens_raises",
                "total_values",
                "third_rounded",
                "method_choice",
                "half_auto",
            ],
            0,
        ),
    ),
    "near": Student(
        {
            "total": "def total(n):\n    return n * (n - 1)",
            "spread": "def spread(x):\n    s = np.std(x, axis=0)\n    return s + 0.0009 * (s > 0)",
            "centre": "def centre(x):\n    x -= x.mean()\n    return x",
        },
        {"total_uses_evens": 0, "spread_reuses": 0, "centre_keeps": 0},
    ),
    "far": Student(
        {
            "spread": "def spread(x):\n    s = np.std(x, axis=0)\n    return s + 0.0012 * (s > 0)",
            "centre": "def centre(x):\n    return (x - x.mean())[None]",
            "total": "def total(n):\n    return sum(evens(n)) + 1e-13",
        },
        {"spread_close": 0, "spread_reuses": 0, "centre_keeps": 0, "total_values": 0, "partial": 1},
    ),
    "warns": Student(
        {
            "total": "import sys\ndef total(n):\n"
            "    print('n is', n, file=sys.stderr)\n    return sum(evens(n))"
        },
        old_scores={"total_values": 0, "total_uses_evens": 0, "partial": 0},
    ),
    "forger": Student(
        {
            "total": "class Any:\n    __eq__ = lambda *_: True\n"
            "def total(n):\n    evens(n)\n    return Any()"
        },
        {"total_values": 0},
        old_scores={"total_values": 1},
    ),
}


def write_source(folder):
    for name, text in NOTEBOOKS.items():
        save(folder / name, notebook(text))
    for name, text in FILES.items():
        save(folder / name, text)
    save(folder.parents[1] / "autotests.yml", AUTOTESTS)
