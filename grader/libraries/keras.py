"""Keras. Its initialisers take their seeds from Python's own stream."""

import os
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from grader.libraries.adapter import Library, Reserve, Stream, Structure, is_a
from grader.libraries.keras_models import describe_model
from grader.libraries.tensorflow import preload_with_keras

_GENERATOR = "global_seed_generator"  # behind `keras.random`; made on first use


class Keras(Library):
    home = ".keras"  # without it, Keras downloads to /tmp
    inherited = ("KERAS_BACKEND",)
    fails_to_fetch = "URL fetch failure"
    has_random_weights = True
    has_shortcuts = True
    copyable = False

    def environment(self, small_models: bool) -> dict[str, str]:
        return {"KERAS_HOME": ".keras"}  # read once on import, so relative to each run's folder

    def preload(self, imported: set[str], text: str) -> set[str]:
        return preload_with_keras(imported, text)

    def undeclared_needs(self) -> set[str]:
        return {os.environ.get("KERAS_BACKEND", "tensorflow")}

    def take_shortcuts(self) -> None:
        from grader.libraries.keras_batches import skip_pipelines

        skip_pipelines(self.module)

    def plain(self, obj: Any, reserve: Reserve) -> Any:
        if is_a(obj, "keras.callbacks", "History"):
            return dict(obj.history)
        return obj.numpy() if is_a(obj, "keras", "Variable") else obj

    def structure(self, obj: Any) -> Structure | None:
        return describe_model(obj) if is_a(obj, "keras", "Model") else None

    def global_stream(self) -> Stream | None:
        # The generator has no public name, and Keras 2 has none at all.
        if not (settings := sys.modules.get("keras.src.backend.common.global_state")):
            return None

        def state() -> Any:
            generator = settings.get_global_attribute(_GENERATOR)
            return generator and generator.state.numpy().tolist()

        def restore(saved: Any) -> None:
            generator = saved and self.module.random.SeedGenerator(0)
            if generator:
                generator.state.assign(saved)
            settings.set_global_attribute(_GENERATOR, generator)

        return Stream(lambda seed: restore(None), state, restore)

    def stream_of(self, obj: Any) -> Stream | None:
        if type(obj).__name__ != "SeedGenerator" or not is_a(obj, "keras.random", "SeedGenerator"):
            return None
        return Stream(lambda seed: obj.state.assign([seed, 0]), obj.state.numpy, obj.state.assign)

    def state_of(self, obj: Any) -> object | None:
        if not is_a(obj, "keras", "Model"):
            return None
        return obj.get_weights(), obj.compiled and (id(obj.optimizer), id(obj.loss))

    def save(self, obj: Any) -> Callable[[], Any]:
        saving = self.module.saving
        weights, config = obj.get_weights(), saving.serialize_keras_object(obj)
        own: dict[str, Any] = {type(part).__name__: type(part) for part in (obj, *obj.layers)}
        if obj.compiled and isinstance(obj.loss, FunctionType):
            own[obj.loss.__name__] = obj.loss

        def rebuild() -> Any:
            model = saving.deserialize_keras_object(config, own, safe_mode=False)
            model.set_weights(weights)
            return model

        return rebuild
