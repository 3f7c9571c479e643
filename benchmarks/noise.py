"""How often `noisy=True` rejects a correct answer, and how wide its margin is.

Run with `python -m benchmarks.noise`.
"""

import numpy as np
from scipy import stats

from grader.limits import Limits
from grader.values import calibrate, observe, to_python

SEEDS = 20
SPREADS = {
    "normal": stats.norm(),
    "chi-square, 1 d.f.": stats.chi2(1),
    "exponential": stats.expon(),
    "log-normal, σ = 0.5": stats.lognorm(0.5),
    "log-normal, σ = 1": stats.lognorm(1),
    "Student's t, 5 d.f.": stats.t(5),
}


def measure(spread, cells: int, trials: int) -> tuple[float, float]:
    """The chance of rejecting a fresh draw, and the median reach above the mean in deviations."""
    draws = spread.rvs((trials, SEEDS, cells), random_state=np.random.default_rng(0))
    limits = []
    for samples in draws:
        centre, margin = map(to_python, calibrate([observe(run, Limits()) for run in samples]))
        limits.append((centre - margin[0][0], centre + margin[0][1]))
    low, high = np.swapaxes(limits, 0, 1)
    rejected = 1 - np.prod(spread.cdf(high) - spread.cdf(low), axis=1)
    return float(rejected.mean()), float((np.median(high) - spread.mean()) / spread.std())


def main() -> None:
    print("rejections in 1,000 (reach in standard deviations) for 1, 10 and 1,000 numbers")
    for name, spread in SPREADS.items():
        row = [measure(spread, *size) for size in ((1, 400), (10, 80), (1000, 15))]
        print(f"{name:22}" + "".join(f"{1000 * rate:9.2f} ({reach:4.1f})" for rate, reach in row))


if __name__ == "__main__":
    main()
