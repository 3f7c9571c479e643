import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from grader.values import compare, may_be_right, preview, to_python
from grader.values.inert import Model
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
    [
        *("mean_squared_error", "MSE", keras.losses.MeanSquaredError(name="x")),
        *(keras.losses.MeanSquaredError, tf.keras.losses.MSE),
    ],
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


def joined(join):
    start = keras.Input((2,))
    return keras.Model(start, join(start, layers.Dense(2)(start)))


def test_other_spellings_of_a_layer():
    for one, other in [
        (activated("relu"), activated(layers.ReLU())),
        (activated("softmax"), activated(tf.nn.softmax)),
        (activated("softmax"), model(layers.Dense(1), layers.Softmax(axis=1))),
        (before(layers.Normalization()), before(layers.Normalization(axis=1))),
        (activated("leaky_relu"), model(layers.Dense(1), layers.LeakyReLU(0.2))),
        (joined(lambda *x: layers.Add()(x)), joined(lambda a, b: a + b)),
        (joined(lambda *x: layers.Concatenate()(x)), joined(lambda *x: layers.Concatenate(1)(x))),
        (
            joined(lambda a, b: a + layers.Dense(2, layers.LeakyReLU())(b)),
            joined(lambda a, b: a + layers.LeakyReLU()(layers.Dense(2)(b))),
        ),
    ]:
        assert reason(one, other) is None
        assert reason(other, one) is None


def test_settings_that_keras_lists_only_when_they_are_set():
    def dropping(**options):
        return between(lambda x: layers.Dropout(0.5)(x, **options))

    (trained := dropping()).fit(np.ones((2, 1)), np.ones(2), verbose=0)
    assert reason(trained, dropping()) is None
    assert "`training=True`" in reason(dropping(training=True), trained)
    assert "regularizer" in reason(model(layers.Dense(1, activity_regularizer="l1")), model())
    assert "no `clipnorm`" in reason(model(), model(optimizer=keras.optimizers.SGD(clipnorm=1)))
    focal = keras.losses.BinaryFocalCrossentropy
    assert "gamma=3" in reason(model(loss=focal(gamma=3)), model(loss=focal()))


def test_a_setting_that_only_the_answer_changes_goes_to_a_marker():
    decaying = model(optimizer=keras.optimizers.SGD(weight_decay=0.1))
    assert "`weight_decay=0.1`, which the expected one leaves" in reason(decaying, model())
    assert may_be_right(sent(decaying), sent(model()))
    assert reason(decaying, model(loss=None)) is None
    assert reason(model(optimizer=keras.optimizers.SGD(weight_decay=0.0)), model()) is None


def test_other_spellings_of_the_settings_of_a_loss():
    focal = keras.losses.BinaryFocalCrossentropy
    assert reason(model(loss=focal(gamma=3)), model(loss=focal(gamma=3.0))) is None
    assert reason(model(loss=focal(axis=1)), model(loss=focal())) is None
    (unbuilt := keras.Sequential([layers.Dense(1)])).compile("sgd", focal(axis=1))
    assert reason(model(loss=focal(axis=1)), unbuilt) is None
    assert reason(two_heads(loss=["mse", "mse"]), two_heads(loss="mse")) is None


def test_layers_are_counted_as_they_were_written():
    def leaky(units):
        return model(layers.Dense(1, "leaky_relu"), layers.Dense(units))

    assert "layer 1 (`Dense`) has `activation='leaky_relu'`" in reason(
        activated("leaky_relu"), activated("relu")
    )
    assert "layer 2 (`Dense`) has `units=2`" in reason(leaky(2), leaky(1))


def two_heads(shared=False, loss=None, **options):
    start, first = keras.Input((1,)), layers.Dense(1, name="a")
    second = first if shared else layers.Dense(1, name="b")
    built = keras.Model(start, [first(start), second(start)])
    built.compile("sgd", loss, **options)
    return built


def test_shared_weights_and_the_loss_of_each_output():
    assert reason(two_heads(shared=True), two_heads(shared=True)) is None
    assert "should have those of `layer 1`" in reason(two_heads(), two_heads(shared=True))
    assert "the weights of `layer 1`" in reason(two_heads(shared=True), two_heads())
    assert "input_layers" in reason(two_heads(), model(layers.Dense(1), layers.Dense(1)))
    expected = two_heads(loss=["mse", "mae"], loss_weights=[1, 0.5])
    by_name = two_heads(loss={"b": "mae", "a": "mse"}, loss_weights={"b": 0.5, "a": 1})
    assert reason(by_name, expected) is None
    assert "`loss=" in reason(two_heads(loss={"b": "mse", "a": "mae"}), expected)
    assert "no `loss_weights`" in reason(two_heads(loss=["mse", "mae"]), expected)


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
        (model(layers.Flatten()), "layer 1 is `Flatten`"),
        (model(shape=(2,)), "input_shape=(2,)"),
        (model(loss="mae"), "mean_absolute_error"),
        (model(loss=keras.losses.MeanSquaredError("sum")), "reduction=sum"),
        (model(loss=None), "`compile`"),
        (model(optimizer="adam"), "Adam"),
        (model(optimizer=keras.optimizers.SGD(0.5)), "learning_rate=0.5"),
        (1, "a Keras model was expected"),
    ]:
        assert words in reason(got, model())


def squared(y, guess):
    return tf.reduce_mean(tf.square(y - guess))


def renamed(truth, output):
    return tf.reduce_mean(tf.square(truth - output))


def impostor(name):
    def loss(y, guess):
        return tf.abs(y - guess)

    loss.__name__ = name
    return loss


def scaled_loss(factor):
    class Scaled(keras.losses.Loss):
        def __init__(self):
            super().__init__()
            self.factor = factor

        def call(self, y, guess):
            return self.factor * (y - guess) ** 2

    return Scaled()


def own_layer(factor):
    class Scale(layers.Layer):
        def call(self, x):
            return x * factor

    return Scale()


def before(step, units=1):
    step = step if isinstance(step, layers.Layer) else layers.Lambda(step)
    return model(step, layers.Dense(units))


def between(function):
    start = keras.Input((1,))
    built = keras.Model(start, layers.Dense(1)(function(start)))
    built.compile("sgd", "mse")
    return built


def activated(function):
    return model(layers.Dense(1, function))


def each_step(function):
    return model(layers.TimeDistributed(layers.Lambda(function)), shape=(2, 1))


def test_the_same_code_or_formula_matches_under_any_name():
    for got, expected in [
        (model(loss=renamed), model(loss=squared)),
        (model(loss=scaled_loss(2)), model(loss=scaled_loss(2))),
        (before(lambda x: x * (1 / 255)), before(lambda x: x / 255.0)),
        (before(lambda a: tf.abs(a)), before(lambda x: tf.abs(x))),
        tuple(before(lambda x: x + tf.random.normal(tf.shape(x))) for _ in range(2)),
        (before(own_layer(2)), before(own_layer(2))),
        (between(lambda x: x / 255), between(lambda x: x / 255.0)),
        (each_step(lambda x: x + x), each_step(lambda x: 2 * x)),
        (model(layers.Dense(1), layers.Activation(lambda x: x * x)), activated(lambda x: x**2)),
    ]:
        assert reason(got, expected) is None


def test_code_that_gives_other_values_fails():
    for got, expected, words in [
        (model(loss=impostor("squared")), model(loss=squared), "a loss that gives `0.55"),
        (model(loss=impostor("mean_squared_error")), model(), "for a trial batch"),
        (model(loss=tf.function(impostor("f"))), model(loss=tf.function(squared)), "that gives"),
        (model(loss=scaled_loss(3)), model(loss=scaled_loss(2)), "a loss that gives"),
        (model(loss=None), model(loss=squared), "`compile`"),
        (before(lambda x: x / 256), before(lambda x: x / 255), "(`Lambda`) has code that gives"),
        (before(lambda x: tf.square(x)), before(lambda x: tf.abs(x)), "code that gives"),
        (before(lambda x: abs(x), 2), before(lambda x: tf.abs(x)), "`units=2`"),
        (activated(lambda x: x**3), activated(lambda x: x**2), "code that gives"),
        (model(), before(lambda x: x / 255), "1 layer, but should have 2"),
    ]:
        assert words in reason(got, expected)
        assert not may_be_right(sent(got), sent(expected))


def test_a_marker_decides_on_other_code():
    for one, other in [
        (model(loss=squared), model()),
        (model(loss=lambda y, guess: (guess - y) ** 2), model(loss=squared)),
        (before(lambda x: tf.minimum(x, 100)), before(lambda x: tf.minimum(x, 200))),
        (before(lambda x: x / 255), before(layers.Rescaling(1 / 255))),
        (before(own_layer(2)), before(own_layer(3))),
        (between(lambda x: x / 255), between(lambda x: x / 25)),
        (between(lambda x: x / 255), before(layers.Rescaling(1 / 255))),
        (activated(lambda x: tf.maximum(x, 0)), activated("relu")),
        (
            model(layers.Lambda(lambda x: x / 2), layers.Dense(1, "leaky_relu")),
            model(layers.Rescaling(0.5), layers.Dense(1), layers.LeakyReLU(0.2)),
        ),
    ]:
        for got, expected in ((one, other), (other, one)):
            assert "a person will mark it" in reason(got, expected)
            assert may_be_right(sent(got), sent(expected))


def as_first_released(*stack, **settings):
    """What a stub from 0.1.0 stores, but for the settings that are at their default."""
    return Model(tuple((kind, sent(of)) for kind, of in stack), sent(settings))


def test_an_expected_value_from_the_first_release_still_accepts_its_reference():
    leaky = {"kind": "LeakyReLU", "trainable": True, "negative_slope": 0.3}
    dense = "Dense", {"units": 1}
    for built, old in [
        (activated("leaky_relu"), as_first_released(("Dense", {"activation": "leaky_relu"}))),
        (activated(layers.LeakyReLU()), as_first_released(("Dense", {"activation": leaky}))),
        (model(layers.Dense(1), layers.LeakyReLU()), as_first_released(dense, ("LeakyReLU", {}))),
        (before(lambda x: x / 2), as_first_released(("Lambda", {}), dense)),
        (model(loss=squared), as_first_released(dense, loss="squared")),
        (
            model(loss=keras.losses.BinaryFocalCrossentropy(gamma=3, from_logits=True)),
            as_first_released(dense, loss="binary_focal_crossentropy(from_logits=True)"),
        ),
        (
            two_heads(loss={"b": "huber", "a": "log_cosh"}),
            as_first_released(dense, dense, loss=["huber", "log_cosh"]),
        ),
        (
            model(optimizer=keras.optimizers.SGD(clipnorm=1)),
            as_first_released(dense, optimizer="SGD"),
        ),
    ]:
        assert compare(sent(built), old) is None
    assert "`loss=" in compare(sent(model()), as_first_released(dense, loss="squared"))
    assert "uniform" not in preview(sent(model()))


def subclassed(body):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.last, self.drop = layers.Dense(1), layers.Dropout(0.5)
            self.first = [layers.Dense(4, "relu")]

        call = body

    return Net()


def test_a_subclass_is_known_by_its_call():
    def right(self, x, training=False):
        for layer in self.first:
            x = layer(x)
        return self.last(self.drop(x, training=training))

    expected = model(layers.Dense(4, "relu"), layers.Dropout(0.5), layers.Dense(1), loss=None)
    assert reason(subclassed(right), expected) is None
    assert reason(expected, subclassed(right)) is None
    forgetful = subclassed(lambda self, x: self.last(self.first[0](x)))
    assert "with 2 layers, but should have 3" in reason(forgetful, subclassed(right))
    assert not may_be_right(sent(forgetful), sent(expected))
    for other in (
        lambda self, x: self.last(self.drop(tf.nn.relu(self.first[0](x)))),
        lambda self, x: self.last(self.drop(self.first[0](x), training=False)),
        lambda self, x: [self.drop(self.first[0](x)), self.last(x)][1],
    ):
        assert "a person will mark it" in reason(subclassed(other), expected)
        assert reason(subclassed(other), subclassed(other)) is None


def test_a_call_is_followed_both_in_training_and_out_of_it():
    def dropping_in_training(self, x, training=False):
        x = self.first[0](x)
        return self.last(self.drop(x, training=training) if training else x)

    def stopping_early(self, x, training=False):
        x = self.drop(self.first[0](x))
        return self.last(x) if training else x

    expected = model(layers.Dense(4, "relu"), layers.Dropout(0.5), layers.Dense(1), loss=None)
    assert reason(subclassed(dropping_in_training), expected) is None
    drawn = subclassed(dropping_in_training)
    drawn.call(keras.Input((1,)), training=True)
    assert reason(drawn, expected) is None
    for other in (
        stopping_early,
        lambda self, x: self.last(self.drop(self.first[0](x), training=True)),
        lambda self, x, training=False: self.last(self.drop(self.first[0](x), training=True)),
    ):
        assert "a person will mark it" in reason(subclassed(other), expected)


def test_a_layer_used_twice_is_two_layers_only_without_weights():
    twice = subclassed(lambda self, x: self.first[0](self.first[0](x)))
    expected = model(layers.Dense(4, "relu"), layers.Dense(4, "relu"), shape=(4,), loss=None)
    assert "a person will mark it" in reason(twice, expected)
    twice = subclassed(lambda self, x: self.drop(self.last(self.drop(x))))
    expected = model(layers.Dropout(0.5), layers.Dense(1), layers.Dropout(0.5), loss=None)
    assert reason(twice, expected) is None


def test_the_same_class_with_other_settings_does_not_pass():
    def scaled(by):
        net = subclassed(lambda self, x: self.last(x) * self.scale)
        net.scale = by
        return net

    assert reason(scaled(2), scaled(2.0)) is None
    assert reason(scaled(keras.optimizers.SGD()), scaled(keras.optimizers.SGD())) is None
    for one, other in [
        (3, 2),
        ([1, 3], [1, 2]),
        ({"a": np.float32(3)}, {"a": np.float32(2)}),
        (tf.constant(3.0), tf.constant(2.0)),
        (tf.nn.relu, tf.nn.tanh),
        (keras.losses.Huber(3.0), keras.losses.Huber(2.0)),
    ]:
        assert "a person will mark it" in reason(scaled(one), scaled(other))


def test_a_subclass_that_replaces_a_method_is_more_than_its_layers():
    def chained(method="helper"):
        net = subclassed(lambda self, x: self.last(x))
        setattr(type(net), method, lambda self, *data: {})
        return net

    assert reason(chained("summary"), chained()) is None
    for method in ("train_step", "predict", "__call__"):
        assert "whose own methods" in reason(chained(method), chained())
    penalised = subclassed(lambda self, x: self.add_loss(tf.constant(1.0)) or self.last(x))
    assert "a person will mark it" in reason(penalised, chained())
