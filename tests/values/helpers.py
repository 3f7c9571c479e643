from grader import values
from grader.limits import Limits

LIMITS = Limits()


def sent(obj):
    """The value as the grader receives it."""
    return values.decode(values.encode(values.observe(obj, LIMITS)), LIMITS)


def reason(got, expected, **rule):
    return values.compare(sent(got), sent(expected), values.Rule(**rule))
