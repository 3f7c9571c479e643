"""Seeds, saves and restores the random streams that a notebook can draw from."""

import hashlib
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

GLOBAL_STREAMS = {"<python>": random, "<numpy>": np.random}


@dataclass(frozen=True)
class Seeds:
    """Each is varied only to learn how the reference depends on chance."""

    cells: int = 0
    checks: int = 0  # apart from their `rng`
    models: int = 0  # on top of both, for the streams that set a network's first weights


USUAL_SEEDS = Seeds()


def seed_for(*identity: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4]) >> 1


def seed_globals(seed: int, seeds: Seeds) -> None:
    random.seed(seed + seeds.models)  # Keras draws its initialisers' seeds from this one
    np.random.seed(seed)


def seed_frameworks(seed: int, seeds: Seeds) -> None:
    """Seeds the deep-learning libraries that are loaded, and nothing else."""
    seed += seeds.models
    if keras := sys.modules.get("keras"):
        with draws_undone():
            keras.utils.set_random_seed(seed)
    elif tensorflow := sys.modules.get("tensorflow"):
        tensorflow.random.set_seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def is_stream(value: object) -> bool:
    return type(value) in (np.random.Generator, np.random.RandomState, random.Random)


def seed_stream(stream: Any, seed: int) -> None:
    if isinstance(stream, np.random.Generator):
        set_state(stream, type(stream.bit_generator)(seed).state)
    elif is_stream(stream):
        stream.seed(seed)


def state_of(stream: Any) -> Any:
    """Of a generator, or of one of the two modules that hold a global stream."""
    if isinstance(stream, np.random.Generator):
        return stream.bit_generator.state
    return stream.get_state(legacy=False) if hasattr(stream, "get_state") else stream.getstate()


def set_state(stream: Any, state: Any) -> None:
    if isinstance(stream, np.random.Generator):
        stream.bit_generator.state = state
    elif hasattr(stream, "set_state"):
        stream.set_state(state)
    else:
        stream.setstate((state[0], tuple(state[1]), state[2]))


@contextmanager
def draws_undone(generators: Iterable[object] = ()) -> Iterator[None]:
    """Undoes the draws made inside from the global streams, and from these generators."""
    streams = [*GLOBAL_STREAMS.values(), *filter(is_stream, generators)]
    states = list(map(state_of, streams))
    try:
        yield
    finally:
        for stream, state in zip(streams, states, strict=True):
            set_state(stream, state)
