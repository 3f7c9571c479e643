"""Finds pairs of students who share unusual code. It only reads: no score depends on it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from grader.results.record import Outline, Text
from grader.review.fingerprints import fingerprints, statement_shapes

COMMONPLACE = 0.25  # code that more of the class shares is set aside
LARGEST_RING = 15
LEAST_SHARED = 30  # fingerprints; fewer match by chance
LEAST_SHARE = 0.65
STANDS_OUT = 1.75  # times what the two share with their nearest classmates outside any ring

Lines = dict[int, set[int]]  # line numbers, from 1, by the cell's position in the submission


@dataclass(frozen=True)
class Pair:
    students: tuple[str, str]
    share: float  # of the unusual code of the student who has less
    lines: tuple[Lines, Lines]


def similar_pairs(submissions: Mapping[str, Sequence[Text]], outline: Outline) -> list[Pair]:
    """The pairs worth a look, the most alike first."""
    given = {shape for cell in outline.given_code for shape in statement_shapes(cell)}

    @cache
    def prints(source: str) -> frozenset[int]:
        return frozenset(fingerprint for fingerprint, _ in fingerprints(source, given))

    def prints_of(cells: Iterable[Text]) -> set[int]:
        return set[int]().union(*(prints(cell.source) for cell in cells if cell.kind == "code"))

    def lines_of(student: str, shared: set[int]) -> Lines:
        lines: Lines = defaultdict(set)
        for position, cell in enumerate(submissions[student]):
            if not shared.isdisjoint(prints_of([cell])):
                for fingerprint, numbers in fingerprints(cell.source, given):
                    if fingerprint in shared:
                        lines[position] |= numbers
        return dict(lines)

    textbook = prints_of(cell for question in outline.questions for cell in question.reference)
    unusual = _unusual({who: prints_of(cells) - textbook for who, cells in submissions.items()})
    pairs = []
    for first, second, share in _close_pairs(unusual):
        if len(shared := unusual[first] & unusual[second]) >= LEAST_SHARED:
            lines = (lines_of(first, shared), lines_of(second, shared))
            pairs.append(Pair((first, second), share, lines))
    return sorted(pairs, key=lambda pair: (-pair.share, pair.students))


def _ring(class_size: int) -> int:
    """The most students whose one answer still counts as copied, not as the way it is done."""
    return min(LARGEST_RING, max(2, math.isqrt(class_size)))


def _unusual(prints: Mapping[str, set[int]]) -> dict[str, set[int]]:
    most = max(_ring(len(prints)), COMMONPLACE * len(prints))
    holders = Counter(fingerprint for own in prints.values() for fingerprint in own)
    return {who: {mark for mark in own if holders[mark] <= most} for who, own in prints.items()}


def _close_pairs(unusual: Mapping[str, set[int]]) -> Iterator[tuple[str, str, float]]:
    """In a large class every idiom has many users, so the evidence is their combination."""
    students = sorted(who for who in unusual if unusual[who])
    lists: dict[int, list[int]] = defaultdict(list)
    for number, student in enumerate(students):
        for fingerprint in unusual[student]:
            lists[fingerprint].append(number)
    holders = {fingerprint: np.array(numbers) for fingerprint, numbers in lists.items()}
    ring = _ring(len(unusual))

    totals, usual = np.zeros((2, len(students)))
    nearest: dict[tuple[int, int], float] = {}
    for number, student in enumerate(students):
        sharers = [holders[fingerprint] for fingerprint in unusual[student]]
        counts = np.array([len(numbers) for numbers in sharers])
        rarity = np.log((len(unusual) + 1) / counts)
        # One row of the class's table at a time, so memory does not grow with its square.
        shared = np.bincount(np.concatenate(sharers), rarity.repeat(counts), len(students))
        totals[number], shared[number] = shared[number], 0
        order = np.argsort(-shared)[:ring].tolist()
        usual[number] = shared[order[-1]] if len(order) == ring else 0
        nearest |= {(number, other): shared[other] for other in order if other > number}
    for (first, second), weight in nearest.items():
        share = weight / min(totals[first], totals[second])
        if share >= LEAST_SHARE and weight >= STANDS_OUT * max(usual[first], usual[second]):
            yield students[first], students[second], round(float(share), 3)
