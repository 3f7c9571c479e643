"""Our whole `grade` command against each peer, on the same assignment and submissions."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks import homework, peers
from benchmarks.ours import Ours
from benchmarks.workloads import Workload

Peer = Callable[[Path, Workload, int, dict[str, float]], peers.Timed]
REPEATS = 3


def ordinary(root: Path) -> Iterator[str]:
    samples = {peers.nbgrader: 100, peers.otter: 6, peers.nbclient: 18}
    yield from _compare(root, "Ordinary notebooks", homework.ORDINARY, {100: [*samples]}, samples)


def keras(root: Path) -> Iterator[str]:
    samples = {peers.nbgrader: 1, peers.nbclient: 2}
    classes = {12: [*samples], 300: [peers.nbgrader]}
    yield from _compare(root, "Keras on six points", homework.KERAS, classes, samples)


def tables(root: Path) -> Iterator[str]:
    yield from _beside_nbclient(root, "200,000 rows and a baseline", homework.TABLES, 40, 6)


def torch(root: Path) -> Iterator[str]:
    yield from _beside_nbclient(root, "A PyTorch training loop", homework.TORCH, 40, 6)


def modules(root: Path) -> Iterator[str]:
    yield from _beside_nbclient(root, "A package of modules", homework.MODULES, 100, 18)


def cnn(root: Path) -> Iterator[str]:
    yield from _beside_nbclient(root, "A small CNN", homework.CNN, 6, 2)


def _beside_nbclient(
    root: Path, title: str, workload: Workload, size: int, sample: int
) -> Iterator[str]:
    return _compare(root, title, workload, {size: [peers.nbclient]}, {peers.nbclient: sample})


def _compare(
    root: Path,
    title: str,
    workload: Workload,
    classes: dict[int, list[Peer]],
    samples: dict[Peer, int],
) -> Iterator[str]:
    """Each peer is timed on a sample of the class. Every round times all of the tools in turn."""
    peers.install()
    expected = peers.expected_values(root, workload)
    ours: dict[int, list[float]] = {size: [] for size in classes}
    theirs: dict[Peer, list[peers.Timed]] = {peer: [] for peer in samples}
    for n in range(REPEATS):
        for size, times in ours.items():
            course = Ours(root / f"ours{size}-{n}", workload)
            times.append(course.grade(size).seconds)
        for peer, timings in theirs.items():
            timings.append(peer(root / f"{peer.__name__}{n}", workload, samples[peer], expected))
    scores = course.scores()
    for size, compared in classes.items():
        seconds = median(ours[size])
        yield f"{title}, class of {size}: mlgrader {seconds:.1f} s"
        for peer in compared:
            sample, [first, *_] = samples[peer], theirs[peer]
            scaled = median(t.fixed + (t.seconds - t.fixed) * size / sample for t in theirs[peer])
            agree = sum(scores[who] == score for who, score in first.scores.items())
            yield (
                f"  {peer.__name__} {scaled:.0f} s, {scaled / seconds:.1f} times ours"
                + f"; scaled from {sample}" * (sample < size)
                + f"; {agree} of {sample} scores agree" * bool(first.scores)
            )
            assert agree == len(first.scores), (scores, first.scores)
