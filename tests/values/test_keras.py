import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from grader.values import preview, to_python
from tests.values.helpers import reason, sent


def model(*stack, shape=(1,), loss="mse", optimizer="sgd"):
    built = keras.Sequential([keras.Input(shape), *(stack or [layers.Dense(1)])])
    if loss:
        built.compile(optimizer=optimizer, loss=loss)
    return built


def test_tensors_are_their_numbers():
    for obj in (tf.constant([1, 2], tf.bfloat16), tf.Variable([1, 2]), keras.Variable([1.0, 2])):
        assert reason(obj, [1, 2]) is None
    assert reason(tf.TensorShape([None, 2]), (None, 2)) is None
    assert reason(tf.sparse.from_dense([0, 2]), [0, 2]) is None
    assert reason(tf.ragged.constant([[1], [2, 3]]), [[1], [2, 3]]) is None


def test_history_is_its_dictionary():
    history = model().fit(np.ones((2, 1)), np.ones(2), epochs=2, verbose=0)
    assert reason(history, history.history) is None


@pytest.mark.parametrize(
    "loss",
    ["mean_squared_error", "MSE", keras.losses.MeanSquaredError(name="x"), tf.keras.losses.MSE],
)
def test_any_spelling_of_a_loss(loss):
    assert reason(model(loss=loss, optimizer=keras.optimizers.SGD()), model()) is None


def test_every_built_in_loss_class_is_its_function():
    for name in ("binary_crossentropy", "sparse_categorical_crossentropy", "huber", "log_cosh"):
        loss = getattr(keras.losses, name.title().replace("_", ""))()
        assert reason(model(loss=loss), model(loss=name)) is None


def test_functional_chain_and_activation_layers():
    start = keras.Input((6, 6, 1))
    x = layers.MaxPool2D()(layers.ReLU()(layers.Conv2D(2, (3, 3), name="mine")(start)))
    x = layers.Activation("softmax")(layers.Dense(3)(layers.Flatten()(x)))
    stack = layers.Conv2D(2, 3, activation=tf.nn.relu), layers.MaxPooling2D(2), layers.Flatten()
    wanted = model(*stack, layers.Dense(3, "softmax"), shape=(6, 6, 1), loss=None)
    assert reason(keras.Model(start, x), wanted) is None
    assert to_python(sent(wanted))["layers"][0]["filters"] == 2
    assert "Dense(3, 'softmax')" in preview(sent(wanted))


def test_wiring_counts():
    def residual(from_input):
        start = keras.Input((2,))
        first = layers.Dense(2)(start)
        second = layers.Dense(2)(first)
        return keras.Model(start, layers.Add()([start if from_input else first, second]))

    assert reason(residual(True), residual(True)) is None
    assert "input_layers" in reason(residual(True), residual(False))


def test_differences_are_named():
    def recurrent(units):
        stack = layers.Embedding(5, 2), layers.Bidirectional(layers.LSTM(units))
        return model(*stack, layers.Dropout(0.1))

    assert reason(recurrent(2), recurrent(2)) is None
    assert "layer 2" in reason(recurrent(3), recurrent(2))
    for got, words in [
        (model(layers.Dense(4)), "layer 1 (`Dense`) has `units=4`, but `1`"),
        (model(layers.Dense(1, "relu")), "activation='relu'"),
        (model(layers.Dense(1), layers.Dense(1)), "2 layers, but should have 1"),
        (model(layers.Flatten()), "layer 1 is `Flatten()`"),
        (model(shape=(2,)), "input_shape=(2,)"),
        (model(loss="mae"), "mean_absolute_error"),
        (model(loss=keras.losses.MeanSquaredError("sum")), "reduction=sum"),
        (model(loss=None), "`compile`"),
        (model(optimizer="adam"), "Adam"),
        (model(optimizer=keras.optimizers.SGD(0.5)), "learning_rate=0.5"),
        (1, "a Keras model was expected"),
    ]:
        assert words in reason(got, model())
