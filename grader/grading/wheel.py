"""Packs mlgrader as it is installed, for students and for Gradescope, with no build tool."""

import hashlib
import io
import re
import zipfile
import zlib
from base64 import urlsafe_b64encode
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import grader
from grader.litter import is_litter

# What live checks and `grader check` import. To install the wheel brings in no more than these.
STUDENTS_NEED = {
    "ipython",
    "matplotlib",
    "nbformat",
    "numpy",
    "psutil",
    "pydantic",
    "python-dateutil",
    "rich",
    "typer",
}
_WHEEL = "Wheel-Version: 1.0\nGenerator: mlgrader\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel_name() -> str:
    return f"{_stem()}-py3-none-any.whl"


@cache
def wheel_bytes() -> bytes:
    """The same for the same code, whenever and however it was installed."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        for name, data in _members().items():
            member = zipfile.ZipInfo(name)  # dated 1980
            member.create_system, member.external_attr = 3, 0o100644 << 16  # Unix, rw-r--r--
            wheel.writestr(member, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def put_wheel(folder: Path) -> None:
    """In place of any other version's. To read one is far quicker than to pack it again."""
    path = folder / wheel_name()
    for other in wheels_in(folder) - {path.name}:
        (folder / other).unlink()
    with suppress(OSError, zipfile.BadZipFile, zlib.error), zipfile.ZipFile(path) as wheel:
        if {name: wheel.read(name) for name in wheel.namelist()} == _members():
            return
    path.unlink(missing_ok=True)  # writing over a link would change its target
    path.write_bytes(wheel_bytes())


def wheels_in(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("mlgrader-[0-9]*.whl")}


def _stem() -> str:
    return f"mlgrader-{distribution('mlgrader').version}"


@cache
def _members() -> dict[str, bytes]:
    """Without `demo`, which holds the solution of the example that `grader init` writes."""
    package, info = Path(grader.__file__).parent, f"{_stem()}.dist-info"
    paths = {path.relative_to(package).as_posix(): path for path in package.rglob("*")}
    files = {
        f"grader/{name}": path.read_bytes()
        for name, path in sorted(paths.items())
        if not (name.startswith("demo/") or any(map(is_litter, name.split("/")))) and path.is_file()
    }
    for name in ("entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (distribution("mlgrader").read_text(name) or "").encode()
    files |= {f"{info}/METADATA": _metadata().encode(), f"{info}/WHEEL": _WHEEL.encode()}
    rows = (f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    return files | {f"{info}/RECORD": f"{''.join(rows)}{info}/RECORD,,\n".encode()}


def _metadata() -> str:
    installed = distribution("mlgrader")
    keys = ("Metadata-Version", "Name", "Version", "Summary", "Requires-Python")
    lines = [f"{key}: {installed.metadata[key]}" for key in keys]
    for requirement in installed.requires or ():
        if re.split(r"[^\w-]", requirement)[0] in STUDENTS_NEED and "extra ==" not in requirement:
            lines.append(f"Requires-Dist: {requirement}")
    return "\n".join([*lines, ""])


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
