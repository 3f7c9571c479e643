"""What a check did inside a kernel. From a student's kernel, none of it is trusted."""

from collections.abc import Iterable
from dataclasses import dataclass

Argument = tuple[str, str]  # `("fit", "X")` for a check's `model.fit(X)`


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str

    def module_among(self, modules: Iterable[str]) -> str:
        """Such as `learners/bayes.py`, wherever its folder is. Empty for a frame in a cell."""
        file = "/" + self.file.replace("\\", "/")
        return max((path for path in modules if file.endswith(f"/{path}")), key=len, default="")


@dataclass(frozen=True)
class Slip:
    """What went wrong, in plain words. It may quote the student's code and values."""

    text: str
    culprit: str = ""  # the function or variable at fault, where that is certain
    is_blank: bool = False  # a placeholder of the stub is still there


@dataclass(frozen=True)
class Raised:
    type: str
    message: str
    frames: tuple[Frame, ...] = ()  # in the notebook's own code, outermost first
    missing: str = ""  # the name that a NameError could not find
    lookalike: str = ""  # a defined name that is spelt much like the missing one

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


@dataclass(frozen=True)
class Outcome:
    """How a cell or a check ended."""

    values: tuple[str, ...] = ()  # encoded, one for each case of a check
    raised: Raised | None = None
    over_limit: str = ""  # a sentence that names the limit
    slip: Slip | None = None  # why it raised, or why its values are of no use
    sizes: tuple[int, ...] = ()  # the lengths of the data that a check used
    altered: tuple[Argument, ...] = ()  # those that a check uses again, and that a call changed

    @property
    def failed(self) -> bool:
        return self.raised is not None or bool(self.over_limit)
