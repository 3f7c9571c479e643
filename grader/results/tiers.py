"""A metric's thresholds, and what a number earns by them."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Tiers:
    steps: tuple[tuple[float, float], ...]  # each threshold and its fraction, the easiest first

    @classmethod
    def of(cls, written: Mapping[float, float]) -> "Tiers":
        """From the author's thresholds and fractions, in any order. Raises ValueError."""
        steps = sorted(((_rounded(t), f) for t, f in written.items()), key=lambda step: step[1])
        thresholds, fractions = [t for t, _ in steps], [f for _, f in steps]
        if not steps or fractions[0] < 0 or fractions[-1] != 1:
            raise ValueError(
                "`tiers` gives each threshold a fraction from 0 to 1, and the best one must earn "
                "1, as in `tiers={0.7: 0.5, 0.85: 1}`"
            )
        rising = sorted(set(thresholds))
        if len(set(fractions)) < len(steps) or thresholds not in (rising, rising[::-1]):
            raise ValueError(
                "each of the `tiers` must earn more than the last, at thresholds that all rise or, "
                "where lower is better, all fall"
            )
        return cls(tuple(steps))

    @property
    def lower_is_better(self) -> bool:
        return self.steps[-1][0] < self.steps[0][0]

    def merit(self, metric: float) -> float:
        """Greater for the better of two metrics."""
        return -metric if self.lower_is_better else metric

    def earned(self, metric: float) -> float:
        reached = (f for t, f in self.steps if self.merit(metric) >= self.merit(t))
        return max(reached, default=0.0)

    def next_after(self, fraction: float) -> tuple[float, float]:
        return next(step for step in self.steps if step[1] > fraction)

    def reaching(self, threshold: float) -> str:
        return f"{metric_text(threshold)} or {'less' if self.lower_is_better else 'more'}"


def as_metric(value: object) -> float | None:
    """None unless it is one finite number. A `False` must not pass for a loss of 0."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return None
    try:
        return _rounded(float(value)) if math.isfinite(value) else None
    except OverflowError:
        return None


def metric_text(metric: float) -> str:
    return f"{metric:z.15g}"


def _rounded(number: float) -> float:
    """What is shown is what is compared, and float32's 0.699999988 reaches 0.7."""
    return float(f"{number:.6g}" if abs(number) < 1e5 else round(number))
