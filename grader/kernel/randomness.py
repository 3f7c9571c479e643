"""Seeds, saves and restores the random streams that a notebook can draw from."""

import hashlib
import json
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader import libraries
from grader.libraries import Library, Stream

Streams = Mapping[str, Stream]  # a generator by its name, and a library's own as `<numpy>`
_MOST_TEXTS = 32
_texts: dict[bytes, str] = {}


@dataclass(frozen=True)
class Seeds:
    """Each is varied only to learn how the reference depends on chance."""

    cells: int = 0
    checks: int = 0  # apart from their `rng`
    models: int = 0  # on top of both, for the streams that set a network's first weights


USUAL_SEEDS = Seeds()


def seed_for(*identity: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4]) >> 1


def global_streams(among: list[Library] | None = None) -> dict[str, Stream]:
    found = {
        f"<{library.name}>": library.global_stream() for library in among or libraries.loaded()
    }
    return {name: stream for name, stream in found.items() if stream}


def generators(names: Mapping[str, Any]) -> dict[str, Stream]:
    loaded = {library.name: library for library in libraries.loaded()}
    found = {}
    for name, value in list(names.items()):
        library = loaded.get(str(type(value).__module__).partition(".")[0])
        if library and (stream := library.stream_of(value)):
            found[name] = stream
    return found


def all_streams(names: Mapping[str, Any]) -> dict[str, Stream]:
    return global_streams() | generators(names)


def seed_globals(streams: Streams, seed: int, seeds: Seeds) -> None:
    for stream in streams.values():
        stream.seed(seed + seeds.models * stream.sets_weights)


def states_of(streams: Streams) -> dict[str, str]:
    return {name: _as_json(stream.state()) for name, stream in streams.items()}


def _as_json(state: object) -> str:
    """Most steps draw nothing, and a pickle is a much quicker way to see that."""
    if (key := pickle.dumps(state)) not in _texts:
        if len(_texts) >= _MOST_TEXTS:
            _texts.clear()
        _texts[key] = json.dumps(state, default=np.ndarray.tolist)
    return _texts[key]


def restore(streams: Streams, states: Mapping[str, str]) -> None:
    for name in streams.keys() & states.keys():
        # A student's generator may be of another kind than the reference's of that name.
        with suppress(Exception):
            streams[name].restore(json.loads(states[name]))


def digest(state: str) -> str:
    return state and hashlib.sha256(state.encode()).hexdigest()[:16]


@contextmanager
def draws_undone(streams: Streams) -> Iterator[None]:
    states = [(stream, stream.state()) for stream in streams.values()]
    try:
        yield
    finally:
        for stream, state in states:
            stream.restore(state)
