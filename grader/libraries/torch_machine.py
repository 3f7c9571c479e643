"""Lets PyTorch code run where there is no GPU and no shared memory."""

import re
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from multiprocessing.reduction import ForkingPickler
from typing import Any

_GPU = re.compile(r"(cuda|mps)(:\d+)?")
_MAKERS = """
    arange as_tensor asarray empty empty_like eye full full_like linspace logspace normal ones
    ones_like rand rand_like randint randint_like randn randn_like randperm tensor zeros zeros_like
    tril_indices triu_indices sparse_coo_tensor
"""
_METHODS = "new_empty new_full new_ones new_tensor new_zeros"
_ABOUT_THE_GPU = {
    **dict.fromkeys(("synchronize", "set_device", "reset_peak_memory_stats")),
    **{"current_device": 0, "get_device_name": "CPU"},
}


def use_cpu_for_gpu(torch: Any, tell: Callable[[], None]) -> None:
    """`torch.cuda.is_available()` stays false, so code that asks first is left as it is."""

    def on_cpu(device: Any) -> Any:
        named = isinstance(device, str | torch.device) and _GPU.fullmatch(str(device))
        if named or type(device) is int:
            tell()
            return "cpu"
        return device

    def redirect(owner: Any, name: str, place: int | None = None) -> None:
        """The device is the option `device=`, or the argument at `place`."""
        original = getattr(owner, name)

        @wraps(original)
        def redirected(*args: Any, **options: Any) -> Any:
            if "device" in options:
                options["device"] = on_cpu(options["device"])
            elif place is not None and place < len(args):
                args = (*args[:place], on_cpu(args[place]), *args[place + 1 :])
            return original(*args, **options)

        setattr(owner, name, redirected)
        if owner is torch:
            redirected.__qualname__ = name  # by which pickle finds it
        if operation := torch.jit._builtins._find_builtin(original):  # for `torch.jit.script`
            torch.jit._builtins._register_builtin(redirected, operation)

    def answering(answer: object) -> Callable[..., Any]:
        def stand_in(*args: Any, **options: Any) -> Any:
            tell()
            return answer

        return stand_in

    def stay(tensor: Any, *args: Any, **options: Any) -> Any:
        tell()
        return tensor

    # `with torch.device(…)` keeps a list of the makers, which must hold the originals.
    devices = import_module("torch.utils._device")
    devices._device_constructors()
    for name in _MAKERS.split():
        redirect(torch, name)
    for name in _METHODS.split():
        redirect(torch.Tensor, name)
    redirect(torch.Tensor, "to", 1)
    redirect(devices.DeviceContext, "__init__", 1)
    torch.nn.parameter.UninitializedTensorMixin._allowed_methods.append(torch.Tensor.to)
    torch.Tensor.cuda = torch.Tensor.pin_memory = stay
    for name, answer in _ABOUT_THE_GPU.items():
        setattr(torch.cuda, name, answering(answer))
    for name in ("Float", "Double", "Long", "Int", "Byte", "Bool"):
        setattr(torch.cuda, f"{name}Tensor", getattr(torch, f"{name}Tensor"))
    # Weights that were saved on a GPU. Its own reader has priority 20.
    torch.serialization.register_package(
        19, lambda storage: None, lambda storage, at: storage if _GPU.fullmatch(at) else None
    )


def send_tensors_as_copies(torch: Any) -> None:
    """A `DataLoader`'s workers would use /dev/shm and a socket, which the sandbox keeps closed."""
    storage = torch.UntypedStorage
    storage._new_shared = classmethod(lambda cls, size, device="cpu": cls(size))
    ForkingPickler.register(storage, _as_bytes)


def _as_bytes(storage: Any) -> tuple[Any, ...]:
    torch = sys.modules["torch"]
    return _from_bytes, (torch.empty(0, dtype=torch.uint8).set_(storage).numpy(),)


def _from_bytes(data: Any) -> Any:
    return sys.modules["torch"].tensor(data).untyped_storage()
