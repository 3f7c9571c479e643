"""Reads and validates the arguments of `grader.question(...)` and `@q.check(...)`."""

import ast
import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from grader.errors import GraderError, choices
from grader.results.tiers import Tiers
from grader.values import Difference

_Number = Annotated[float, Field(allow_inf_nan=False)]
_Amount = Annotated[_Number, Field(ge=0)]
_NOT_WITH_TIERS = {"rtol", "atol", "at_most", "at_least", "up_to", "required"}


class _Options(BaseModel):
    model_config = ConfigDict(strict=True)


class QuestionOptions(_Options):
    name: str
    points: _Amount | None = None
    title: str | None = None
    manual: bool = False
    builds_on: Annotated[tuple[str, ...], Field(strict=False)] = ()
    all_or_nothing: bool = False
    imported: bool = False
    whole_notebook: bool = False
    answer: Annotated[tuple[str, ...], Field(strict=False)] = ()
    files: Annotated[tuple[str, ...], Field(strict=False)] = ()
    bonus: bool = False
    seconds: Annotated[_Number, Field(gt=0)] | None = None

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise ValueError(f"`{name}` cannot name a question. Use letters, digits, _ . and -")
        return name

    @field_validator("builds_on", "answer", "files", mode="before")
    @classmethod
    def _one_or_many(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names


class AssertionOptions(_Options):
    title: str | None = None
    hidden: bool = False
    points: _Amount | None = None
    required: bool = False
    timeout: Annotated[_Number, Field(gt=0)] | None = None
    hint: str | dict[str, str] | None = None
    success: str | None = None


class CheckOptions(AssertionOptions):
    rtol: _Amount | None = None
    atol: _Amount | None = None
    cases: Annotated[int, Field(ge=1, le=10_000)] = 1
    noisy: bool = False
    at_most: _Number | None = None
    at_least: _Number | None = None
    up_to: tuple[Difference, ...] | None = None
    tiers: dict[_Number, _Number] | None = None

    @field_validator("up_to", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        if given is None:
            return None
        return (tuple(given) or None) if isinstance(given, list | tuple) else (given,)

    @model_validator(mode="after")
    def _consistent(self) -> "CheckOptions":
        if self.required and self.points:
            raise ValueError("a `required` check is worth no points. Remove `points`")
        bounded = self.at_most is not None or self.at_least is not None
        if bounded and self.up_to:
            raise ValueError("a bound replaces the match, so `up_to` has no effect. Remove one")
        if {"order", "relabeling"} <= set(self.up_to or ()):
            raise ValueError(
                "labels in any order and under any names say only how large the groups are. "
                "Return the sorted sizes, or remove one from `up_to`"
            )
        if self.tiers is not None:
            Tiers.of(self.tiers)
            for other in sorted(self.model_dump(exclude_defaults=True).keys() & _NOT_WITH_TIERS):
                raise ValueError(f"`tiers` alone say what a metric earns. Remove `{other}`")
        return self


Options = TypeVar("Options", bound=_Options)


def read_options(kind: type[Options], call: ast.Call | None, constants: dict[str, Any]) -> Options:
    valid = list(kind.model_fields)
    if call and call.args and kind is not QuestionOptions:
        raise GraderError("a check's options need names, as in `@q.check(hidden=True)`.")
    written = dict(zip(valid, call.args, strict=False)) if call else {}
    written |= {keyword.arg or "**": keyword.value for keyword in (call.keywords if call else ())}
    for name in written.keys() - valid:
        raise GraderError(f"there is no option `{name}`. {choices(name, valid)}")
    try:
        return kind(**{name: constant(node, constants) for name, node in written.items()})
    except ValidationError as error:
        first = error.errors()[0]
        if cause := first.get("ctx", {}).get("error"):
            raise GraderError(f"{cause}.") from None
        name = str(first["loc"][0])
        if name not in written:
            raise GraderError(
                'the question needs a name, as in `grader.question("d_m")`.'
            ) from None
        raise GraderError(f"`{name}={first['input']!r}` is not valid. {first['msg']}.") from None


def constant(node: ast.expr, constants: dict[str, Any]) -> Any:
    """The value of a literal, or of arithmetic on literals and the cell's own constants."""
    try:
        if not any(isinstance(part, ast.Call | ast.Attribute) for part in ast.walk(node)):
            expression = compile(ast.Expression(node), "<option>", "eval")
            return eval(expression, {"__builtins__": {}, **constants})
    except Exception:
        pass
    raise GraderError(
        f"`{ast.unparse(node)}` cannot be an option's value, since options are read without "
        'running the notebook. Write the value itself, such as `"text"`, `2` or `True`, or a '
        "constant set in this cell."
    )
