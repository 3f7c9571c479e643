"""Finds where an LMS's worksheet takes one assignment's grade, and on what scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from grader.errors import GraderError, choices
from grader.interop.lms.columns import GRADE_HEADERS, KEYS, NAMES
from grader.interop.lms.grades import EXCUSED
from grader.interop.lms.people import squash, words
from grader.interop.lms.worksheet import Row, Sheet

# The last point or comma is the decimal mark, as it is to Canvas.
_NUMBER = re.compile(
    r"(?P<whole>\d(?:[\d.,]*?\d)??)(?:[.,](?P<part>\d+))?(?P<power>E\+\d\d?)?(?![.,]?\d)"
)


@dataclass(frozen=True)
class GradeColumn:
    place: int
    kept: list[int]  # the columns to upload: any other grade would overwrite a newer one
    maximum: float | None
    comment: int | None = None

    def grade_in(self, row: Row) -> str:
        """What is there already, written as a `Grade`'s value. "Needs Grading" is no grade."""
        cell = "".join(row.cells[self.place].split())
        if number := _NUMBER.search(cell):
            return f"{_value(number):.2f}"
        return EXCUSED if cell.upper() == EXCUSED else ""


def find_column(sheet: Sheet, titles: Sequence[str], chosen: str | None) -> GradeColumn:
    """`titles` are what the assignment may be called there."""
    if sheet.system == "Moodle":
        return _moodle_column(sheet)
    form = GRADE_HEADERS[sheet.system]
    grades = {
        p: m for p, header in enumerate(sheet.header) if (m := form.fullmatch(header.strip()))
    }
    place = _choose(sheet, grades, titles, chosen)
    if sheet.system == "Canvas":
        points = [row[place] for row in sheet.preamble if "pointspossible" in map(squash, row)]
        in_order = ("name", "last", "first", "canvas", "number", "username", "section")
        kept = [sheet.roles[role] for role in in_order if role in sheet.roles]
        return GradeColumn(place, [*kept, place], _maximum(points[0] if points else "", sheet))
    people = {sheet.roles[role] for role in (*KEYS, *NAMES, "end") if role in sheet.roles}
    # Blackboard's four comment columns follow their grade's, and start with Grading Notes.
    own = {squash(h): p for p, h in enumerate(sheet.header[place + 1 : place + 5], place + 1)}
    comment, own_places = None, {place}
    if own.get("gradingnotes") == place + 1:
        comment, own_places = own.get("feedbacktolearner"), {place, *own.values()}
    maximum = _maximum(grades[place]["maximum"] or "", sheet)
    return GradeColumn(place, sorted(people | own_places), maximum, comment)


def _moodle_column(sheet: Sheet) -> GradeColumn:
    roles = sheet.roles
    if not roles.keys() >= {"grade", "graded"}:
        raise GraderError(
            f"Moodle needs the columns Grade and Last modified (grade), and {sheet.name} lacks "
            "one. Download the grading worksheet again, and give it with --worksheet."
        )
    maximum = _maximum(sheet.rows[0].facts.get("maximum", ""), sheet)
    if not maximum:
        raise GraderError(
            f"There is no Maximum grade in {sheet.name}, as when Moodle grades on a scale. "
            "Set the assignment's grade type to Point, and give a new --worksheet."
        )
    return GradeColumn(
        roles["grade"], list(range(len(sheet.header))), maximum, roles.get("feedback")
    )


def _choose(
    sheet: Sheet, grades: dict[int, re.Match[str]], titles: Sequence[str], chosen: str | None
) -> int:
    wanted = [chosen] if chosen else titles
    for title in filter(squash, wanted):
        named = [
            p for p, m in grades.items() if squash(title) in (squash(m["title"]), squash(m[0]))
        ]
        if len(named) == 1:
            return named[0]
    if not grades:
        raise GraderError(
            f"There is no grade column in {sheet.name}. Create the assignment in {sheet.system}, "
            "download its grades, and give that file with --worksheet."
        )
    headers = [match[0] for match in grades.values()]
    if chosen:
        raise GraderError(f"No one column is called `{chosen}`. {choices(chosen, headers)}")
    # A looser fit must not overwrite what may be another assignment's grades.
    mentions = [p for p, m in grades.items() if _mentions(m["title"], titles[0])]
    likely = mentions or list(grades)
    if len(likely) == 1 and not any(_has_grade(row, likely[0]) for row in sheet.rows):
        return likely[0]
    raise GraderError(
        f"No one column of {sheet.name} is called `{titles[0]}`. "
        f"Name it with --column, from: {', '.join(headers)}."
    )


def _mentions(title: str, name: str) -> bool:
    return f" {' '.join(words(name))} " in f" {' '.join(words(title))} "


def _has_grade(row: Row, place: int) -> bool:
    return bool(re.search(r"\d", row.cells[place]))


def _maximum(text: str, sheet: Sheet) -> float | None:
    if not (text := "".join(text.split())):
        return None
    if not (number := _NUMBER.fullmatch(text)):
        raise GraderError(f"The maximum grade in {sheet.name}, `{text}`, is not a number.")
    return _value(number)


def _value(number: re.Match[str]) -> float:
    whole = re.sub("[.,]", "", number["whole"])
    return float(f"{whole}.{number['part'] or 0}{number['power'] or ''}")
