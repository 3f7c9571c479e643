"""Observe a value as inert data, compare two, and explain the difference.

In a kernel, `observing` turns an object into one of the forms in `inert`, and `codec` sends it.
In the grader, `aligning` matches up the parts of two values, and `comparing` judges each part
under its `tolerance`. For a wrong one, `diagnosing` and `pictures` then give a hint.
"""

from grader.values.codec import decode, encode
from grader.values.comparing import compare, may_be_right
from grader.values.diagnosing import diagnose
from grader.values.inert import BadValue, Value, ValueTooLarge
from grader.values.noise import calibrate
from grader.values.observing import observe
from grader.values.patterns import Diagnosis
from grader.values.pictures import picture
from grader.values.python_objects import to_python
from grader.values.small_numbers import doubtful_zero
from grader.values.tolerance import Difference, Rule
from grader.values.wording import is_placeholder, preview, unusable

__all__ = [
    "BadValue",
    "Diagnosis",
    "Difference",
    "Rule",
    "Value",
    "ValueTooLarge",
    "calibrate",
    "compare",
    "decode",
    "diagnose",
    "doubtful_zero",
    "encode",
    "is_placeholder",
    "may_be_right",
    "observe",
    "picture",
    "preview",
    "to_python",
    "unusable",
]
