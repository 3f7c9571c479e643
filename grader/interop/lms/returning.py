"""Writes the grade file that an LMS takes back: its own worksheet, with our grades in it."""

import codecs
import csv
import html
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook import Gradebook, Standing, rules
from grader.interop.formulas import as_text
from grader.interop.lms.columns import KEYS, official
from grader.interop.lms.feedback import scaled, summary
from grader.interop.lms.grade_column import GradeColumn, find_column
from grader.interop.lms.identity import Identities, refuse_foreign_sheet
from grader.interop.lms.people import Person
from grader.interop.lms.remarks import naming
from grader.interop.lms.worksheet import (
    Row,
    Sheet,
    keep_sheet,
    kept_sheet,
    open_sheet,
    read_sheet,
)
from grader.reports import write_reports
from grader.text import without_controls

_SIGNATURE = "Marks by question:"  # starts a comment that a later export may replace
# What becomes of a grade that a bonus takes over the maximum. The other systems accept it.
_OVER_MAXIMUM = {
    "Moodle": "Given the maximum, since Moodle drops a grade above it. Enter the rest of their "
    "bonus in an extra-credit item",
    "Brightspace": "Above the maximum, so tick Can Exceed on the grade item before you import",
}
_WORKSHEETS = {
    "Moodle": "Download grading worksheet, on the assignment's submissions page",
    "Canvas": "Export, in Grades",
    "Blackboard": "Work Offline, then Download, in the Grade Center",
    "Brightspace": "Export, in Grades, with both key fields and the names",
}


@dataclass(frozen=True)
class GradeFile:
    data: bytes  # CSV in UTF-8, with a byte-order mark if the worksheet had one
    released: list[Standing]  # those whose score is final, with or without a row
    notes: list[str]


def grade_file(
    book: Gradebook,
    name: str,
    system: str,
    worksheet: Path | None = None,
    column: str | None = None,
    zero_missing: bool = False,
) -> GradeFile:
    """Rows without a grade to give are left out, so the upload cannot disturb them."""
    outline, before = book.outline(name), book.standings(name)
    sheet = _sheet(book, before, name, system, worksheet, column)
    titles = [name, outline.title, *{s.lms["title"] for s in before if "title" in s.lms}]
    target = find_column(sheet, titles, column)
    times = sheet.times(book.course.settings.timezone)
    rows = _rows_by_student(book, name, sheet, remember=worksheet is not None)

    released, graded = [], {}
    named: dict[str, list[str]] = defaultdict(list)
    for standing in book.standings(name):
        row = rows.get(standing.student.id)
        who = str(Person(standing.student.name, {"id": standing.student.id}))
        if held := standing.held or (row and _outdated(book, standing, times.get(row))):
            named["Held back"].append(f"{who}, as {held}")
        elif standing.excused and system != "Canvas":
            named[f"Excused, which you must enter in {system}"].append(who)
        elif _sent_nothing(standing) and not zero_missing:
            named["Sent nothing, so given no grade (--zero-missing gives 0)"].append(who)
        else:
            released.append(standing)
            if row is None:
                named["Given no grade, as no row of the worksheet is surely theirs"].append(who)
            elif row.facts.get("changeable", "").lower() == "no":
                named["Locked in Moodle"].append(who)
            else:
                graded[row] = standing
                if system in _OVER_MAXIMUM and _exceeds(standing, target.maximum):
                    named[_OVER_MAXIMUM[system]].append(
                        f"{who}, {scaled(standing, target.maximum)}"
                    )
    header = sheet.header[target.place].strip()
    notes = [
        f"Grades for {len(graded)} of {len(sheet.rows)} students are in the column `{header}`."
    ]
    if target.maximum and outline.max_score not in (0, target.maximum):
        notes.append(f"Scores out of {outline.max_score:g} are scaled to its {target.maximum:g}.")
    notes += [f"{why}:" + "".join(f"\n  {who}" for who in all_) for why, all_ in named.items()]
    notes += naming("Members' grades differ in", _uneven_groups(released))
    marked = sheet.data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    data = _write(sheet, target, graded).encode("utf-8-sig" if marked else "utf-8")
    return GradeFile(data, released, notes)


def _sheet(
    book: Gradebook,
    standings: Sequence[Standing],
    name: str,
    system: str,
    worksheet: Path | None,
    column: str | None,
) -> Sheet:
    sheet = open_sheet(worksheet) if worksheet else kept_sheet(book, name, system)
    downloaded = [
        Person(s.student.name, dict(s.lms)) for s in standings if s.lms.get("system") == system
    ]
    if (
        sheet is None
        and (users := [s for s in standings if "canvas" in s.lms])
        and system == "Canvas"
    ):
        return _canvas_sheet(users, column or name)
    if sheet is None or sheet.system != system:
        cause = f"{sheet.name} is not" if sheet else "The grades go back in"
        raise GraderError(
            f"{cause} {system}'s own worksheet. Get it with {_WORKSHEETS[system]}, "
            "and give it with --worksheet."
        )
    refuse_foreign_sheet(sheet, downloaded)
    return sheet


def _canvas_sheet(standings: Iterable[Standing], title: str) -> Sheet:
    """Canvas needs only its user ids, and finds the assignment by its title or offers a new one."""
    header = ["Student", "ID", "Section", f"{title} (0)"]
    rows = [[s.student.name, s.lms["canvas"], "", ""] for s in standings]
    return read_sheet(_csv([header, *rows]).encode(), "Canvas's download")


def _rows_by_student(book: Gradebook, name: str, sheet: Sheet, remember: bool) -> dict[str, Row]:
    identities = Identities(book, name)
    identities.join(sheet)
    if not remember:
        return {who: row for row, member in identities.by_row.items() for who in member.stored_as}
    members = list(identities.by_row.values())
    identities.settle(members, username_first=sheet.system == "Blackboard")
    identities.save(members)
    keep_sheet(book, name, sheet)
    if any(old != member.id for member in members for old in member.stored_as):
        write_reports(book.course, name)
    return {member.id: row for row, member in identities.by_row.items()}


def _outdated(book: Gradebook, standing: Standing, listed: datetime | None) -> str:
    """Why the worksheet's time of submission shows that the score may be wrong."""
    if not listed or not listed.tzinfo or standing.excused:
        return ""
    if standing.missing:
        return "the worksheet shows a submission that was not graded" * _sent_nothing(standing)
    policy, graded = book.course.settings.late, standing.submitted_at
    if graded and listed.timestamp() - graded.timestamp() > timedelta(minutes=1).total_seconds():
        return "the worksheet shows a later submission: grade a new download"
    if not graded and policy.percent_per_day and rules.days_late(listed, standing.due, policy):
        return "the worksheet shows a late submission: run `grader grade` with it"
    return ""


def _sent_nothing(standing: Standing) -> bool:
    marked = any(q.mark and (q.mark.score is not None or q.items) for q in standing.questions)
    return standing.missing and not marked and not standing.excused


def _exceeds(standing: Standing, maximum: float | None) -> bool:
    return float(scaled(standing, maximum)) > round(maximum or standing.max_score, 2)


def _uneven_groups(standings: Iterable[Standing]) -> list[str]:
    scores = defaultdict(set)
    for standing in standings:
        if "team" in standing.lms and not standing.excused:
            scores[standing.lms["team"]].add(standing.score)
    return [team for team in scores if len(scores[team]) > 1]


def _write(sheet: Sheet, target: GradeColumn, graded: Mapping[Row, Standing]) -> str:
    # The LMS reads these cells back, so they stay as they are.
    exact = {target.comment, *(sheet.roles.get(kind) for kind in KEYS if kind != "email")}
    header = [official(cell) for cell in sheet.header]
    header[target.place] = header[target.place].removesuffix(" (0)")
    table = [header, *(row for row in sheet.preamble if not row[sheet.roles["canvas"]].strip())]
    for row in sheet.rows:
        if standing := graded.get(row):
            cells = [
                cell if place in exact and not cell.startswith("=") else as_text(cell)
                for place, cell in enumerate(row.cells)
            ]
            for kind in sheet.roles.keys() & {"number", "username"}:
                cells[sheet.roles[kind]] = _with_zeros(cells[sheet.roles[kind]], standing, kind)
            cells[target.place] = "EX" if standing.excused else scaled(standing, target.maximum)
            if capped := sheet.system == "Moodle" and _exceeds(standing, target.maximum):
                cells[target.place] = f"{target.maximum:.2f}"
            if (at := target.comment) and (not cells[at] or _SIGNATURE in cells[at][:80]):
                cells[at] = _comment(standing, target.maximum, capped)
            table.append(cells)
    # Moodle reads a backslash before a closing quote as an escape.
    return _csv([[c + " " * c.endswith("\\") for c in (r[p] for p in target.kept)] for r in table])


def _with_zeros(cell: str, standing: Standing, kind: str) -> str:
    """Puts back the leading zeros that a spreadsheet took from an id."""
    known = (standing.lms.get(kind, ""), standing.student.id)
    return next((key for key in known if key[:1] == "0" and key.lstrip("0") == cell != ""), cell)


def _comment(standing: Standing, maximum: float | None, capped: bool) -> str:
    """The LMS shows it as HTML."""
    text = "\n".join([_SIGNATURE, *summary(standing, maximum)])
    if capped:
        text += f" The grade here cannot exceed {maximum:g}."
    return "<br>".join(html.escape(without_controls(text)).splitlines())


def _csv(rows: Iterable[Sequence[str]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
