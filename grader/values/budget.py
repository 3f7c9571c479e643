"""The size of a value, counted the same way when it is observed and when it is decoded."""

from collections.abc import Collection, Sequence

from grader.limits import MB, Limits
from grader.values.inert import MAX_AXES, ValueTooLarge

ITEM_BYTES = 32  # each Python object: a container, or a scalar outside a uniform list
ARRAY_BYTES = 128  # an array's header
LIST_BYTES = 16  # each list or string that is packed into an array


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.left = int(limits.value_mb * MB)

    def require(self, size: int) -> None:
        if size > self.left:
            raise ValueTooLarge(
                f"The value is larger than the limit of {self.limits.value_mb} MB (`value_mb`)."
            )

    def spend(self, size: int) -> None:
        self.require(size)
        self.left -= size

    def reach(self, depth: int) -> None:
        if depth > self.limits.value_depth:
            raise ValueTooLarge(
                f"The value contains itself, or is nested more than {self.limits.value_depth} "
                "levels deep (`value_depth`)."
            )

    def spend_on_text(self, strings: Collection[str]) -> None:
        size = sum(map(len, strings))
        self.require(size)
        joined = "".join(strings)
        # Anything but plain characters is escaped in JSON.
        self.spend(size if joined.isascii() and joined.isprintable() else 6 * size)

    def spend_on_array(self, shape: Sequence[int], itemsize: int, packed: bool = False) -> None:
        self.spend(array_bytes(shape, itemsize, packed))


def array_bytes(shape: Sequence[int], itemsize: int, packed: bool = False) -> int:
    if len(shape) > MAX_AXES:
        raise ValueTooLarge(f"The value has more than {MAX_AXES} axes.")
    cells, lists = 1, 0
    for size in shape:
        lists += cells
        cells *= max(size, 1)  # an empty array with a huge axis is still huge to walk along
    if packed:
        return ARRAY_BYTES + lists * LIST_BYTES + cells * max(itemsize, 8)
    return ARRAY_BYTES + cells * itemsize
