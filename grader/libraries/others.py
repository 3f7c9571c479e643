"""The libraries whose adapters take a few lines each."""

import random
from functools import partial
from typing import Any

import numpy as np

from grader.libraries.adapter import Library, Stream


class PythonRandom(Library):
    def global_stream(self) -> Stream:
        return self._stream(random)

    def stream_of(self, obj: Any) -> Stream | None:
        return self._stream(obj) if type(obj) is random.Random else None

    def _stream(self, source: Any) -> Stream:
        def restore(state: Any) -> None:
            source.setstate((state[0], tuple(state[1]), state[2]))

        return Stream(source.seed, source.getstate, restore)


class NumPy(Library):
    def environment(self, small_models: bool) -> dict[str, str]:
        # Kernels already fill the cores, and sums then come out the same on any machine.
        pools = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMEXPR_NUM", "VECLIB_MAXIMUM")
        return {f"{pool}_THREADS": "1" for pool in pools}

    def global_stream(self) -> Stream:
        return self._legacy_stream(np.random)

    def stream_of(self, obj: Any) -> Stream | None:
        if type(obj) is np.random.RandomState:
            return self._legacy_stream(obj)
        if type(obj) is not np.random.Generator:
            return None
        bits = obj.bit_generator
        restore = partial(setattr, bits, "state")
        return Stream(lambda seed: restore(type(bits)(seed).state), lambda: bits.state, restore)

    def _legacy_stream(self, source: Any) -> Stream:
        state = partial(source.get_state, legacy=False)
        return Stream(source.seed, state, source.set_state, sets_weights=False)


class Jax(Library):
    can_preload = False  # it does not survive a fork
