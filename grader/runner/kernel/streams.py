"""Puts the random streams where they stood in the reference, whatever was drawn since."""

import json
import random
from collections.abc import Mapping
from typing import Any

import numpy as np

from grader.checks.randomness import seed_for, seed_frameworks, seed_globals
from grader.runner.program import Draws

_GLOBALS = {"<python>": random, "<numpy>": np.random}


def prepare(draws: Draws, seed: int, given: Mapping[str, Any]) -> None:
    if draws.framework_identity is not None:
        seed_frameworks(seed_for(seed, draws.framework_identity))
    if draws.identity is not None:
        seed_globals(seed_for(seed, draws.identity))
    for name, text in draws.states.items():
        stream, state = _GLOBALS.get(name) or given.get(name), json.loads(text)
        if isinstance(stream, np.random.Generator):
            stream.bit_generator.state = state
        elif stream is np.random or isinstance(stream, np.random.RandomState):
            stream.set_state(state)
        elif stream is random or isinstance(stream, random.Random):
            stream.setstate((state[0], tuple(state[1]), state[2]))


def states(given: Mapping[str, Any]) -> dict[str, str]:
    """Of the global streams, and of the generators that given cells made."""
    found: dict[str, Any] = {"<python>": random.getstate(), "<numpy>": np.random.get_state(False)}
    for name, stream in given.items():
        if isinstance(stream, np.random.Generator):
            found[name] = stream.bit_generator.state
        elif isinstance(stream, np.random.RandomState):
            found[name] = stream.get_state(legacy=False)
        elif type(stream) is random.Random:
            found[name] = stream.getstate()
    return {name: json.dumps(state, default=np.ndarray.tolist) for name, state in found.items()}
