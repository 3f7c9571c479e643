"""Finds students who handed in the same bytes, whatever they named the files."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress

from grader.errors import GraderError
from grader.results.record import Text
from grader.roster import Submission


def identical_files(
    submissions: Mapping[str, Submission], cells: Mapping[str, tuple[Text, ...]]
) -> list[list[str]]:
    """The smallest sets first, since many who share one file more likely share a source."""
    # Only those whose cells are equal need their files read.
    suspects = _sets(submissions, cells.get)
    found = [same for some in suspects for same in _sets(some, lambda w: _code(submissions[w]))]
    return sorted(found, key=lambda students: (len(students), students))


def _sets(students: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    by_key = defaultdict(list)
    for student in students:
        by_key[key(student)].append(student)
    return [same for shared, same in by_key.items() if shared and same[1:]]


def _code(submission: Submission) -> frozenset[bytes]:
    files, digests = submission.read(), set()
    for name in files:
        if name.lower().endswith((".ipynb", ".py")):
            with suppress(GraderError):  # it was never stored
                digests.add(hashlib.sha256(files[name]).digest())
    return frozenset(digests)
