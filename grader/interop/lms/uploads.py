"""Writes the grade file that an LMS takes back: its own worksheet, with our grades in it."""

import codecs
import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook import Gradebook, Standing, rules
from grader.grading.whole_class import refuse_outdated
from grader.interop.formulas import as_text
from grader.interop.lms import moodle
from grader.interop.lms.columns import KEYS, official
from grader.interop.lms.deadlines import note_worksheet
from grader.interop.lms.grade_column import GradeColumn, find_column
from grader.interop.lms.grades import (
    Notices,
    Sent,
    as_html,
    grade_of,
    is_final,
    note_kept,
    sent_nothing,
)
from grader.interop.lms.identity import Identities, refuse_foreign_sheet
from grader.interop.lms.notes import naming
from grader.interop.lms.people import Person
from grader.interop.lms.systems import SYSTEMS
from grader.interop.lms.worksheet import Row, Sheet, keep_sheet, kept_sheet, open_sheet
from grader.reports import write_reports

_OTHER_GRADE = (
    "Left alone, as the worksheet has a grade that did not come from here (to send ours, "
    "empty that cell and give the file with --worksheet)"
)


@dataclass(frozen=True)
class GradeFile:
    data: bytes  # CSV in UTF-8, with a byte-order mark if the worksheet had one
    comments: bytes  # a second upload, where the first had to leave out the comment column
    released: list[Standing]  # those whose reports may go too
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
    refuse_outdated(book, name)
    sheet = _sheet(book, before, name, system, worksheet, column)
    titles = [name, outline.title, *{s.lms["title"] for s in before if "title" in s.lms}]
    target = find_column(sheet, titles, column)
    times = sheet.times(book.course.settings.timezone)
    released, notices = [], Notices()
    rows = _rows_by_student(book, name, sheet, notices, is_new=worksheet is not None)

    graded: dict[Row, list[str]] = {}
    commented: dict[Row, list[str]] = {}  # those that have no teacher's comment
    with book.atomic():
        standings = book.standings(name)
        for standing in standings:
            row = rows.get(standing.student.id)
            if row and not standing.held:
                standing = replace(standing, held=_disagreement(book, standing, times.get(row)))
            there = target.grade_in(row) if row else ""
            if not is_final(standing, system, zero_missing, there, notices):
                if not standing.held:
                    note_kept(book, name, standing, there, target.maximum)
                continue
            if row is None and "anonymous" in standing.lms:
                notices.add(
                    "Given no grade, as Canvas imports none while it hides names", standing.student
                )
                released.append(standing)
            elif row is None:
                notices.add(
                    "Given no grade, as no row of the worksheet is surely theirs", standing.student
                )
            elif row.facts.get("changeable", "").lower() in ("no", "nein", "non"):
                notices.add("Locked in Moodle", standing.student)
                note_kept(book, name, standing, there, target.maximum)
            else:
                grade = grade_of(standing, system, target.maximum, notices)
                comment = as_html(grade.comment)
                theirs = row.cells[target.comment] if target.comment else ""
                sent = Sent.to(standing, theirs).including(grade.value, comment)
                kept = "" if sent.owns_grade(there) else there
                note_kept(book, name, standing, kept, target.maximum)
                if kept:
                    notices.add(
                        _OTHER_GRADE, standing.student, f"{there} there and {grade.value} here"
                    )
                    continue
                released.append(standing)
                graded[row] = cells = _cells(sheet, target, row, standing, grade.value)
                if target.comment and sent.owns_comment(theirs):
                    cells[target.comment], commented[row] = comment, cells
                book.enrol(name, standing.student, sent.as_fact())

    header = sheet.header[target.place].strip()
    notes = [
        f"Grades for {len(graded)} of {len(sheet.rows)} students are in the column `{header}`."
    ]
    if target.maximum and outline.max_score not in (0, target.maximum):
        notes.append(f"Scores out of {outline.max_score:g} are scaled to its {target.maximum:g}.")
    notes += notices.notes() + naming("Members' grades differ in", _uneven_groups(released))
    if any(standing.held for standing in standings):
        notes.append(
            "Settle those who are held back, with `grader review` for marks, then export again."
        )
    if system == "Moodle":
        notes += _unseen(sheet, graded)
    if not (system == "Moodle" and target.comment and len(commented) < len(graded)):
        return GradeFile(_write(sheet, target, graded), b"", released, notes)
    # The worksheet shows a comment without its HTML, and an upload would store it so.
    notes += naming(
        "To keep a teacher's comment, the grades go without the comment column, for",
        (row for row in graded if row not in commented),
    )
    bare = replace(target, kept=[place for place in target.kept if place != target.comment])
    comments = _write(sheet, target, commented) if commented else b""
    return GradeFile(_write(sheet, bare, graded), comments, released, notes)


def _unseen(sheet: Sheet, rows: Iterable[Row]) -> list[str]:
    unreleased = "workflow" in sheet.roles and any(
        r.facts.get("workflow") != "Released" for r in rows
    )
    blind = not any(row.name for row in sheet.rows)
    return [moodle.UNRELEASED] * unreleased + [moodle.UNREVEALED] * blind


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
    has_ids = downloaded or any("canvas" in s.lms for s in standings)
    if sheet is None and system == "Canvas" and has_ids:
        return _canvas_sheet(standings, column or name)
    if sheet is None or sheet.system != system:
        cause = f"{sheet.name} is not" if sheet else "The grades go back in"
        raise GraderError(
            f"{cause} {system}'s own worksheet. Get it with {SYSTEMS[system].worksheet}, "
            "and give it with --worksheet."
        )
    refuse_foreign_sheet(sheet, downloaded)
    return sheet


def _canvas_sheet(standings: Iterable[Standing], title: str) -> Sheet:
    """Canvas needs only its user ids, and finds the assignment by its title or offers a new one."""
    header = ["Student", "ID", "Section", f"{title} (0)"]  # `_write` takes the (0) off
    rows = [
        Row(s.student.name, {"canvas": user}, cells=[s.student.name, user, "", ""])
        for s in standings
        if (user := s.lms.get("canvas"))
    ]
    roles = {"name": 0, "canvas": 1, "section": 2}
    return Sheet("Canvas's download", rows, "Canvas", header, roles)


def _rows_by_student(
    book: Gradebook, name: str, sheet: Sheet, notices: Notices, is_new: bool
) -> dict[str, Row]:
    """A new sheet is stored, with what it says of who is who and of their deadlines."""
    identities = Identities(book, name)
    identities.join(sheet)
    members = list(identities.by_row.values())
    if is_new:
        identities.give_ids(members, username_first=sheet.system == "Blackboard")
        identities.save(members)
        keep_sheet(book, name, sheet)
        rows = news = {member.id: row for row, member in identities.by_row.items()}
    else:
        rows = {who: row for row, member in identities.by_row.items() for who in member.stored_as}
        # A deadline that is already known may be from a pull, and newer than the kept sheet.
        known = {s.student.id for s in book.standings(name) if "deadline" in s.lms}
        news = {who: row for who, row in rows.items() if who not in known}
    renamed = is_new and any(old != m.id for m in members for old in m.stored_as)

    def moved(other: str, now: Standing, before: float) -> None:
        why = f"Late days moved these scores in `{other}`, so export it again"
        notices.add(why, now.student, f"{before:.4g} to {now.score:.4g}")

    if note_worksheet(book, name, sheet, news) or renamed:
        write_reports(book.course, name, moved=moved)
    return rows


def _disagreement(book: Gradebook, standing: Standing, listed: datetime | None) -> str:
    """Why the worksheet's time of submission shows that the score may be wrong."""
    if not listed or not listed.tzinfo or standing.excused:
        return ""
    if standing.missing:
        ungraded = "the worksheet shows a submission that was not graded"
        return ungraded if sent_nothing(standing) else ""
    policy, graded = book.course.settings.late, standing.last_submitted_at
    if graded and listed.timestamp() - graded.timestamp() > 60:  # Moodle shows no seconds
        return "the worksheet shows a later submission: grade a new download with it"
    if not graded and policy.percent_per_day and rules.days_late(listed, standing.due, policy):
        return "the worksheet shows a late submission: run `grader grade` with it"
    return ""


def _uneven_groups(standings: Iterable[Standing]) -> list[str]:
    scores = defaultdict(set)
    for standing in standings:
        if "team" in standing.lms and not standing.excused:
            scores[standing.lms["team"]].add(standing.score)
    return [team for team in scores if len(scores[team]) > 1]


def _cells(
    sheet: Sheet, target: GradeColumn, row: Row, standing: Standing, value: str
) -> list[str]:
    # The LMS reads these cells back, so they stay as they are.
    exact = {target.comment, *(sheet.roles.get(kind) for kind in KEYS if kind != "email")}
    cells = [
        cell if place in exact and not cell.startswith("=") else as_text(cell)
        for place, cell in enumerate(row.cells)
    ]
    for kind in sheet.roles.keys() & {"number", "username"}:
        cells[sheet.roles[kind]] = _with_zeros(cells[sheet.roles[kind]], standing, kind)
    cells[target.place] = value
    return cells


def _write(sheet: Sheet, target: GradeColumn, graded: Mapping[Row, list[str]]) -> bytes:
    header = [official(cell) for cell in sheet.header]
    header[target.place] = header[target.place].removesuffix(" (0)")
    table = [header, *(row for row in sheet.preamble if not row[sheet.roles["canvas"]].strip())]
    table += [graded[row] for row in sheet.rows if row in graded]
    # Moodle reads a backslash before a closing quote as an escape.
    rows = ([row[at] + " " * row[at].endswith("\\") for at in target.kept] for row in table)
    csv.writer(text := io.StringIO()).writerows(rows)
    marked = sheet.data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return text.getvalue().encode("utf-8-sig" if marked else "utf-8")


def _with_zeros(cell: str, standing: Standing, kind: str) -> str:
    """Puts back the leading zeros that a spreadsheet took from an id."""
    known = (standing.lms.get(kind, ""), standing.student.id)
    return next((key for key in known if key[:1] == "0" and key.lstrip("0") == cell != ""), cell)
