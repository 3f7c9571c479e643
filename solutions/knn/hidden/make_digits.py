"""Draws the assignment's 16×16 digits from a seed: `python make_digits.py`.

Each is a pen stroke, wobbled, slanted and shifted. Change SEED for a new held-out set.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np

SEED = 16
# The pen's path for each digit. A pair "xy" is a point on a 7 by 9 grid, y pointing down.
PATHS = [
    "30 11 04 17 38 57 64 51 30",
    "12 30 38",
    "02 10 50 62 54 08 68",
    "01 30 61 53 24 55 67 38 07",
    "58 50 05 65",
    "60 10 03 43 65 57 38 07",
    "50 21 05 17 38 67 55 34 05",
    "00 60 28",
    "34 02 10 50 62 34 06 18 58 66 34",
    "62 40 10 02 24 62 56 38",
]


def draw(digit, rng):
    corners = np.array([[int(x) - 3, int(y) - 4] for x, y in PATHS[digit].split()], float)
    corners += rng.normal(scale=0.35, size=corners.shape)
    distortion = np.diag([1.15, 1.35]) + rng.normal(scale=0.11, size=(2, 2))
    corners = corners @ distortion + 7.5 + rng.normal(scale=0.5, size=2)
    pen = np.concatenate([np.linspace(a, b, 24) for a, b in pairwise(corners)])
    pixels = np.stack(np.meshgrid(range(16), range(16)), axis=-1)
    gap = np.linalg.norm(pixels[:, :, None] - pen, axis=-1).min(axis=-1)
    ink = np.clip(rng.uniform(1.2, 1.7) - gap, 0, 1)
    return (np.round(ink * 5) * 51).astype("uint8")


def sample(counts, rng):
    digits = rng.permutation(np.repeat(np.arange(10), counts))
    return np.array([draw(digit, rng) for digit in digits]), digits


if __name__ == "__main__":
    hidden, rng = Path(__file__).parent, np.random.default_rng(SEED)
    # One digit is the commonest, so that a vote of the whole training set has no tie.
    train_images, train_digits = sample([20, 19, 20, 19, 20, 19, 20, 24, 19, 20], rng)
    practice_images, practice_digits = sample(3, rng)
    np.savez_compressed(
        hidden.parent / "digits.npz",
        train_images=train_images,
        train_digits=train_digits,
        practice_images=practice_images,
        practice_digits=practice_digits,
    )
    images, digits = sample(6, rng)
    np.save(hidden / "inputs/images.npy", images)
    np.save(hidden / "digits.npy", digits)
