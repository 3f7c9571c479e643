"""Turns a CSV or xlsx file into rows of text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from itertools import islice
from typing import Any

from grader.errors import GraderError
from grader.limits import MB

LARGEST_MB = 50  # of a worksheet, unpacked
_MOST_ROWS, _MOST_COLUMNS = 200_000, 2000
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit  # slow to import, and most commands read no sheet

    # The line end spares an empty file a logged complaint.
    return UnicodeDammit(data or b"\n", user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def readings(data: bytes, name: str) -> list[Iterator[list[str]]]:
    """Each way to read the file: one for each sheet of a workbook, or for each separator."""
    if len(data) > LARGEST_MB * MB:
        raise _too_large(name)
    if data.startswith(_OLD_EXCEL):
        raise GraderError(f"{name} is an old or locked Excel file. Save it as .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        return [iter(sheet) for sheet in _workbook(data, name)]
    text = decode(data)
    csv.field_size_limit(LARGEST_MB * MB)  # Moodle puts whole typed submissions in a cell
    return [_delimited(text, separator) for separator in ",;\t|"]


def _delimited(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _workbook(data: bytes, name: str) -> list[list[list[str]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_MB * MB:
                raise _too_large(name)
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(io.BytesIO(data), True, data_only=True)) as book,
        ):
            return [_sheet(sheet, name) for sheet in book if sheet.sheet_state == "visible"]
    except GraderError:
        raise
    except Exception:  # openpyxl has no error type of its own for a damaged file
        raise GraderError(f"{name} is damaged, or not a worksheet. Give a CSV or .xlsx.") from None


def _sheet(sheet: Any, name: str) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs declare the wrong size
    rows = []
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_shown(cell) for cell in islice(row, _MOST_COLUMNS)]
        if number <= _MOST_ROWS:
            rows.append(cells)
        elif any(cells):
            raise GraderError(f"{name} has over {_MOST_ROWS} rows. Keep only your class in it.")
    return rows


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, int | float) and value == int(value):
        zeros = cell.number_format if re.fullmatch("0+", cell.number_format) else ""
        return str(int(value)).zfill(len(zeros))
    return "" if value is None else str(value)


def _too_large(name: str) -> GraderError:
    return GraderError(f"{name} holds over {LARGEST_MB} MB, which is too much for a worksheet.")
