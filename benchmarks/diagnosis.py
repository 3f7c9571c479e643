"""How often a wrong answer that has nothing to do with the right one is given a diagnosis.

Run with `python -m benchmarks.diagnosis`.
"""

from collections.abc import Callable

import numpy as np

from grader.limits import Limits
from grader.values import Rule, compare, diagnose, observe

Draw = Callable[[np.random.Generator], object]
CASES = (1, 3, 10)
KINDS: dict[str, Draw] = {
    "a number": lambda rng: rng.normal(),
    "a number of any size": lambda rng: rng.lognormal(0, 4),
    "an accuracy": lambda rng: rng.integers(10, 21) / 20,
    "a number with one decimal": lambda rng: round(rng.uniform(-5, 5), 1),
    "a digit": lambda rng: rng.integers(10),
    "a signed integer": lambda rng: rng.integers(-5, 6),
    "a count": lambda rng: rng.integers(200),
    "yes or no": lambda rng: rng.random() < 0.5,
    "a label": lambda rng: rng.choice(["rugby", "ballet", "golf"]),
    "a pair": lambda rng: tuple(rng.normal(size=2)),
    "3 small integers": lambda rng: rng.integers(4, size=3),
    "6 binary labels": lambda rng: rng.integers(2, size=6),
    "20 binary labels": lambda rng: rng.integers(2, size=20),
    "10 text labels": lambda rng: rng.choice(["a", "b", "c"], size=10),
    "a list of varying length": lambda rng: rng.integers(3, size=rng.integers(2, 5)),
    "a vector": lambda rng: rng.normal(size=10),
    "a 2×2 count matrix": lambda rng: rng.integers(4, size=(2, 2)),
}


def false_rate(draw: Draw, cases: int, trials: int, rng: np.random.Generator) -> float:
    """The share of failed checks that are diagnosed, when both sides are drawn independently."""
    failed = diagnosed = 0
    while failed < trials:
        got, expected = ([observe(draw(rng), Limits()) for _ in range(cases)] for _ in range(2))
        if any(map(compare, got, expected)):
            failed += 1
            diagnosed += diagnose(got, expected, Rule()) is not None
    return diagnosed / trials


def main(trials: int = 300) -> None:
    rng = np.random.default_rng(0)
    print(f"{'cases in the check':28}" + "".join(f"{cases:>8}" for cases in CASES))
    rates = []
    for kind, draw in KINDS.items():
        row = [false_rate(draw, cases, trials, rng) for cases in CASES]
        print(f"{kind:28}" + "".join(f"{rate:8.2%}" for rate in row))
        rates += row
    print(f"\n{np.mean(rates):.3%} of {len(rates) * trials:,} checks; at worst {max(rates):.2%}")


if __name__ == "__main__":
    main()
