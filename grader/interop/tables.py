"""An assignment's scores, or the course's totals, as CSV, JSON or a workbook."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

import pandas as pd

from grader.gradebook import QuestionStanding, Standing, Total
from grader.interop.formulas import as_text
from grader.results.record import Outline, Verdict
from grader.settings import Settings
from grader.text import CONTROLS, without_controls

_PERSON = ["id", "name", "email"]
_OUTCOME = ["penalty", "score", "max_score", "submitted_at", "days_late", "status", "held"]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # one row for each student
    document: dict[str, Any]  # the same with all its detail, for JSON

    def csv(self) -> bytes:
        frame = self.frame.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
        text = frame.rename(columns=as_text).to_csv(index=False, float_format="%.10g")
        return text.encode()

    def json(self) -> bytes:
        text = json.dumps(self.document, indent=2, ensure_ascii=False) + "\n"
        # That escapes only the first 32 control characters.
        return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text).encode()

    def xlsx(self) -> bytes:
        with pd.ExcelWriter(data := io.BytesIO(), engine="openpyxl") as writer:
            frame = self.frame.map(lambda c: without_controls(c) if isinstance(c, str) else c)
            frame.to_excel(writer, sheet_name="Grades", index=False, freeze_panes=(1, 2))
            sheet = writer.sheets["Grades"]
            sheet.auto_filter.ref = sheet.dimensions
            for column in sheet.columns:
                longest = max(len(str(cell.value or "")) for cell in column)
                sheet.column_dimensions[column[0].column_letter].width = min(longest, 60) + 4
                for cell in column:
                    if cell.data_type in ("f", "e"):  # what openpyxl took for a formula or error
                        cell.data_type, cell.quotePrefix = "s", True
        return data.getvalue()


def assignment_table(
    outline: Outline, standings: Sequence[Standing], metrics: Mapping[str, Mapping[str, float]]
) -> Table:
    """`metrics` is as `Gradebook.metrics` gives them."""
    students = [
        _student(standing)
        | {"metrics": {name: values.get(standing.student.id) for name, values in metrics.items()}}
        for standing in standings
    ]
    # A rule's columns appear only where it is in use.
    outcome = _OUTCOME + ["free_days_used", "free_days_left"] * any(s.late_days for s in standings)
    outcome += ["attempt", "attempts"] * any(s.counts_as != "latest" for s in standings)
    rows = [
        [
            *(student[key] for key in _PERSON),
            *(None if q.verdict.pending else q.score for q in standing.questions),
            *(student[key] for key in outcome),
            *student["metrics"].values(),
        ]
        for student, standing in zip(students, standings, strict=True)
    ]
    document = {"assignment": outline.name, "max_score": outline.max_score, "students": students}
    return Table(_frame(rows, (q.name for q in outline.questions), [*outcome, *metrics]), document)


def course_table(names: Sequence[str], totals: Sequence[Total], settings: Settings) -> Table:
    last = ["percent", "held"]
    last += ["dropped"] * any(category.drop_lowest for category in settings.categories.values())
    last += ["free_days_left"] * bool(settings.late.free_days)
    students, rows = [], []
    for t in totals:
        facts = {"percent": t.percent, "held": t.held, "free_days_left": t.late_days_left}
        listed, joined = facts | {"dropped": t.dropped}, facts | {"dropped": ", ".join(t.dropped)}
        scores = {name: t.scores[name] for name in names}
        students.append(asdict(t.student) | {"scores": scores} | {key: listed[key] for key in last})
        rows.append([*astuple(t.student), *scores.values(), *(joined[key] for key in last)])
    document = {"assignments": list(names), "students": students}
    return Table(_frame(rows, names, last), document)


def _frame(rows: list[list[Any]], scores: Iterable[str], last: list[str]) -> pd.DataFrame:
    headers = [f"{name} (points)" if name in _PERSON + last else name for name in scores]
    return pd.DataFrame(rows, columns=[*_PERSON, *headers, *last])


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
