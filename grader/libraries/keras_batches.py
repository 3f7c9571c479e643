"""Hands Keras the batches that `tf.data` would, without building a pipeline for each call.

On small arrays those pipelines are most of the time in `fit` and `predict`. This uses private
classes, so it does nothing in a version of Keras that it was not compared with.
"""

import sys
from typing import Any

import numpy as np

COMPARED_WITH = "3.16."
_MOST_BATCHES = 4096  # with more, making them all at once gains little


def skip_pipelines(keras: Any) -> None:
    trainer: Any = sys.modules.get("keras.src.backend.tensorflow.trainer")
    if trainer is None or not keras.__version__.startswith(COMPARED_WITH):
        return
    tf, with_pipeline = sys.modules["tensorflow"], trainer.TFEpochIterator

    class Epochs(with_pipeline):  # type: ignore[misc, valid-type]
        def __init__(self, distribute_strategy: Any, **options: Any) -> None:
            strategies = tf.distribute
            is_local = distribute_strategy is strategies.get_strategy()
            if is_local and not strategies.has_strategy() and _are_arrays(options, keras, tf):
                trainer.EpochIterator.__init__(self, **options)
                self._distributed_dataset = _batches(self, keras, tf)
                if self._distributed_dataset:
                    return
            super().__init__(distribute_strategy, **options)

    trainer.TFEpochIterator = Epochs


def _are_arrays(options: dict[str, Any], keras: Any, tf: Any) -> bool:
    """Asked before Keras sees them, since looking at a generator takes its first batches."""
    adapters = sys.modules["keras.src.trainers.data_adapters.array_data_adapter"]
    given = tuple(map(options.get, ("x", "y", "sample_weight")))
    return bool(tf.executing_eagerly() and adapters.can_convert_arrays(given))


def _batches(epochs: Any, keras: Any, tf: Any) -> list[Any]:
    """Of every epoch: this version shuffles alike in each. Empty, where the pipeline is needed."""
    adapter = epochs.data_adapter
    is_plain = epochs.steps_per_execution == 1 and not epochs.steps_per_epoch
    is_plain &= adapter._num_data_shards == 1 and adapter._shuffle != "batch"
    is_plain &= isinstance(adapter.batch_size, int | np.integer) and adapter.batch_size > 0
    if not is_plain or adapter.num_batches > _MOST_BATCHES:
        return []
    slicing = sys.modules["keras.src.trainers.data_adapters.array_slicing"]
    inputs = keras.tree.lists_to_tuples(slicing.convert_to_sliceable(adapter._inputs, "tensorflow"))
    leaves = keras.tree.flatten(inputs)
    if not all(isinstance(leaf, np.ndarray | tf.Tensor) for leaf in leaves):
        return []
    arrays = [np.asarray(leaf) for leaf in leaves]
    if any(array.dtype.kind not in "biuf" for array in arrays):
        return []
    order = np.arange(adapter._num_samples)
    if adapter._shuffle:
        order = adapter._tf_shuffle(tf.constant(order, tf.int64)).numpy()
    rows = np.split(order, range(adapter.batch_size, len(order), adapter.batch_size))
    tensors = ([tf.constant(array[each]) for array in arrays] for each in rows if len(each))
    return [keras.tree.pack_sequence_as(inputs, batch) for batch in tensors]
