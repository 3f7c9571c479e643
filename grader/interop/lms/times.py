"""Reads the times that LMSs and spreadsheets write. Doubt is settled in the student's favour."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from grader.interop.lms.people import unaccented

_MONTHS = (
    "januar janvier enero",
    "februar fevrier febrero",
    "marz mars marzo",
    "avril abril",
    "mai mayo",
    "juni juin junio",
    "juli juillet julio",
    "aout agosto",
    "septembre septiembre",
    "oktober octobre octubre",
    "novembre noviembre",
    "dezember decembre diciembre",
)
_FILLER = re.compile(
    r"(?i)\b(montag|dienstag|mittwoch|donnerstag|freitag|samstag|sonntag|lundi|mardi|mercredi"
    r"|jeudi|vendredi|samedi|dimanche|lunes|martes|miercoles|jueves|viernes|sabado|domingo"
    r"|de|uhr|o'clock)\b|(UTC|GMT)\s*(?=[+-])"  # dateutil would read UTC+1 as an hour behind
)
_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
_EXCEL_DAYS = re.compile(r"[3-6]\d{4}([.,]\d+)?")
_zone_names = cache(available_timezones)
_FORM = "Write it as 2027-03-25 17:00."


class _Languages(parser.parserinfo):
    MONTHS = [  # noqa: RUF012
        (*english, *others.split())  # type: ignore[misc]
        for english, others in zip(parser.parserinfo.MONTHS, _MONTHS, strict=True)
    ]


_PARSER = parser.parser(_Languages())


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What a column's own dates, such as 25/03/2027, prove about the rest. None if nothing."""
    dates = [(int(m[1]), int(m[3])) for text in texts if (m := _NUMERIC.search(text))]
    proofs = {first > 12 for first, second in dates if max(first, second) > 12}
    return proofs.pop() if len(proofs) == 1 else None


def read_time(text: str, zone: ZoneInfo | None, day_first: bool | None = None) -> datetime:
    """In `zone` unless it states its own, so naive only without either. Raises ValueError.

    A bare date is the start of its day, and an hour that the clocks repeat is the earlier one.
    """
    if _EXCEL_DAYS.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86400)
        return datetime(1899, 12, 30, tzinfo=zone) + timedelta(seconds=seconds)
    *words, last = text.split() or [""]
    if "/" in last and last in _zone_names():  # as nbgrader may write
        return read_time(" ".join(words), ZoneInfo(last), day_first)
    plain = _FILLER.sub(" ", unaccented(text))
    if date := _NUMERIC.search(plain):
        first, second = int(date[1]), int(date[3])
        if date[2] == "." or max(first, second) > 12 or first == second:
            day_first = second <= 12
        if day_first is None:
            raise ValueError(f"`{text}` could have the day or the month first. {_FORM}")
    abbreviations: list[str] = []

    def stated_zone(name: str | None, offset: int | None) -> timezone | None:
        if name and offset is None:
            abbreviations.append(name)
        return None if offset is None else timezone(timedelta(seconds=offset))

    try:
        # A part that the text leaves out shows as a difference between the two defaults.
        moment, again = (
            _PARSER.parse(plain, default, tzinfos=stated_zone, dayfirst=bool(date and day_first))
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except (ValueError, OverflowError):
        raise ValueError(f"`{text}` is not a date and time. {_FORM}") from None
    if moment != again or not 1970 < moment.year < 3000:
        raise ValueError(f"`{text}` needs a day, a month and a year. {_FORM}")
    if not abbreviations:
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    for fold in (0, 1):
        if (local := moment.replace(tzinfo=zone, fold=fold)).tzname() == abbreviations[0]:
            return local
    raise ValueError(
        f"`{text}` is in {abbreviations[0]}, which is not the `timezone` in course.toml. "
        "Set that, or write an offset such as -05:00."
    )


def instant(time: datetime) -> float:
    """For ordering one download's times, which may all lack a zone."""
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
