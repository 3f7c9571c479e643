"""scikit-learn: an estimator or pipeline as its steps and their settings, without their names."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.libraries.adapter import Library, Options, Step, Structure, is_a, proportions
from grader.libraries.own_code import fingerprint, is_installed
from grader.libraries.sklearn_refusals import accepts, refusal
from grader.libraries.sklearn_settings import (
    SEARCHED,
    Candidates,
    is_estimator,
    plain,
    settings_of,
)

_NOUN = "scikit-learn estimator"
# What these do to a column does not depend on which others are with it.
_BY_COLUMN = {
    *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "PowerTransformer"),
    *("QuantileTransformer", "Binarizer", "KBinsDiscretizer", "SimpleImputer", "OneHotEncoder"),
    *("OrdinalEncoder", "TargetEncoder", "SplineTransformer", "passthrough", "drop"),
}
_WEIGHTING = ("use_idf", "norm", "sublinear_tf")
_ONE_FOR_EACH_COLUMN = ("categories", "drop", "n_bins")


class ScikitLearn(Library):
    def structure(self, obj: Any) -> Structure | None:
        if not is_a(obj, "sklearn.base", "BaseEstimator"):
            return None
        skipped: list[str] = []
        if why := refusal(obj, skipped):
            return Structure(_NOUN, [], {"unreadable": why})
        written, fitted = _StepReader(uses_fit=False), _StepReader(uses_fit=True)
        steps = list(fitted.steps(obj, ""))
        settings = {"as_written": list(written.steps(obj, "")), "picks": sorted(fitted.picks)}
        return Structure(_NOUN, steps, settings | {"skipped": min(skipped, default=None)})


class _StepReader:
    def __init__(self, uses_fit: bool) -> None:
        """With `uses_fit`, a fitted `ColumnTransformer` gives the columns that it has picked."""
        self._uses_fit = uses_fit
        self.picks: list[list[str]] = []  # the ways in which each of them picks its columns
        self._order_counts = False  # whether a later step may take columns by their position

    def steps(self, estimator: Any, within: str) -> Iterator[Step]:
        if is_a(estimator, "sklearn.pipeline", "Pipeline"):
            yield from self._pipeline_steps(estimator, within)
        elif is_a(estimator, "sklearn.compose", "ColumnTransformer"):
            yield from self._column_steps(estimator, within)
        elif isinstance(estimator, Candidates):
            yield "searched step", {**self._plain(estimator), "within": within or "main steps"}
        elif is_estimator(estimator) and not _does_nothing(estimator):
            yield from self._estimator_steps(estimator, within)

    def _pipeline_steps(self, pipeline: Any, within: str) -> list[Step]:
        found: list[Step] = []
        after_it = self._order_counts
        for _, part in reversed(pipeline.steps):
            steps = list(self.steps(part, within))
            found[:0] = steps
            if hasattr(part, "transform") or hasattr(part, "steps"):
                self._order_counts |= any(map(_takes_by_position, steps))
        self._order_counts = after_it
        return _joined(found)

    def _estimator_steps(self, estimator: Any, within: str) -> Iterator[Step]:
        kind, settings, inner = type(estimator).__name__, dict[str, Any](), list[Step]()
        found = settings_of(estimator)
        for name in found.keys() & SEARCHED:
            found |= self._searched(found["estimator"], found.pop(name))
        weights = found.get("weights", found.get("transformer_weights"))
        for name, value in found.items():
            place = f"{within} > {kind}.{name}".removeprefix(" > ")
            if is_estimator(value):
                inner += self.steps(value, place)
            elif name in ("estimators", "transformer_list") and isinstance(value, list):
                parts, weights = self._in_order(value, weights)
                for number, part in enumerate(parts, 1):
                    inner += self._branch(part, f"{place} {number}")
            else:
                settings[name] = self._plain(value)
        if "transformer_weights" in settings:
            settings["transformer_weights"] = self._plain(weights)
        elif kind.startswith("Voting") and isinstance(weights, list):
            settings |= {"weights": None, "proportions": proportions(weights)}
        if kind == "TfidfVectorizer" and not any(settings.get(name) for name in _WEIGHTING):
            kind = "CountVectorizer"
            settings = {n: v for n, v in settings.items() if n not in (*_WEIGHTING, "smooth_idf")}
        if not is_installed(type(estimator)):
            settings["own_code"] = fingerprint(type(estimator))
        elif not type(estimator).__module__.startswith("sklearn."):
            settings["other_library"] = True
        yield kind, settings | {"within": within or "main steps"}
        yield from inner

    def _in_order(self, members: list[Any], weights: Any) -> tuple[list[Any], Any]:
        """Voters, or the parts of a union, each still with its weight."""
        if isinstance(weights, Candidates):
            return [part for _, part in members], weights
        if not isinstance(weights, dict):
            given = () if weights is None else weights
            weights = dict(zip(dict(members), given, strict=False))
        kept = [(part, float(weights.get(name, 1))) for name, part in members if part != "drop"]
        kept.sort(key=lambda pair: (repr(self._plain(pair[0])), pair[1]))
        return [part for part, _ in kept], [weight for _, weight in kept]

    def _searched(self, estimator: Any, given: Any) -> Options:
        """In place of a grid, the estimator itself holds what is tried."""
        grids = [given] if isinstance(given, dict) else list(given)
        parts = [repr(self._plain(_holding(estimator, [grid]))) for grid in grids]
        split = fingerprint(sorted(parts)) if len(grids) > 1 else None
        return {"estimator": _holding(estimator, grids), "split_of_grid": split}

    def _column_steps(self, estimator: Any, within: str) -> Iterator[Step]:
        """Columns that are each treated alike form one branch, however they were listed."""
        weights = estimator.transformer_weights or {}
        picked = getattr(estimator, "_transformer_to_input_indices", {}) if self._uses_fit else {}
        labels = getattr(estimator, "feature_names_in_", None)
        branches: dict[object, tuple[Any, list[Step], str]] = {}
        ways, order = set(), []
        for name, part, given in [*estimator.transformers, ("remainder", estimator.remainder, ...)]:
            if name in picked:
                given = picked[name] if labels is None else labels[picked[name]]
            columns = _columns(given)
            if not columns or (part == "drop" and (estimator.remainder == "drop" or picked)):
                continue
            order.append(columns)
            steps, weight = self._branch(part, ""), weights.get(name)
            times = "" if weight is None else f" × {weight:g}"
            ways.add("one by name" if isinstance(given, str) else _way(columns, steps))
            if isinstance(columns, list) and all(map(_is_by_column, steps)):
                for at, column in enumerate(columns):
                    own = [_for_column(step, at, len(columns)) for step in steps]
                    branches.setdefault(repr((own, times)), ([], own, times))[0].append(column)
            else:
                branches[name,] = columns, steps, times
        self.picks.append(sorted(ways))
        found = [_placed(*branch, within) for branch in branches.values()]
        found.sort(key=lambda steps: ([(k, of["within"]) for k, of in steps][::-1], repr(steps)))
        places = [steps[0][1]["within"] for steps in found]
        for at, steps in enumerate(found):
            # Two branches that take the same columns are not one pipeline.
            again = " again" * places[:at].count(places[at])
            for kind, settings in steps:
                settings["within"] += again
                yield kind, settings | ({"order_of_columns": order} if self._order_counts else {})

    def _branch(self, estimator: Any, within: str) -> list[Step]:
        word = "drop" if estimator == "drop" else "passthrough"
        return list(self.steps(estimator, within)) or [(word, {"within": within})]

    def _plain(self, value: Any) -> Any:
        def describe(estimator: Any) -> list[Options]:
            steps = _StepReader(self._uses_fit).steps(estimator, "")
            return [{"kind": kind, **settings} for kind, settings in steps]

        return plain(value, describe)


def _does_nothing(step: Any) -> bool:
    return is_a(step, "sklearn.preprocessing", "FunctionTransformer") and step.func is None


def _joined(steps: list[Step]) -> list[Step]:
    """Counting words and then weighting them is one step, and a column of ones is an intercept."""
    found: list[Step] = []
    for kind, settings in steps:
        last, its = found[-1] if found else ("", {})
        pair = (last, kind) if its.get("within") == settings["within"] else None
        if pair == ("CountVectorizer", "TfidfTransformer"):
            found[-1] = "TfidfVectorizer", its | settings
            continue
        is_polynomial = pair == ("PolynomialFeatures", "LinearRegression")
        if is_polynomial and True in (its["include_bias"], settings["fit_intercept"]):
            its["include_bias"] = settings["fit_intercept"] = True
        found.append((kind, settings))
    return found


def _holding(estimator: Any, grids: list[Options]) -> Any:
    """A copy whose searched settings are `Candidates`, or just the one value that can be fitted."""
    estimator, keys = copy.deepcopy(estimator), {key for grid in grids for key in grid}
    known = estimator.get_params() if hasattr(estimator, "get_params") else {}
    for key in sorted(keys):
        if any(key.startswith(f"{step}__") for step in keys):
            continue  # it is part of a step that is itself searched
        tried: list[Any] = []
        owner, _, setting = key.rpartition("__")
        for grid in grids:
            inner = {n[len(key) + 2 :]: v for n, v in grid.items() if n.startswith(f"{key}__")}
            given: Any = grid.get(key, [known.get(key)] if inner or key.endswith("kernel") else [])
            if getattr(getattr(given, "dist", None), "name", "") == "randint":
                least, most = map(int, given.support())
                given = range(least, most + 1) if most - least < 1000 else given
            for each in given if np.iterable(given) else [given]:
                if inner or accepts(known.get(owner, estimator), setting, each):
                    tried.append(_holding(each, [inner]) if inner else each)
        distinct = _StepReader(uses_fit=False)._plain(Candidates(tried))["candidates"]
        is_fixed = len(distinct) == 1 and all(np.iterable(grid.get(key)) for grid in grids)
        estimator.set_params(**{key: tried[0] if is_fixed else Candidates(tried)})
    return estimator


def _columns(given: Any) -> list[Any] | str:
    """A list of names or positions, or else words for how they are picked."""
    if given is ...:
        return "the rest"
    if isinstance(given, slice) and isinstance(given.stop, int) and given.stop > 0:
        given = given if (given.start or 0) < 0 else range(given.stop)[given]
    if isinstance(given, str | int | slice) or callable(given):
        return str(plain(given))
    columns = list(np.asarray(given).tolist())
    are_flags = all(type(column) is bool for column in columns)
    return np.flatnonzero(columns).tolist() if are_flags else columns


def _way(columns: list[Any] | str, steps: list[Step]) -> str:
    """Picks can be told apart without the data only if they are made in the same way."""
    if isinstance(columns, str):
        return f"{columns} {steps[-1][0]}" if columns == "the rest" else columns
    if all(isinstance(column, str) for column in columns):
        return "by name"
    return "by position" if all(column >= 0 for column in columns) else "from the end"


def _is_by_column(step: Step) -> bool:
    kind, settings = step
    is_formula = isinstance(function := settings.get("func"), dict) and "other_output" in function
    return "own_code" not in settings and (kind in _BY_COLUMN or is_formula)


def _takes_by_position(step: Step) -> bool:
    columns = step[1].get("columns", ())
    by_number = any(isinstance(each, int) or str(each).startswith("slice(") for each in columns)
    return by_number or "'own_code'" in repr(step)


def _for_column(step: Step, at: int, columns: int) -> Step:
    kind, settings = step
    lists = {n: v for n in _ONE_FOR_EACH_COLUMN if isinstance(v := settings.get(n), list)}
    return kind, settings | {n: [v[at]] for n, v in lists.items() if len(v) == columns}


def _placed(columns: list[Any] | str, steps: list[Step], times: str, within: str) -> list[Step]:
    """The order of columns counts only for code that may take them by position."""
    if isinstance(columns, list) and not any(map(_takes_by_position, steps)):
        columns = sorted(columns, key=lambda column: (isinstance(column, str), column))
    branch = f"{within} > columns {columns}{times}".removeprefix(" > ")
    taken = columns if isinstance(columns, list) else [columns]
    placed = []
    for kind, settings in steps:
        inner = "" if settings["within"] in ("", "main steps") else f" > {settings['within']}"
        placed.append((kind, settings | {"within": branch + inner, "columns": taken}))
    return placed
