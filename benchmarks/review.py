"""The marking page on a simulated class: python -m benchmarks.review [--errors-only]"""

import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx

from grader.course import Course
from grader.gradebook import Gradebook
from grader.review.groups import alias, grouped
from grader.review.shared import NAME_COOKIE
from grader.review.similarity import similar_pairs
from tests.review.classroom import DISGUISES, OUTLINE, record_class, simulate
from tests.review.serving import serving

STUDENTS = 1500
REPEATS = 15
# Class size, copiers in it, and classes. The thresholds were chosen on seeds below FIRST_SEED.
CLASSES = ((30, 4, 25), (300, 24, 5), (1500, 80, 3))
FIRST_SEED = 1000


def similarity_errors() -> None:
    print(
        "| Classes | Honest pairs flagged | " + " | ".join(f"Missed: {d}" for d in DISGUISES), "|"
    )
    print("|---" * (2 + len(DISGUISES)) + "|")
    for size, copiers, classes in CLASSES:
        made, missed, accused = Counter[str](), Counter[str](), 0
        for seed in range(FIRST_SEED, FIRST_SEED + classes):
            classroom = simulate(size, copiers, seed)
            flagged = {pair.students for pair in similar_pairs(classroom.submissions(), OUTLINE)}
            made.update(classroom.copies.values())
            missed.update(how for pair, how in classroom.copies.items() if pair not in flagged)
            accused += len(flagged - classroom.copies.keys())
        honest = classes * (size * (size - 1) // 2 - copiers)
        misses = " | ".join(f"{missed[how]} of {made[how]}" for how in DISGUISES)
        print(f"| {classes} of {size:,} students | {accused} of {honest:,} | {misses} |")


def page_times(root: Path) -> None:
    (root / "course.toml").touch()
    with Gradebook.open(Course.find(root)) as book:
        record_class(book, simulate(STUDENTS, 80, FIRST_SEED))
        largest = grouped("hw", book.answers("hw", "d_m"))[0]
    first, second = alias("hw", "s0000"), alias("hw", f"s{STUDENTS - 80}")
    with serving(root) as address, httpx.Client(timeout=120, trust_env=False) as client:
        client.base_url = address.partition("?")[0]
        client.cookies[NAME_COOKIE] = "Tam"
        client.get(address).raise_for_status()

        start = time.perf_counter()
        while "Comparing" in client.get("/copying?assignment=hw").text:
            time.sleep(0.2)
        print(f"Similarity pass, {STUDENTS:,} students: {time.perf_counter() - start:.1f} s\n")

        print(f"| Request | Median of {REPEATS} (ms) | Slowest (ms) |\n|---|---|---|")
        for label, path in {
            "Progress": "/progress?",
            "A written question": "/question?question=why&",
            "Next unmarked": f"/question?question=why&at={first}&onward=1&",
            "The largest group": f"/question?question=d_m&at={largest.first}&names=1&",
            "Students": "/students?",
            "One student": f"/student?at={first}&",
            "A report": f"/report?at={first}&",
            "Possible copying": "/copying?",
            "One pair": f"/pair?first={first}&second={second}&",
        }.items():
            replies = [client.get(f"{path}assignment=hw") for _ in range(REPEATS)]
            _print_times(label, replies)

        edit = {"assignment": "hw", "question": "d_m", "members": list(largest.members)}
        saves, pages = [], []
        for n in range(REPEATS):
            saves.append(client.post("/do/score", json={**edit, "id": str(n), "score": n % 4}))
            pages.append(client.get(f"/question?assignment=hw&question=d_m&at={largest.first}"))
        _print_times(f"Saving a mark for {len(largest.members):,} students", saves)
        _print_times("The page after it, while reports are rewritten", pages)


def _print_times(label: str, replies: list[httpx.Response]) -> None:
    times = [1000 * reply.raise_for_status().elapsed.total_seconds() for reply in replies]
    print(f"| {label} | {statistics.median(times):.0f} | {max(times):.0f} |")


if __name__ == "__main__":
    if "--errors-only" not in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            page_times(Path(folder))
        print()
    similarity_errors()
