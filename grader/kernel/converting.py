"""Turns students' pictures and charts into small, plain pictures.

Their decoders are large and native, so this runs in a kernel: confined, and held to its limits.
"""

import io
import json
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path

from grader.results.record import VEGA, Output

LONGEST_SIDE = 2000  # pixels; enough to read a photographed page
LIGHT = 600_000  # characters of base64: a figure that is shown as it came
_MOST_PIXELS = 250_000_000  # phones go up to 200 million
_MOST_SVG = 4_000_000
_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF"]  # none starts a program


def show(file: str, mime: str) -> None:
    """A program's step. If it outputs a `note`, that says why there is no picture."""
    from grader.kernel.shell import outputs

    convert = {"application/pdf": _pages, VEGA: _chart}.get(mime, fitted)
    outputs.add(convert(Path(file).read_text()))


def fitted(base64: str) -> Output:
    """Upright, no larger than a page needs, and without the place where it was taken."""
    try:
        return _fitted(b64decode(base64))
    except ImportError:
        return _lacking("pillow-heif")
    except Exception:  # the decoders' errors share no base class
        return Output("note", "it is damaged, too large, or not a picture")


def _fitted(data: bytes) -> Output:
    from PIL import Image, ImageOps

    if data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<") and b"<svg" in data[:5000]:
        return _svg(data)
    if data[4:8] == b"ftyp" and data[8:11] != b"avi":
        import pillow_heif

        pillow_heif.register_heif_opener(decode_threads=1)
    Image.init()
    usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        opened = Image.open(io.BytesIO(data), formats=[f for f in _FORMATS if f in Image.OPEN])
    finally:
        Image.MAX_IMAGE_PIXELS = usual
    if opened.width * opened.height > _MOST_PIXELS:
        raise ValueError
    # A long screenshot keeps the width that its text needs.
    scale = min(1, (0.75 * LONGEST_SIDE**2 / (opened.width * opened.height)) ** 0.5)
    size = (max(1, round(opened.width * scale)), max(1, round(opened.height * scale)))
    opened.draft("RGB", size)
    if opened.mode.startswith("I;16"):
        opened = opened.point(lambda level: level / 256)  # type: ignore[assignment]
    image = opened if opened.mode == "RGB" else opened.convert("RGBA")
    image = ImageOps.exif_transpose(image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2))
    paper = Image.new("RGB", image.size, "white")  # ink on nothing would be black on black
    paper.paste(image, mask=image if image.mode == "RGBA" else None)
    if opened.format in ("PNG", "GIF", "BMP"):
        paper.save(file := io.BytesIO(), "PNG", compress_level=3)
        if len(png := b64encode(file.getvalue())) <= LIGHT:
            return Output("image/png", png.decode())
    paper.save(file := io.BytesIO(), "JPEG", quality=75)
    return Output("image/jpeg", b64encode(file.getvalue()).decode())


def _svg(data: bytes) -> Output:
    if len(data) > _MOST_SVG:
        return Output("note", f"as a drawing, it is larger than {_MOST_SVG // 10**6} MB")
    return Output("image/svg+xml", b64encode(data).decode())


def _chart(text: str) -> Output:
    try:
        import vl_convert
    except ImportError:
        return _lacking("vl-convert-python")
    try:
        spec = json.loads(text)
        if _names_address(spec):
            return Output("note", "its data is at an address, and nothing is ever fetched")
        is_vega = "/vega/" in str(spec.get("$schema"))
        draw = vl_convert.vega_to_svg if is_vega else vl_convert.vegalite_to_svg
        return _svg(draw(spec, allowed_base_urls=[]).encode())
    except Exception:
        return Output("note", "it could not be drawn")


def _names_address(part: object) -> bool:
    """Anywhere but in the rows of its data, where `url` may be a column."""
    if isinstance(part, list):
        return any(map(_names_address, part))
    if not isinstance(part, dict):
        return False
    inside = (value for key, value in part.items() if key not in ("values", "datasets"))
    return "url" in part or any(map(_names_address, inside))


def _pages(base64: str) -> Output:
    from pypdf import PdfReader

    with suppress(Exception):
        return Output("application/pdf", str(len(PdfReader(io.BytesIO(b64decode(base64))).pages)))
    return Output("note", "it is damaged, or needs a password")


def _lacking(package: str) -> Output:
    return Output("note", f"the grading machine needs `{package}` for it")
