"""Puts the random streams where they stood in the reference, whatever was drawn since."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from grader.checks.randomness import (
    GLOBAL_STREAMS,
    Seeds,
    is_stream,
    seed_for,
    seed_frameworks,
    seed_globals,
    seed_stream,
    set_state,
    state_of,
)
from grader.runner.program import Draws


def prepare(draws: Draws, seeds: Seeds, given: Mapping[str, Any]) -> None:
    if draws.framework_identity is not None:
        seed_frameworks(seed_for(seeds.cells, draws.framework_identity), seeds)
    if draws.identity is not None:
        seed_globals(seed_for(seeds.cells, draws.identity), seeds)
    for name, stream in given.items() if draws.generators else ():
        seed_stream(stream, seed_for(seeds.cells, draws.identity, name))
    restore(draws.states, given)


def restore(saved: Mapping[str, str], given: Mapping[str, Any]) -> None:
    streams = _streams(given)
    for name in saved.keys() & streams.keys():
        set_state(streams[name], json.loads(saved[name]))


def states(given: Mapping[str, Any]) -> dict[str, str]:
    """Of the global streams, and of the generators that given cells made."""
    found = {name: state_of(stream) for name, stream in _streams(given).items()}
    return {name: json.dumps(state, default=np.ndarray.tolist) for name, state in found.items()}


def _streams(given: Mapping[str, Any]) -> dict[str, Any]:
    return GLOBAL_STREAMS | {name: value for name, value in given.items() if is_stream(value)}
