"""A deadline as people type it."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

_TIME_FORM = "Write it as 2027-03-25 or 2027-03-25 17:00."


def parse_deadline(written: object, zone: ZoneInfo | None) -> datetime:
    """A zone-aware time from a date or text; a bare date means 23:59. Raises ValueError."""
    text = written.isoformat() if isinstance(written, date) else str(written).strip()
    moment = _parse_time(text)
    if moment.tzinfo:
        return moment.astimezone(zone) if zone else moment
    if zone is None:
        raise ValueError(
            f"`{text}` has no time zone. "
            'Put a line such as timezone = "Europe/London" at the top of course.toml.'
        )
    moment = moment.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(
            f"The clocks change in {zone} then, so `{text}` happens twice or not at all. "
            "Choose another time, or add its offset, such as +01:00."
        )
    return moment


def _parse_time(text: str) -> datetime:
    def offset(name: str | None, seconds: int | None) -> tzinfo | None:
        if name and seconds is None:
            raise LookupError(name)
        if seconds and not -12 <= seconds / 3600 <= 14:
            raise ValueError  # a range such as 17:00-18:00, not an offset
        return None if seconds is None else timezone(timedelta(seconds=seconds))

    # dateutil reads "UTC+1" as POSIX does, an hour behind; people mean an hour ahead.
    plain = re.sub(r"(?i)(UTC|GMT)\s*(?=[+-])", "", text)
    orders = [False] if re.match(r"\W*([A-Za-z]+\W+)?\d{4}", plain) else [False, True]
    try:
        # A part that the text leaves out shows as a difference between the two defaults.
        readings = [
            parser.parse(plain, default=default, dayfirst=day_first, tzinfos=offset)
            for day_first in orders
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2, 1))
        ]
        readings[0].astimezone(UTC)
    except LookupError as error:
        raise ValueError(
            f"`{error.args[0]}` can name several time zones. "
            "Leave it out to use the course's, or write an offset such as -05:00."
        ) from None
    except (ValueError, OverflowError):
        raise ValueError(f"`{text}` is not a date. {_TIME_FORM}") from None
    moment = readings[0]
    if moment.date() != readings[1].date() or str(moment.year) not in text:
        raise ValueError(f"`{text}` needs a day, a month and a four-digit year. {_TIME_FORM}")
    if moment.date() != (other := readings[-1]).date():
        raise ValueError(f"`{text}` could be {other:%d %B} or {moment:%d %B}. {_TIME_FORM}")
    weekdays = {parser.parserinfo().weekday(word) for word in re.findall("[A-Za-z]+", text)}
    if weekdays - {None, moment.weekday()}:
        raise ValueError(f"`{text}` falls on a {moment:%A}. Correct the weekday or the date.")
    return moment if moment.hour == readings[1].hour else moment.replace(hour=23, minute=59)
