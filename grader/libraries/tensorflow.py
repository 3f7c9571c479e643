"""TensorFlow. It survives a fork only while it has run no operation."""

import sys
from typing import Any

from grader.libraries.adapter import Library, Reserve, Stream, is_a

# A notebook that sets one of these before its import must make that import itself.
_SWITCHES = ("KERAS_BACKEND", "TF_USE_LEGACY_KERAS", "TF_DETERMINISTIC_OPS")
_HEAVY_LAYERS = ("Conv", "LSTM", "GRU", "RNN", "Attention", "conv2d", "applications")


def preload_with_keras(imported: set[str], text: str) -> set[str]:
    return set() if any(switch in text for switch in _SWITCHES) else {*imported, "keras"}


class TensorFlow(Library):
    copyable = False

    def environment(self, small_models: bool) -> dict[str, str]:
        return {
            "TF_NUM_INTRAOP_THREADS": "1",
            "TF_NUM_INTEROP_THREADS": "1",
            "TF_CPP_MIN_LOG_LEVEL": "3",
            "TF_ENABLE_ONEDNN_OPTS": "0" if small_models else "1",
        }

    def preload(self, imported: set[str], text: str) -> set[str]:
        return preload_with_keras(imported, text)

    def has_small_models(self, modules: set[str], text: str) -> bool:
        return "keras" in modules and not any(layer in text for layer in _HEAVY_LAYERS)

    def ran_out_of_memory(self, error: BaseException) -> bool:
        return is_a(error, "tensorflow.python.framework.errors_impl", "ResourceExhaustedError")

    def prepare(self, small_models: bool) -> None:
        if small_models:
            self.module.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})

    def plain(self, obj: Any, reserve: Reserve) -> Any:
        tf = self.module
        if isinstance(obj, tf.TensorShape):
            return None if obj.rank is None else tuple(obj.as_list())
        if isinstance(obj, tf.RaggedTensor):
            return obj.to_list()
        if isinstance(obj, tf.SparseTensor | tf.IndexedSlices):
            reserve(obj.dense_shape.numpy().tolist())
            if isinstance(obj, tf.SparseTensor):
                return tf.sparse.to_dense(tf.sparse.reorder(obj))
            return tf.convert_to_tensor(obj)
        # A symbolic tensor has no value.
        has_value = is_a(obj, "tensorflow", "Tensor", "Variable") and hasattr(obj, "numpy")
        return obj.numpy() if has_value else obj

    def global_stream(self) -> Stream:
        # Each random operation takes its own seed from `_rng`, which has no public name.
        context = sys.modules["tensorflow.python.eager.context"].context()
        set_seed = self.module.random.set_seed

        def state() -> Any:
            return context._seed is not None and (int(context._seed), context._rng.getstate())

        def restore(saved: Any) -> None:
            set_seed(saved[0] if saved else None)  # which also forgets the operations' counters
            if saved:
                context._rng.setstate((saved[1][0], tuple(saved[1][1]), saved[1][2]))

        return Stream(set_seed, state, restore)

    def stream_of(self, obj: Any) -> Stream | None:
        if type(obj) is not self.module.random.Generator:
            return None
        return Stream(obj.reset_from_seed, obj.state.numpy, obj.state.assign)
