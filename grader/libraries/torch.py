"""PyTorch."""

from typing import Any

from grader.libraries.adapter import Library, Reserve, Stream, is_a


class Torch(Library):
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
