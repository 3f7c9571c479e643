"""Packs this package as it is installed, so that no source tree, build tool or index is needed."""

import csv
import hashlib
import io
import zipfile
from base64 import urlsafe_b64encode
from importlib.metadata import distribution
from pathlib import Path

import grader
from grader.litter import is_litter

_WHEEL = "Wheel-Version: 1.0\nGenerator: mlgrader\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def own_wheel() -> tuple[str, bytes]:
    """Its file name and content. The bundled course lies outside the package, and stays out."""
    installed, package = distribution("mlgrader"), Path(grader.__file__).parent
    stem = f"mlgrader-{installed.version}"
    paths = {path.relative_to(package.parent): path for path in sorted(package.rglob("*"))}
    files = {
        name.as_posix(): path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and not any(map(is_litter, name.parts))
    }
    for part in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{stem}.dist-info/{part}"] = (installed.read_text(part) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    rows = io.StringIO()
    csv.writer(rows).writerows([*(_row(*file) for file in files.items()), (record, "", "")])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as wheel:
        for member, data in (files | {record: rows.getvalue().encode()}).items():
            wheel.writestr(member, data)
    return f"{stem}-py3-none-any.whl", content.getvalue()


def _row(name: str, data: bytes) -> tuple[str, str, int]:
    digest = urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return name, f"sha256={digest}", len(data)
