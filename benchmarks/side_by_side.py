"""Our whole `grade` command against each peer, on the same assignment and submissions."""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.ours import Ours
from benchmarks.workloads import CNN, KERAS, ORDINARY, Workload

Peer = Callable[[Path, Workload, int, dict[str, float]], peers.Timed]


def ordinary(root: Path) -> Iterator[str]:
    samples = {peers.nbgrader: 20, peers.otter: 14, peers.nbclient: 30}
    yield from _compare(root, "100 ordinary notebooks", ORDINARY, {100: samples})


def keras(root: Path) -> Iterator[str]:
    classes = {12: {peers.nbgrader: 2, peers.nbclient: 4}, 300: {peers.nbgrader: 2}}
    yield from _compare(root, "Keras on six points", KERAS, classes)


def cnn(root: Path) -> Iterator[str]:
    yield from _compare(root, "A small CNN", CNN, {6: {peers.nbclient: 6}})


def _compare(
    root: Path, title: str, workload: Workload, classes: dict[int, dict[Peer, int]]
) -> Iterator[str]:
    """`classes` gives, for each class size, how many notebooks each peer is timed on."""
    peers.install()
    expected = peers.expected_values(root, workload)
    timings: dict[Peer, peers.Timed] = {}
    for size, samples in classes.items():
        ours = Ours(root / f"ours{size}", workload)
        seconds, scores = ours.grade(size).seconds, ours.scores()
        yield f"{title}, class of {size}: mlgrader {seconds:.1f} s"
        for peer, sample in samples.items():
            if peer not in timings:
                timings[peer] = peer(root / peer.__name__, workload, sample, expected)
            timed = timings[peer]
            theirs = timed.fixed + (timed.seconds - timed.fixed) * size / sample
            agree = sum(scores[who] == score for who, score in timed.scores.items())
            yield (
                f"  {peer.__name__} {theirs:.0f} s, {theirs / seconds:.1f} times ours"
                + f"; scaled from {timed.seconds:.1f} s for {sample}" * (sample < size)
                + f"; {agree} of {sample} scores agree" * bool(timed.scores)
            )
            assert agree == len(timed.scores), (scores, timed.scores)
