"""Seeds, saves and restores the random streams that a notebook can draw from."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def seed_for(*identity: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4]) >> 1


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def seed_frameworks(seed: int) -> None:
    """Seeds the deep-learning libraries that are loaded, and nothing else."""
    if keras := sys.modules.get("keras"):
        with globals_kept():
            keras.utils.set_random_seed(seed)
    elif tensorflow := sys.modules.get("tensorflow"):
        tensorflow.random.set_seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def globals_kept() -> Iterator[None]:
    """Undoes the draws made inside from Python's and NumPy's global streams."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
