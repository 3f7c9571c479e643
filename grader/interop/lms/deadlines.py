"""What a download shows of each student's deadline in the LMS."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from grader.gradebook import Gradebook, LmsDeadline
from grader.interop.lms.people import unaccented
from grader.interop.lms.times import read_time
from grader.interop.lms.worksheet import Row, Sheet

_MINUTE = timedelta(minutes=1)
# In Moodle's Status, only an extension has a date, and only lateness has a length of time.
_EXTENSION = re.compile(r":\s+(?P<date>((?! - ).)*\d{4}.*?)( - | -$|$)")
_UNITS = {
    r"years?|jahre?|ans?|annees?|anos?": timedelta(days=365),
    r"days?|tage?|jours?|dias?": timedelta(days=1),
    r"hours?|stunden?|heures?|horas?": timedelta(hours=1),
    r"min\w*": _MINUTE,
    r"se[ckg]\w*|s": timedelta(seconds=1),
}


def note_worksheet(book: Gradebook, name: str, sheet: Sheet, rows: Mapping[str, Row]) -> bool:
    """Stores what Moodle's worksheet shows for these students. True if any of it is new."""
    settings, changed = book.course.settings, False
    if sheet.system != "Moodle" or settings.timezone is None:
        return False
    times, dues = sheet.times(settings.timezone), sheet.times(settings.timezone, "due")
    # With any override, the sheet lists everyone's due date, and does not say which is the usual.
    counts = Counter(dues.get(row) for row in sheet.rows)
    usual = settings.of(name).due
    if usual is None or usual not in list(counts):
        usual = counts.most_common(1)[0][0]
    for standing in book.standings(name):
        if (row := rows.get(standing.student.id)) is None:
            continue
        known, status = LmsDeadline.among(standing.lms), row.facts.get("status", "")
        if until := _extension(status, settings.timezone):
            shown = LmsDeadline(until, until, personal=True)
        elif "due" in sheet.roles:
            shown = LmsDeadline(dues.get(row), dues.get(row), personal=dues.get(row) != usual)
        else:
            shown = _implied(status, times[row]) if status and row in times else LmsDeadline()
            if not known.personal and known.exact and _allows(shown, known.exact):
                continue
        if shown != known:
            book.enrol(name, standing.student, shown.as_fact())
            changed = True
    return changed


def of_canvas(late: bool, time: datetime, due: datetime | None) -> LmsDeadline:
    """Canvas's file names say whether work is late, but not by how much."""
    if not late:
        return LmsDeadline(earliest=time)
    within_the_minute = due and timedelta(0) <= time - due < _MINUTE
    return LmsDeadline(latest=due if within_the_minute else time - _MINUTE)


def _extension(status: str, zone: ZoneInfo) -> datetime | None:
    with suppress(ValueError):  # then work that seems late is held, as Moodle has it on time
        if found := _EXTENSION.search(status):
            return read_time(found["date"], zone)
    return None


def _implied(status: str, time: datetime) -> LmsDeadline:
    """Moodle cuts a time off at the minute, and lateness after its two largest units."""
    text, time = unaccented(_EXTENSION.sub("", status)).lower(), time.astimezone(UTC)
    units = list(_UNITS.values())
    parts = [
        (place, int(found[1]) * units[place])
        for place, words in enumerate(_UNITS)
        if (found := re.search(rf"\b(\d{{1,3}})\s(?:{words})\b", text))
    ]
    if not parts:
        return LmsDeadline(earliest=time)
    late = sum((length for _, length in parts), timedelta())
    rounding = units[min(parts[0][0] + 1, len(units) - 1)]
    return LmsDeadline(time - late - rounding, time - late + _MINUTE)


def _allows(bounds: LmsDeadline, time: datetime) -> bool:
    return (bounds.earliest or time) <= time <= (bounds.latest or time)
