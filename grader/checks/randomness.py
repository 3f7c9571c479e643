"""Seeds, saves and restores the random streams that a notebook can draw from."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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


def random_state() -> Any:
    """Of Python's and NumPy's global streams."""
    return random.getstate(), np.random.get_state()


def set_random_state(state: Any) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])


@contextmanager
def globals_kept() -> Iterator[None]:
    """Undoes the draws made inside from the global streams."""
    state = random_state()
    try:
        yield
    finally:
        set_random_state(state)
