"""What the page sends with a change, and what it gets back."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints


def _number(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    # A comma before three digits might part thousands, so it is not taken as the decimal mark.
    return re.sub(r",(?=\d\d?$)", ".", typed.strip().replace("−", "-")) or None


_Finite = Annotated[float, Field(allow_inf_nan=False)]
Number = Annotated[_Finite | None, BeforeValidator(_number)]  # None where the box is empty
Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]


class OnQuestion(BaseModel):
    assignment: str
    question: str


@dataclass(frozen=True)
class Done:
    message: str
    undo: dict[str, Any] | None = None  # the request that reverses it, with its `action`
