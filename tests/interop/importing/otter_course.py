"""Two Otter masters with each kind of marker and test, and the classes that took them.

benchmarks/import_agreement.py holds these scores against Otter's own.
"""

from tests.interop.importing.old_notebooks import Student

DOCTESTS = '''
# --- raw
# ASSIGNMENT CONFIG
generate:
    seed: 11
files:
    - heights.csv
export_cell:
    pdf: false
# --- code
import hashlib
import matplotlib.pyplot as plt
import numpy as np
import otter
grader = otter.Notebook("hw.ipynb")
heights = np.loadtxt("heights.csv")
# --- raw
# BEGIN QUESTION
name: q1
points: 3
# --- markdown
Find the mean height, and write `scale`.
# --- raw
# BEGIN SOLUTION
# --- code mean
mean = heights.mean() #SOLUTION
print("for the staff") # IGNORE
def scale(x):
    top = max(x) # SOLUTION
    x = np.asarray(x)
    return x / top # SOLUTION
# --- raw
# END SOLUTION
# --- raw
# BEGIN TESTS
# --- code
isinstance(mean, float)
#= True
# --- code
mean
#= np.float64(1.75)
# --- code
# HIDDEN
mean = [1, 2, 3]
scale(mean)
#= array([0.33333333, 0.66666667, 1.        ])
# --- raw
# END TESTS
# --- raw
# END QUESTION
# --- markdown
```otter
# BEGIN QUESTION
name: q2
points: [1, 2]
```
# --- markdown
```otter
# BEGIN SOLUTION
```
# --- code sample
np.random.seed(11) # SEED
sample = np.random.rand(2) # SOLUTION
# --- markdown
```otter
# END SOLUTION
```
# --- raw
# BEGIN TESTS
# --- code
""" # BEGIN TEST CONFIG
success_message: Well drawn.
""" # END TEST CONFIG
len(sample) == 2
#= True
# --- code
""" # BEGIN TEST CONFIG
hidden: true
failure_message: Draw from the uniform distribution.
""" # END TEST CONFIG
np.allclose(sample, [0.18026969, 0.01947524])
#= True
# --- raw
# END TESTS
# --- raw
# END QUESTION
# --- raw
# BEGIN QUESTION
name: q3
points: 2
all_or_nothing: true
# --- raw
# BEGIN SOLUTION
# --- code label
def label(height):
    # BEGIN SOLUTION NO PROMPT
    return "tall" if height > 1.8 else "short"
    # END SOLUTION
    """ # BEGIN PROMPT
    return "tall" if ... else None
    """; # END PROMPT
# --- raw
# END SOLUTION
# --- raw
# BEGIN TESTS
# --- code
print(label(2))
#~ tall
# --- code
hashlib.md5(str(label(1.8)).encode()).hexdigest()
#= '4f09daa9d95bcb166a302407a0e0babe'
# --- raw
# END TESTS
# --- raw
# END QUESTION
# --- raw
# BEGIN QUESTION
name: q4
# --- raw
# BEGIN SOLUTION
# --- code figure
fig, ax = plt.subplots()
# BEGIN SOLUTION
ax.plot(heights)
ax.set_title("Heights")
# END SOLUTION
# --- raw
# END SOLUTION
# --- raw
# BEGIN TESTS
# --- code
len(ax.lines) > 0
#= True
# --- code
for word in ax.get_title().split():
    print(word.lower())
#~ heights
# --- raw
# END TESTS
# --- raw
# END QUESTION
# --- raw
# BEGIN QUESTION
name: q5
manual: true
points: 2
# --- markdown
Why scale at all?
# --- raw
# BEGIN SOLUTION
# --- markdown why
So that no feature drowns the others.
# --- raw
# END SOLUTION
# --- raw
# END QUESTION
'''

_SCALE = "\ndef scale(x):\n    return np.array(x) / np.max(x)"
DOCTESTS_RIGHT = {
    "mean": "mean = heights.sum() / len(heights)" + _SCALE,
    "sample": "sample = np.random.uniform(size=2)",
    "label": "def label(height):\n    return ['short', 'tall'][height > 1.8]",
    "figure": "fig, ax = plt.subplots()\nax.plot(heights, 'o')\nax.set_title('HEIGHTS')",
    "why": "Distances would otherwise depend on the units.",
}
DOCTESTS_STUDENTS = {
    "right": Student({}),
    "wrong": Student(
        {
            "mean": "mean = np.median(heights)" + _SCALE,
            "sample": "np.random.seed(0)\nsample = np.random.rand(2)",
            "label": "def label(height):\n    return 'tall' if height >= 1.8 else 'short'",
            "figure": "fig, ax = plt.subplots()\nax.plot(heights)",
        },
        {"q1": 2, "q2": 1, "q3": 0, "q4": 0.5},
    ),
    "rounds": Student(
        {
            "mean": "mean = heights.mean()\n"
            "def scale(x):\n    return np.round(np.array(x) / max(x), 4)"
        },
        {"q1": 2},
    ),
    "plain_float": Student({"mean": "mean = 1.75" + _SCALE}, old_scores={"q1": 2}),
    "debugs": Student(
        {"label": "def label(h):\n    print('got', h)\n    return 'tall' if h > 1.8 else 'short'"},
        old_scores={"q3": 0},
    ),
}

FUNCTIONS = '''
# --- raw
# ASSIGNMENT CONFIG
generate: true
tests:
    ok_format: false
seed:
    variable: seed
    autograder_value: 5
    student_value: 9
autograder_files:
    - held_out.txt
export_cell:
    pdf: false
# --- code
import numpy as np
seed = 5
x = 10
# --- raw
# BEGIN QUESTION
name: norm
# --- raw
# BEGIN SOLUTION
# --- code norm
def norm(v):
    total = 0
    for item in v: # SOLUTION
        total += item**2 # SOLUTION
    return total**0.5
# --- raw
# END SOLUTION
# --- raw
# BEGIN TESTS
# --- code
def test_unpriced(norm):
    x = norm([1])
    assert x > 0

test_unpriced(norm) # IGNORE
# --- code
""" # BEGIN TEST CONFIG
points: 1
failure_message: Give a float.
""" # END TEST CONFIG
def test_triangle(norm, np):
    x = norm([3, 4])
    assert isinstance(x, float)
    assert np.isclose(x, 5)
# --- code
""" # BEGIN TEST CONFIG
points: 2
hidden: true
""" # END TEST CONFIG
def test_held_out(env):
    import numpy as np
    np.testing.assert_almost_equal(env["norm"](np.loadtxt("held_out.txt")), 3.0)
# --- raw
# END TESTS
# --- raw
# END QUESTION
# --- raw
# BEGIN QUESTION
name: roll
points: 1
# --- raw
# BEGIN SOLUTION
# --- code roll
rng = np.random.default_rng(seed)
roll = x + rng.integers(1000) # SOLUTION
# --- raw
# END SOLUTION
# --- raw
# BEGIN TESTS
# --- code
# HIDDEN
def test_roll(roll):
    assert roll == 680
# --- raw
# END TESTS
# --- raw
# END QUESTION
'''
FUNCTIONS_RIGHT = {
    "norm": "def norm(v):\n    return float(np.linalg.norm(v))",
    "roll": "rng = np.random.default_rng(seed)\nroll = rng.integers(0, 1000) + x",
}
FUNCTIONS_STUDENTS = {
    "right": Student({}),
    "integer": Student({"norm": "def norm(v):\n    return int(np.linalg.norm(v))"}, {"norm": 2}),
    "first_two": Student(
        {"norm": "def norm(v):\n    return np.linalg.norm(v[:2])", "roll": "roll = 7"},
        {"norm": 1, "roll": 0},
    ),
}
FILES = {"heights.csv": "1.5\n1.5\n2.25\n", "held_out.txt": "1\n2\n2\n"}
