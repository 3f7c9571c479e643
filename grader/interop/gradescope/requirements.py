"""The packages to install on Gradescope, at the versions that are installed here."""

import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from grader import libraries
from grader.assignment import code
from grader.assignment.model import Assignment
from grader.errors import GraderError

# A right answer may import these although the reference does not.
_USUAL = {"matplotlib", "PIL", "scipy", "seaborn", "sklearn"}


def requirements(assignment: Assignment, files: dict[str, Path]) -> list[str]:
    """Our own dependencies, and what the assignment imports. `files` are those of its folder."""
    notebooks = {notebook.source.name for notebook in assignment.notebooks}
    files = {name: path for name, path in files.items() if name not in notebooks}
    providers = metadata.packages_distributions()
    names = {name for module in _modules(assignment, files) for name in providers.get(module, ())}
    imported = [metadata.distribution(name) for name in sorted(names)]
    for package in imported:
        if not _is_from_an_index(package):
            raise GraderError(
                f"`{package.name}` was installed from a folder, file or address, and on Gradescope "
                "that name could fetch a stranger's package. Install it from PyPI, or copy its "
                f"modules into solutions/{assignment.name}/."
            )
    own = [line for line in metadata.requires("mlgrader") or () if "extra ==" not in line]
    return [*own, *map(_pin, imported)]


def constraints() -> list[str]:
    """Which packages the required ones need differs by system, so every version is noted."""
    # Of two that share a name, imports find the first.
    packages = {
        re.sub(r"[-_.]+", "-", package.name).lower(): package
        for package in reversed(list(metadata.distributions()))
        if package.name
    }
    return [
        _pin(package)
        for name, package in sorted(packages.items())
        if name != "mlgrader" and _is_from_an_index(package)
    ]


def _modules(assignment: Assignment, files: dict[str, Path]) -> set[str]:
    dotted = (
        name for text in _sources(assignment, files) for name in code.imports(code.parse(text))
    )
    modules = _USUAL | {name.partition(".")[0] for name in dotted}
    modules = modules.union(
        *(lib.undeclared_needs() for lib in libraries.ALL if lib.name in modules)
    )
    local = {name.partition("/")[0].removesuffix(".py") for name in files if name.endswith(".py")}
    return modules - local - {"grader"}


def _sources(assignment: Assignment, files: dict[str, Path]) -> Iterator[str]:
    for notebook in assignment.notebooks:
        for cell in notebook.cells:
            yield from (cell.solution, cell.stub) if cell.kind == "code" else ()
        yield from (variant.source for variant in notebook.variants)
    for question in assignment.questions:
        for check in question.checks:
            yield from (check.source, check.judge or "")
    for name, path in files.items():
        if name.endswith(".py"):
            yield path.read_text(encoding="utf-8-sig", errors="replace")


def _is_from_an_index(package: metadata.Distribution) -> bool:
    """conda's packages name the folder that they were built in."""
    from_conda = (package.read_text("INSTALLER") or "").strip() == "conda"
    return from_conda or package.read_text("direct_url.json") is None


def _pin(package: metadata.Distribution) -> str:
    """PyPI has no builds with a label such as `+cpu`."""
    return f"{package.name}=={package.version.partition('+')[0]}"
