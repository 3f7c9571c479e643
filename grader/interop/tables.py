"""An assignment's scores, or the course's totals, as CSV, JSON or a workbook."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from grader.errors import GraderError
from grader.gradebook import Gradebook, QuestionStanding, Standing, Total
from grader.grading.whole_class import is_outdated
from grader.interop.formulas import as_text
from grader.interop.lms import course_totals
from grader.interop.lms.grades import differing
from grader.results.record import Outline, Verdict
from grader.settings import Settings
from grader.text import CONTROLS, without_controls

_PERSON = ["id", "name", "email"]
_OUTCOME = ["penalty", "score", "max_score", "submitted_at", "days_late", "status", "held"]
_WIDEST = 60  # characters in a workbook's column
_Row = TypeVar("_Row", Standing, Total)


@dataclass(frozen=True)
class Table:
    rows: list[list[Any]]  # the header, and one for each student
    document: dict[str, Any]  # the same with all its detail, for JSON

    def csv(self) -> bytes:
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerows(map(_csv_cell, row) for row in self.rows)
        return text.getvalue().encode()

    def json(self) -> bytes:
        text = json.dumps(self.document, indent=2, ensure_ascii=False) + "\n"
        # That escapes only the first 32 control characters.
        return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text).encode()

    def xlsx(self) -> bytes:
        import openpyxl
        from openpyxl.utils import get_column_letter

        workbook = openpyxl.Workbook()
        sheet = workbook.worksheets[0]
        for row in self.rows:
            sheet.append([without_controls(c) if isinstance(c, str) else c for c in row])
        sheet.title, sheet.freeze_panes, sheet.auto_filter.ref = "Grades", "C2", sheet.dimensions
        for number, column in enumerate(sheet.columns, 1):
            longest = max(len(str(cell.value or "")) for cell in column)
            sheet.column_dimensions[get_column_letter(number)].width = min(longest, _WIDEST) + 4
            for cell in column:
                if cell.data_type in ("f", "e"):  # what openpyxl took for a formula or error
                    cell.data_type, cell.quotePrefix = "s", True
        workbook.save(data := io.BytesIO())
        return data.getvalue()


def table_of(book: Gradebook, name: str | None) -> tuple[Table, list[str]]:
    """One assignment's table, or the course's, and notes on what in it is not final."""
    names = [name] if name else book.assignments()
    if name:
        outline, disputes = book.outline(name), _disputes(book, names)
        standings = [_with_disputes(standing, disputes) for standing in book.standings(name)]
        table = _assignment_table(outline, standings, book.metrics(outline))
    elif names:
        disputes = _disputes(book, names)
        totals = [_with_disputes(total, disputes) for total in course_totals(book)]
        table = _course_table(names, totals, book.course.settings)
    else:
        raise GraderError("Nothing is graded yet. Run `grader grade NAME SUBMISSIONS`.")
    notes = [
        f"`{each}` has changed since some of the work was graded. Run `grader grade {each}`."
        for each in names
        if _may_be_outdated(book, each)
    ]
    if held := sum(bool(student["held"]) for student in table.document["students"]):
        notes.append(f"{held} of the scores are not final. `held` says why.")
    return table, notes


def _disputes(book: Gradebook, names: Sequence[str]) -> dict[str, list[str]]:
    """By student, the LMS's grades that are not ours. Only staff know which of the two is meant."""
    found: dict[str, list[str]] = {}
    for name in names:
        for standing in book.standings(name):
            if grades := differing(standing):
                why = f"{name}: the LMS had another grade when last seen ({grades})"
                found.setdefault(standing.student.id, []).append(why)
    return found


def _with_disputes(row: _Row, disputes: Mapping[str, list[str]]) -> _Row:
    reasons = [row.held, *disputes.get(row.student.id, ())]
    return replace(row, held="; ".join(filter(None, reasons)))


def _may_be_outdated(book: Gradebook, name: str) -> bool:
    try:
        return is_outdated(book, name)
    except GraderError:  # an edit broke the solution, which must not lock the scores in
        return True


def _assignment_table(
    outline: Outline, standings: Sequence[Standing], metrics: Mapping[str, Mapping[str, float]]
) -> Table:
    students = [
        _student(standing)
        | {"metrics": {name: values.get(standing.student.id) for name, values in metrics.items()}}
        for standing in standings
    ]
    outcome = list(_OUTCOME)
    if any(standing.late_days for standing in standings):
        outcome += ["free_days_used", "free_days_left"]
    if any(standing.counts_as != "latest" for standing in standings):
        outcome += ["attempt", "attempts"]
    rows = [_header((question.name for question in outline.questions), [*outcome, *metrics])]
    rows += [
        [
            *(student[key] for key in _PERSON),
            *(None if q.verdict.pending else q.score for q in standing.questions),
            *(student[key] for key in outcome),
            *student["metrics"].values(),
        ]
        for student, standing in zip(students, standings, strict=True)
    ]
    document = {"assignment": outline.name, "max_score": outline.max_score, "students": students}
    return Table(rows, document)


def _course_table(names: Sequence[str], totals: Sequence[Total], settings: Settings) -> Table:
    outcome = {"percent": "percent", "held": "held"}  # a Total's fields, by column
    if any(category.drop_lowest for category in settings.categories.values()):
        outcome["dropped"] = "dropped"
    if settings.late.free_days:
        outcome["free_days_left"] = "late_days_left"
    students, rows = [], [_header(names, list(outcome))]
    for total in totals:
        person, scores = asdict(total.student), {name: total.scores[name] for name in names}
        facts = {column: getattr(total, field) for column, field in outcome.items()}
        students.append(person | {"scores": scores} | facts)
        cells = (", ".join(fact) if isinstance(fact, tuple) else fact for fact in facts.values())
        rows.append([*person.values(), *scores.values(), *cells])
    return Table(rows, {"assignments": list(names), "students": students})


def _header(scores: Iterable[str], last: list[str]) -> list[Any]:
    """A question that is called `name` or `score` must not repeat a column's header."""
    return [*_PERSON, *(f"{s} (points)" if s in _PERSON + last else s for s in scores), *last]


def _csv_cell(cell: object) -> object:
    if isinstance(cell, float):
        return f"{cell:.10g}"
    return as_text(cell) if isinstance(cell, str) else cell


def _student(standing: Standing) -> dict[str, Any]:
    time = standing.submitted_at
    return asdict(standing.student) | {
        "score": None if standing.faulty or standing.excused else float(standing.score),
        "max_score": standing.max_score,
        "penalty": standing.penalty,
        "submitted_at": time.isoformat(timespec="seconds") if time else None,
        "days_late": standing.days_late,
        "free_days_used": standing.late_days and standing.late_days.spent,
        "free_days_left": standing.late_days and standing.late_days.left,
        "attempt": None if standing.missing else standing.counts_as,
        "attempts": standing.attempts,
        "status": _status(standing),
        "held": standing.held,
        "questions": [_question(question) for question in standing.questions],
    }


def _status(standing: Standing) -> str:
    if standing.excused:
        return "excused"
    if standing.held:
        return "held"
    return "missing" if standing.missing else "graded"


def _question(question: QuestionStanding) -> dict[str, Any]:
    return {
        "name": question.name,
        "verdict": question.verdict.value,
        "score": None if question.verdict is Verdict.GRADER_FAULT else float(question.score),
        "max_score": float(question.max_score),
        "bonus": question.bonus,
        "comments": list(question.comments),
    }
