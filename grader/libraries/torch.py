"""PyTorch."""

from functools import partial
from pathlib import PurePath
from typing import Any

from grader.libraries.adapter import Library, Reserve, Stream, Structure, is_a

_LOSS_WORDS = ("_loss", "cross_entropy", "kl_div")


class Torch(Library):
    fails_to_fetch = "there is no internet connection"
    has_random_weights = True

    def preload(self, imported: set[str], text: str) -> set[str]:
        """The first optimizer imports the compiler, which takes longer than most exercises."""
        return imported | {"torch._dynamo"} if "optim" in text else imported

    def prepare(self, small_models: bool) -> None:
        from grader.libraries.torch_machine import send_tensors_as_copies, use_cpu_for_gpu

        send_tensors_as_copies(self.module)
        use_cpu_for_gpu(self.module, partial(setattr, self, "wanted_gpu", True))

    def structure(self, obj: Any) -> Structure | None:
        from grader.libraries.torch_models import describe_model, describe_optimizer

        if is_a(obj, "torch.optim", "Optimizer"):
            return describe_optimizer(obj)
        if is_a(obj, "torch.nn", "DataParallel"):
            obj = obj.module
        if is_a(obj, "torch.nn", "Module"):
            return describe_model(getattr(obj, "_orig_mod", obj))  # from before `torch.compile`
        return describe_model(obj) if self._is_loss_function(obj) else None

    def _is_loss_function(self, obj: Any) -> bool:
        function = obj.func if isinstance(obj, partial) else obj
        return any(
            function is each and any(word in name for word in _LOSS_WORDS)
            for name, each in (vars(self.module.nn.functional) if callable(obj) else {}).items()
        )

    def keeps(self, folder: PurePath, siblings: list[str]) -> bool:
        return True  # a repository from `torch.hub` may have `models/` beside `models.md`

    def plain(self, obj: Any, reserve: Reserve) -> Any:
        if not is_a(obj, "torch", "Tensor"):
            return obj
        reserve(obj.shape)
        dense = obj.detach().to_dense()
        if str(dense.dtype).startswith(("torch.bfloat", "torch.float8")):
            dense = dense.float()
        return dense.numpy(force=True)

    def global_stream(self) -> Stream | None:
        return self.stream_of(self.module.default_generator)

    def stream_of(self, obj: Any) -> Stream | None:
        torch = self.module
        if type(obj) is not torch.Generator:
            return None

        def restore(state: str) -> None:
            obj.set_state(torch.frombuffer(bytearray.fromhex(state), dtype=torch.uint8))

        return Stream(obj.manual_seed, lambda: obj.get_state().numpy().tobytes().hex(), restore)
