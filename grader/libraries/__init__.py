"""One adapter for each library that the grader knows. An absent library costs nothing."""

import random
import sys

from grader.libraries.adapter import Library, Samples, Stream, Structure, is_a
from grader.libraries.huggingface import HuggingFace
from grader.libraries.keras import Keras
from grader.libraries.matplotlib import Matplotlib
from grader.libraries.nltk import Nltk
from grader.libraries.others import Jax, NumPy, PythonRandom
from grader.libraries.pandas import Pandas
from grader.libraries.polars import Polars
from grader.libraries.sklearn import ScikitLearn
from grader.libraries.sympy import SymPy
from grader.libraries.tensorflow import TensorFlow
from grader.libraries.torch import Torch

__all__ = ["ALL", "Library", "Samples", "Stream", "Structure", "is_a", "loaded"]

ALL: tuple[Library, ...] = (
    PythonRandom("random"),
    NumPy("numpy"),
    Pandas("pandas"),
    *map(Library, ("scipy", "seaborn", "PIL")),
    Polars("polars"),
    ScikitLearn("sklearn", "scikit_learn_data"),
    SymPy("sympy"),
    Matplotlib("matplotlib"),
    TensorFlow("tensorflow", "tensorflow_datasets"),
    Keras("keras", ".keras/datasets", ".keras/models"),
    Torch("torch", ".cache/torch"),
    HuggingFace("huggingface_hub", ".cache/huggingface"),
    Nltk("nltk", "nltk_data"),
    Jax("jax"),
)


def loaded() -> list[Library]:
    """Not a student's own `torch.py`: apart from Python's `random`, they are all packages."""
    modules = ((library, sys.modules.get(library.name)) for library in ALL)
    return [each for each, module in modules if module is random or hasattr(module, "__path__")]
