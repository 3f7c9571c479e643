"""A class list, or an LMS's grade sheet, as the people that it lists."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.interop.lms.cells import LARGEST_MB, readings
from grader.interop.lms.columns import KEYS, NAMES, layout_of, roles_of
from grader.interop.lms.people import Person, squash
from grader.interop.lms.times import day_comes_first, read_time
from grader.limits import MB
from grader.text import TERMINAL_CODES

_HEADER_WITHIN = 30  # rows
_NOTHING = {"", "-", "–", "—", "n/a", "#n/a", "null"}
_NO_TIME = {"no", "yes", "none", "never", "missing", "notsubmitted", "true", "false", "na", "nan"}
_INVISIBLE = re.compile(rf"{TERMINAL_CODES.pattern}|[\u200b\ufeff]")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_FOOTER = re.compile(r"(?i)(grand )?(totals?|count|average|sum)\b|# |\D+: ")


@dataclass(eq=False)
class Row(Person):
    line: int = 0
    cells: list[str] = field(default_factory=list)  # as written, one for each header
    facts: Mapping[str, str] = field(default_factory=dict)  # tidied, by meaning, without blanks

    @property
    def group(self) -> str:
        return self.facts.get("group", "")


@dataclass(frozen=True)
class Sheet:
    name: str  # of its file, for messages
    rows: list[Row]
    system: str = ""  # none for a plain class list
    header: list[str] = field(default_factory=list)
    roles: Mapping[str, int] = field(default_factory=dict)  # the column of each meaning
    preamble: list[list[str]] = field(default_factory=list)  # Canvas's rows that are not students
    data: bytes = b""  # the whole file

    def times(self, zone: ZoneInfo | None, role: str = "time") -> dict[Row, datetime]:
        written = {row: row.facts[role] for row in self.rows if role in row.facts}
        day_first = day_comes_first(written.values())
        times = {}
        for row, text in written.items():
            try:
                if squash(text) not in _NO_TIME:
                    times[row] = read_time(text, zone, day_first)
            except ValueError as error:
                raise GraderError(f"{self.name}, row {row.line}: {error}") from None
        return times


def open_sheet(path: Path) -> Sheet:
    try:
        with path.open("rb") as stream:
            return read_sheet(stream.read(LARGEST_MB * MB + 1), str(path))
    except OSError as error:
        raise GraderError(f"The worksheet {path} cannot be read: {error.strerror}.") from None


def keep_sheet(book: Gradebook, assignment: str, sheet: Sheet) -> None:
    for kept_as in {"worksheet", f"{sheet.system} worksheet".strip()}:
        book.attach(assignment, kept_as, sheet.data)


def kept_sheet(book: Gradebook, assignment: str, system: str = "") -> Sheet | None:
    """The last worksheet that was given, or the last of one system."""
    data = book.attachment(assignment, f"{system} worksheet".strip())
    return read_sheet(data, "the worksheet given earlier") if data else None


def read_sheet(data: bytes, name: str) -> Sheet:
    header, numbered = _table(data, name)
    system, roles = layout_of(header, [cells for _, cells in numbered])
    rows, preamble = [], []
    for line, cells in numbered:
        facts = {role: text for role, place in roles.items() if (text := _tidy(cells[place]))}
        if any(
            separator in facts.get(role, "") for role in (*KEYS, *NAMES) for separator in "\r\n"
        ):
            raise GraderError(
                f"{name}, row {line} has a line break in a name or id. "
                "Remove it, or close the row's quotation mark."
            )
        row = Row(_name(facts), _keys(facts, system, f"{name}, row {line}"), line, cells, facts)
        if system == "Canvas" and ("canvas" not in row.keys or row.name == "Student, Test"):
            preamble.append(cells)
        elif row.keys or row.name:
            rows.append(row)
    if not rows:
        raise GraderError(f"{name} lists no students under its header.")
    return Sheet(name, _distinct(rows, name), system, header, roles, preamble, data)


def _table(data: bytes, name: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The first row with the most known headers, under any reading, and the rows below it."""
    tops = [(list(islice(rows, _HEADER_WITHIN)), rows) for rows in readings(data, name)]
    headers = [
        (len(roles), top, rest, place)
        for top, rest in tops
        for place, cells in enumerate(top)
        if (roles := roles_of(cells)).keys() & {*KEYS, *NAMES}
    ]
    if not headers:
        raise GraderError(
            f"{name} has no header that names a student. It needs a column headed id, username, "
            "email or name. Download a Moodle worksheet in English, French, German or Spanish."
        )
    _, top, rest, place = max(headers, key=lambda candidate: candidate[0])
    header, numbered = top[place], []
    for line, cells in enumerate([*top[place + 1 :], *rest], place + 2):
        filled = [cell for cell in cells if squash(cell)]
        if not filled or cells == header or _is_footer(filled):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise GraderError(
                f"{name}, row {line} has more cells than the header. "
                "Give each column a header, and put quotes round a cell that holds a comma."
            )
        numbered.append((line, (cells + [""] * len(header))[: len(header)]))
    return header, numbered


def _is_footer(filled: list[str]) -> bool:
    numbers = all(re.fullmatch(r"[\d\s.,]+", cell) for cell in filled[1:])
    return numbers and bool(_FOOTER.match(filled[0]))


def _tidy(cell: str) -> str:
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", cell)).strip()
    if guarded := re.fullmatch(r"=\"(.*)\"|'([\d=+@-].*)", text):  # ways to keep a cell as text
        text = guarded[1] or guarded[2] or ""
    return "" if text.casefold() in _NOTHING else re.sub(r"[^\S\r\n]+", " ", text)


def _name(facts: Mapping[str, str]) -> str:
    name, first, last = (facts.get(role, "") for role in NAMES)
    if name and name == facts.get("participant"):
        return ""
    if first in name and last in name:
        return name
    # Beside a first name, "Name" is the family name, and the other way round.
    return " ".join(filter(None, [first, last or name] if first else [name, last]))


def _keys(facts: Mapping[str, str], system: str, where: str) -> dict[str, str]:
    keys = {}
    for kind in KEYS:
        key = facts.get(kind, "").removeprefix("#" if system == "Brightspace" else "")
        if _ROUNDED.fullmatch(key):
            raise GraderError(
                f"{where}: a spreadsheet has rounded an id to `{key}`. "
                "Use the file as it was downloaded, or format that column as text."
            )
        if kind == "participant" and key:
            if not (number := re.search(r"\d+$", key)):
                raise GraderError(f"{where}: `{key}` does not end in a participant number.")
            key = number[0]
        if key:
            keys[kind] = key.lower() if kind == "email" else re.sub(r"^(\d+)[.,]0$", r"\1", key)
    return keys


def _distinct(rows: list[Row], name: str) -> list[Row]:
    """Drops a row that repeats another, and refuses one that contradicts another."""
    seen: dict[tuple[str, str], Row] = {}
    kept = []
    for row in rows:
        keys = list(row.keys.items()) or [("name", row.name)]
        firsts = [(key, first) for key in keys if (first := seen.setdefault(key, row)) is not row]
        if not firsts:
            kept.append(row)
            continue
        (kind, key), first = firsts[0]
        if kind == "name" or first.facts != row.facts:
            raise GraderError(
                f"{name}, rows {first.line} and {row.line} both have `{key}`. "
                "Give each student one row, with an id of their own."
            )
    return kept
