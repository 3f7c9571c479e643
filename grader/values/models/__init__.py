"""How two models, estimators, losses or optimizers differ, from `libraries.Structure`."""

from grader.values.inert import Model, Value
from grader.values.models import keras, sklearn, torch
from grader.values.models.settings import Finding
from grader.values.wording import wrong_type


def difference(got: Value, expected: Model) -> Finding | None:
    if expected.noun.startswith("PyTorch"):
        return torch.difference(got, expected)
    if not isinstance(got, Model) or got.noun != expected.noun:
        return Finding(wrong_type(got, expected))
    return (keras.difference if got.noun == "Keras model" else sklearn.difference)(got, expected)
