"""Reads the old tools' settings, without running any of them."""

import ast
import math
from pathlib import Path
from typing import Any

import yaml

from grader.assignment import code
from grader.errors import GraderError


def read_yaml(text: str | bytes) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise GraderError(f"its settings are not valid YAML: {problem}. Correct them.") from None
    if not isinstance(settings, dict):
        raise GraderError("its settings are not of the form `key: value`. Correct them.")
    return settings


def read_points(written: object) -> float:
    try:
        points = float(str(written or 0))
    except ValueError:
        points = math.nan
    if not 0 <= points < math.inf:
        raise GraderError(f"`{written}` is not a number of points. Write one such as 2 or 0.5.")
    return points


def read_nbgrader_config(path: Path) -> dict[str, str]:
    """The lines like `c.ClearSolutions.text_stub = "…"`, by what follows the last dot."""
    tree = code.parse_python(path.read_text(encoding="utf-8", errors="replace"))
    settings = {}
    for node in tree.body if tree else ():
        match node:
            case ast.Assign(targets=[ast.Attribute(attr=key)], value=ast.Constant(str(value))):
                settings[key] = value
    return settings
