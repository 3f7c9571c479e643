"""Follows a PyTorch forward pass on stand-ins for tensors, so that it needs no example input."""

import inspect
import operator
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial, partialmethod
from itertools import product
from typing import Any
from weakref import WeakValueDictionary

from grader.libraries import torch_layers
from grader.libraries.torch_functions import of_function
from grader.libraries.torch_layers import BATCH, Layer, Size

_MOST_PATHS = 200
_MOST_CALLS = 20_000  # on one path; a `while` that asks about the data may never end
_ATTRIBUTES = "T mT data values indices batch_sizes sorted_indices unsorted_indices"
_OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor"
# What these return shares its numbers with their input, so a change in place reaches both.
_VIEWS = """
    float to cpu cuda type type_as contiguous detach data view view_as reshape reshape_as flatten
    unflatten squeeze unsqueeze permute transpose t T mT expand expand_as getitem narrow select
    chunk split unbind
"""


@dataclass
class Path:
    """One way through the `if`s that ask about a tensor."""

    planned: list[int]  # which option to take at each of the first forks
    forks: list[int] = field(default_factory=list)  # how many options each had
    taken: dict[Hashable, Any] = field(default_factory=dict)  # by place in the code
    shapes: dict[Hashable, Any] = field(default_factory=dict)  # those that were about a shape
    calls: int = 0
    asked_size: bool = False  # so any plain number may have come from a stand-in's
    outputs: list[Layer] = field(default_factory=list)

    def choose(self, options: Sequence[Any], about_shape: bool = True) -> Any:
        frame: Any = sys._getframe()
        while frame.f_globals is globals():
            frame = frame.f_back
        if (place := (frame.f_code, frame.f_lasti)) not in self.taken:
            self.planned += [0] * (len(self.forks) == len(self.planned))
            self.taken[place] = options[self.planned[len(self.forks)]]
            self.forks.append(len(options))
        if about_shape:
            self.shapes[place] = self.taken[place]
        return self.taken[place]

    def has_shapes_of(self, other: "Path") -> bool:
        return all(
            other.shapes.get(place, choice) == choice for place, choice in self.shapes.items()
        )


def paths_through(function: Any, training: bool) -> list[Path]:
    """Those that reach a `return`. If none does, the error of the one that got furthest."""
    found: list[Path] = []
    errors: list[tuple[int, Exception]] = []
    waiting: list[list[int]] = [[]]
    while waiting and len(found) + len(errors) < _MOST_PATHS:
        path = Path(list(start := waiting.pop()))
        try:
            with _traced(function, training, path), redirect_stdout(None):
                inputs = [
                    StandIn(path, torch_layers.input_layer(n)) for n in range(_inputs(function))
                ]
                path.outputs = _outputs(function(*inputs))
            found.append(path)
        except Exception as error:
            errors.append((path.calls, error))
        for at in range(len(start), len(path.forks)):
            waiting += ([*path.planned[:at], other] for other in range(1, path.forks[at]))
    if not found:
        raise max(errors, key=lambda each: each[0])[1]
    return found


def _inputs(function: Any) -> int:
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    return max(1, sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters))


def _outputs(result: Any) -> list[Layer]:
    result = _swap(result, sys.modules["torch"].distributions.Distribution, vars)
    if isinstance(result, dict):
        result = [result[key] for key in sorted(result)]
    if not (found := [stand_in.layer for stand_in in _stand_ins(result)]):
        raise TypeError("`forward` returns nothing that comes from its input")
    return found


@contextmanager
def _traced(model: Any, training: bool, path: Path) -> Iterator[None]:
    """No hook runs, and what `forward` stores on the model is forgotten."""
    torch = sys.modules["torch"]
    modules = list(model.modules()) if isinstance(model, torch.nn.Module) else []
    with ExitStack() as stack:

        def swap(owner: Any, name: str, value: Any) -> None:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        for module in modules:
            swap(module, "__dict__", {name: _copy(value) for name, value in vars(module).items()})
            module._buffers = {name: _copy(value) for name, value in module._buffers.items()}
        swap(torch.nn.Module, "__call__", partialmethod(_call_module, path))
        for name in ("tensor", "as_tensor", "FloatTensor"):  # which take no stand-ins
            swap(torch, name, partial(_converted, getattr(torch, name)))
        stack.enter_context(torch.enable_grad())  # so that a `no_grad` is the model's own
        if modules:
            model.train(training)
        yield


def _converted(convert: Callable[..., Any], data: Any, *args: Any, **options: Any) -> Any:
    if not isinstance(data, StandIn):
        return convert(data, *args, **options)
    return data.clone() if convert.__name__ == "tensor" else data


def _copy(value: Any) -> Any:
    if type(value) is sys.modules["torch"].Tensor:
        return value.clone()
    return value.copy() if type(value) in (list, dict, set) else value


def _call_module(module: Any, path: Path, /, *args: Any, **options: Any) -> Any:
    if not torch_layers.is_builtin(module):
        return module.forward(*args, **options)
    made = torch_layers.of_module(module, _layers(args), _layers(options))
    return _swap(made, Layer, partial(StandIn, path))


def _call(function: Any, *args: Any, **options: Any) -> Any:
    """`function` may also be the name of a tensor's method."""
    first = next(_stand_ins((args, options)))
    first.path.calls += 1
    if first.path.calls > _MOST_CALLS:
        raise RuntimeError(f"it takes more than {_MOST_CALLS:,} operations")
    name = function if isinstance(function, str) else function.__name__
    if inspect.isfunction(function) and not name.startswith("__"):
        bound = inspect.signature(function).bind(*args, **options)
        bound.apply_defaults()
        if "kwargs" not in bound.arguments and len(bound.args) == len(bound.arguments):
            args, options = bound.args[:1], dict(list(bound.arguments.items())[1:])
    in_place = options.pop("inplace", False) or (name.endswith("_") and not name.endswith("__"))
    made = of_function(name := name.strip("_"), _layers(args), _layers(options))
    if in_place and args[0] is first:
        first._become(made)
        return first
    is_view = name in _VIEWS.split() or ("dropout" in name and made is first.layer)
    return _swap(made, Layer, partial(StandIn, first.path, base=first if is_view else None))


class StandIn:
    """Stands in for a tensor, and knows the layer that made it."""

    is_cuda = is_nested = requires_grad = False
    __hash__ = object.__hash__

    def __init__(self, path: Path, layer: Layer, base: "StandIn | None" = None) -> None:
        """`base` is the one that it is a view of."""
        self.path, self.layer = path, layer
        self._views: WeakValueDictionary[int, StandIn]
        self._views = WeakValueDictionary() if base is None else base._views
        self._views[id(self)] = self

    def _become(self, made: Layer) -> None:
        """An operation in place, which also changes each view of the same numbers."""
        before = self.layer
        for view in list(self._views.values()):
            changed = Layer("ChangedInPlace", {}, (view.layer, made), view.layer.rank)
            view.layer = made if view.layer is before else changed

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), named: Any = ()) -> Any:
        return _call(function, *args, **dict(named or ()))

    def __getattr__(self, name: str) -> Any:
        if name in _ATTRIBUTES.split():  # a pair from `max`, or a packed sequence, has some too
            return _call(name, self)
        if name.startswith("_") or not hasattr(sys.modules["torch"].Tensor, name):
            raise AttributeError(f"a tensor has no attribute {name!r}")
        return partial(_call, name, self)

    @property
    def device(self) -> Any:
        return sys.modules["torch"].device("cpu")

    @property
    def dtype(self) -> Any:
        return sys.modules["torch"].float32

    @property
    def shape(self) -> "_Shape":
        return _Shape(self)

    @property
    def ndim(self) -> int:
        return _Unknown(self.path, self.layer.rank or 2, "number of axes")

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> int:
        return _Unknown(self.path, BATCH * 3, "number of cells")

    def __len__(self) -> int:
        return BATCH

    def __iter__(self) -> Iterator[Any]:
        parts = range(self.path.choose((2, 3, 4)))
        return iter([_call("getitem", self, part) for part in parts])

    def __bool__(self) -> bool:
        return bool(self.path.choose((True, False), about_shape=False))

    def __setitem__(self, index: Any, value: Any) -> None:
        _call("setitem_", self, index, value)

    def __format__(self, spec: str) -> str:
        return "tensor"

    def _apply(self, name: str, *args: Any) -> Any:
        return _call(name, self, *args)

    def _apply_reversed(self, name: str, other: Any) -> Any:
        return _call(name, other, self)


class _Unknown(Size):
    """A size, which is some number to PyTorch and to `range`. Asking about it is a fork."""

    path: Path
    __hash__ = int.__hash__

    def __new__(cls, path: Path, number: int, text: str) -> "_Unknown":
        size = super().__new__(cls, number)
        path.asked_size |= number != BATCH
        size.path, size.text = path, text[:100]
        return size

    def _compare(self, other: object) -> bool:
        return bool(self.path.choose((True, False)))

    def _combine(self, name: str, reverse: bool, other: Any) -> Any:
        if not isinstance(other, int):
            return NotImplemented
        sides = (other, self) if reverse else (self, other)
        texts = ", ".join(getattr(side, "text", str(side)) for side in sides)
        return _Unknown(self.path, getattr(operator, name)(*map(int, sides)), f"{name}({texts})")


class _Shape:
    def __init__(self, stand_in: StandIn, part: slice = slice(None)) -> None:
        self.stand_in, self.part = stand_in, part

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return _Shape(self.stand_in, at)
        if self.part != slice(None):
            return tuple(self)[at]
        return _Unknown(self.stand_in.path, 3 if at else BATCH, f"size({at})")

    def __iter__(self) -> Iterator[int]:
        axes = range(self.stand_in.path.choose((2, 3, 4, 5)))
        return iter([self.stand_in.shape[axis] for axis in axes[self.part]])

    def __len__(self) -> int:
        return len(range(self.stand_in.path.choose((2, 3, 4, 5)))[self.part])

    def __eq__(self, other: object) -> bool:
        return bool(self.stand_in.path.choose((True, False)))

    def __add__(self, other: Any) -> tuple[int, ...]:
        return (*self, *other)

    def numel(self) -> int:
        return self.stand_in.numel()

    def prod(self, **options: Any) -> int:  # which `np.prod` calls
        return self.numel()


for _name in (*_OPERATORS.split(), "lt", "le", "gt", "ge", "eq", "ne", "neg", "invert", "abs"):
    setattr(StandIn, f"__{_name}__", partialmethod(StandIn._apply, _name))
for _name in _OPERATORS.split():
    setattr(StandIn, f"__r{_name}__", partialmethod(StandIn._apply_reversed, _name))
    setattr(StandIn, f"__i{_name}__", partialmethod(StandIn._apply, f"{_name}_"))
setattr(StandIn, "__getitem__", partialmethod(StandIn._apply, "getitem"))  # noqa: B010
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(_Unknown, f"__{_name}__", _Unknown._compare)
for _name, _side in product(("add", "sub", "mul", "floordiv", "mod"), ("", "r")):
    setattr(_Unknown, f"__{_side}{_name}__", partialmethod(_Unknown._combine, _name, bool(_side)))


def _swap(nested: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(nested, kind):
        return change(nested)
    if isinstance(nested, dict):
        return {name: _swap(part, kind, change) for name, part in nested.items()}
    if isinstance(nested, list | tuple | _Shape):
        return tuple([_swap(part, kind, change) for part in iter(nested)])
    return nested


def _layers(nested: Any) -> Any:
    return _swap(nested, StandIn, lambda stand_in: stand_in.layer)


def _stand_ins(nested: Any) -> Iterator[StandIn]:
    found: list[StandIn] = []
    _swap(nested, StandIn, found.append)
    return iter(found)
