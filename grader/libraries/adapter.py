"""What the grader may ask of a library. An adapter overrides only what applies to its own."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

Options = dict[str, Any]
Step = tuple[str, Options]  # the kind and the settings of a layer, or of a pipeline's step
Reserve = Callable[[Sequence[int]], None]  # raises if an array of this shape would be too large


@dataclass(frozen=True)
class Structure:
    """A model, estimator, loss or optimizer as plain data, which `values.models` compares."""

    noun: str  # such as "Keras model"
    layers: list[Step]
    settings: Options


@dataclass(frozen=True)
class Samples:
    """A formula, and its values at points that depend only on the names of its symbols."""

    text: str
    points: dict[str, list[float]]  # by symbol
    values: list[complex]  # NaN where it has none
    allowed: list[bool]  # whether each point meets what is assumed of the symbols


@dataclass(frozen=True)
class Stream:
    """A source of random numbers. Its state is made of what JSON can hold, and NumPy arrays."""

    seed: Callable[[int], object]
    state: Callable[[], Any]
    restore: Callable[[Any], object]
    sets_weights: bool = True  # whether a network's first weights may come from it


class Library:
    """No method imports the library, and those from `prepare` on are called only once it is."""

    shares_whole_cache = False  # whether a run gets one link to it, and not one for each file
    home = ""  # a folder that it must find in the home folder
    inherited: tuple[str, ...] = ()  # the author's environment variables that runs get too
    # Words of its error for a file that is not in its cache. These are the common HTTP clients'.
    fails_to_fetch = "URLError|urlopen error|ConnectionError|ConnectError|MaxRetryError"
    has_random_weights = False  # whether its models start from random numbers
    has_shortcuts = False
    can_preload = True  # whether it may be imported before kernels fork
    copyable = True  # whether `copy.deepcopy` of its objects is safe and quick
    wanted_gpu = False  # whether code has asked it for one, and got the CPU

    def __init__(self, name: str, *caches: str) -> None:
        """`name` is its top-level module's. `caches` hold its downloads, below the home folder."""
        self.name, self.caches = name, caches

    def environment(self, small_models: bool) -> dict[str, str]:
        """Variables that a grading kernel needs before the import."""
        return {}

    def preload(self, imported: set[str], text: str) -> set[str]:
        """Which of its modules to import before kernels fork, given a notebook's text."""
        return imported if self.can_preload else set()

    def has_small_models(self, modules: set[str], text: str) -> bool:
        """Whether its graph optimisers would cost this notebook more than they save."""
        return False

    def undeclared_needs(self) -> set[str]:
        """Modules that it imports, though installing it does not bring them."""
        return set()

    def network_variables(self, online: bool) -> dict[str, str]:
        """For a run that may download, or for one in the sandbox."""
        return {}

    def keeps(self, folder: PurePath, siblings: list[str]) -> bool:
        """Whether runs need this folder of its cache, given the files beside it.

        Keras, for one, unpacks an archive on every load, which it cannot do over read-only files.
        """
        stem = folder.name.removesuffix("_extracted")
        return not any(name.startswith((f"{stem}.", f"{stem}_archive")) for name in siblings)

    def ran_out_of_memory(self, error: BaseException) -> bool:
        """Whether this is its own form of `MemoryError`."""
        return False

    def prepare(self, small_models: bool) -> None:
        """Runs once in grading, after the import. It must start no thread."""

    def take_shortcuts(self) -> None:
        """Makes it compute the same, sooner. Runs after `prepare`, if the reference agrees."""

    def plain(self, obj: Any, reserve: Reserve) -> Any:
        """One of its objects in NumPy, pandas or Python, or as `Samples`; any other as it is."""
        return obj

    def structure(self, obj: Any) -> Structure | None:
        """Of a model, as plain data."""
        return None

    def global_stream(self) -> Stream | None:
        return None

    def stream_of(self, obj: Any) -> Stream | None:
        """If `obj` is one of its random generators."""
        return None

    def state_of(self, obj: Any) -> object | None:
        """For an object that is not `copyable`: data that changes whenever it does."""
        return None

    def save(self, obj: Any) -> Callable[[], Any]:
        """A function that makes such an object again, as it is now."""
        raise NotImplementedError

    @property
    def module(self) -> Any:
        return sys.modules[self.name]


def is_a(obj: object, module: str, *names: str) -> bool:
    """Whether `obj` is one of the named classes. It cannot be if nobody has imported them."""
    loaded = sys.modules.get(module)
    classes = [getattr(loaded, name, None) for name in names]
    return any(isinstance(cls, type) and isinstance(obj, cls) for cls in classes)


def proportions(weights: Sequence[float]) -> list[float] | str:
    """Of weights whose scale has no effect: `[0.2, 0.4]` gives `[1, 2]`."""
    unit = min((abs(weight) for weight in weights if weight), default=1)
    shares = [weight / unit for weight in weights]
    return "all equal" if set(shares) <= {1} else shares
