"""The course folder and its course.toml."""

import re
import tomllib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from email.policy import SMTP
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from grader.errors import GraderError, choices, nearest
from grader.limits import Limits
from grader.solution_files import notebooks_in

FORMAT_VERSION = 1
_LIMITS = list(asdict(Limits()))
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


def _zone(name: object) -> ZoneInfo:
    names = {zone.lower(): zone for zone in available_timezones()}
    if match := names.get(str(name).strip().lower()):
        return ZoneInfo(match)
    cities = {zone.rpartition("/")[2]: zone for zone in sorted(names.values())}
    city = nearest(str(name).rpartition("/")[2], cities)
    advice = f"Did you mean `{cities[city]}`?" if city else "Use a name such as Europe/London."
    raise ValueError(f"`{name}` is not a named time zone. {advice}")


def _address(address: str) -> str:
    address = address.strip()
    parts = urlsplit(address)
    known = re.fullmatch(r"((git|hg|svn|bzr)\+(ssh|https?|file))|https?|file", parts.scheme)
    if not (known and re.fullmatch(r"[^\s:]+://\S+", address)):
        raise ValueError(
            f"`{address}` is not an address, and a bare name could install a stranger's package. "
            "Give a URL without spaces, such as git+https://HOST/PATH or file:///PATH."
        )
    return address


def is_email(text: str) -> bool:
    """One plain address, in the ASCII that every mail server takes."""
    word = r"[\w!#$%&'*+/=?^`{|}~-]+"
    return bool(re.fullmatch(rf"{word}(\.{word})*@[\w-]+(\.[\w-]+)*", text, re.ASCII))


def _sender(text: str) -> str:
    with suppress(ValueError, IndexError, AttributeError):  # the parser's, on malformed text
        [address] = SMTP.header_factory("From", text).addresses
        if is_email(address.addr_spec) and address.addr_spec in text and text.isprintable():
            return text.strip()
    raise ValueError(f'`{text}` is not one email address. Write "ML 101 <ml101@example.org>".')


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?|[\da-f]*(:[\da-f]*){2,}", text.strip()):
        raise ValueError("Give only the server's name, such as smtp.example.org. `port` is a key.")
    return text.strip()


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("It must be a number, not true or false.")
    return value


Amount = Annotated[float, BeforeValidator(_not_boolean), Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0)]
AttemptRule = Annotated[Literal["latest", "best"], BeforeValidator(lambda word: str(word).lower())]


def _refuse_unknown_keys(table: object, valid: list[str]) -> None:
    for key in table if isinstance(table, dict) else ():
        if key not in valid:
            advice = choices(key, valid)
            if key == "password":
                advice = "Take it out: it is asked for when needed, and never kept in the course."
            elif key == "drop_lowest":
                advice = "Under [categories], write NAME = {share = 60, drop_lowest = 1}."
            elif key in Settings.model_fields:
                advice = "It belongs at the top of the file, above every [table]."
            elif key in LatePolicy.model_fields:
                advice = "It belongs under [late]."
            elif key in _LIMITS:
                advice = "It belongs under [limits], or [assignments.NAME.limits]."
            raise ValueError(f"There is no key `{key}` here. {advice}")


def _limits(table: object, info: ValidationInfo) -> object:
    """An assignment's table is laid over the course's."""
    if not isinstance(table, dict):
        return table
    _refuse_unknown_keys(table, _LIMITS)
    for key, value in table.items():
        if type(value) not in (int, float) or not 0 < value < float("inf"):
            raise ValueError(f"`{key}` must be a number above 0, without quotes.")
    return (info.context or {}).get("limits", {}) | table


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: object) -> object:
        _refuse_unknown_keys(table, list(cls.model_fields))
        return table


class LatePolicy(_Table):
    grace_minutes: Annotated[Amount, Field(le=525_600)] = 0
    percent_per_day: Annotated[Amount, Field(le=100)] = 0  # of the assignment's full marks
    max_percent: Annotated[Amount, Field(le=100)] = 100
    free_days: Count = 0  # each student's allowance for the term


class Category(_Table):
    share: Amount  # of the course total
    drop_lowest: Count = 0


def _categories(table: object) -> object:
    """A bare number is a category's share."""
    if not isinstance(table, dict):
        return table
    if isinstance(table.get("drop_lowest"), int):  # it would pass for a category's name
        _refuse_unknown_keys({"drop_lowest": 0}, [])
    return {name: v if isinstance(v, dict) else {"share": v} for name, v in table.items()}


class MailSettings(_Table):
    host: Annotated[str, AfterValidator(_host)]
    sender: Annotated[str, AfterValidator(_sender)]
    port: Annotated[Count, Field(ge=1, le=65535)] = 587
    user: str | None = None


class AssignmentSettings(_Table):
    due: datetime | None = None  # zone-aware
    weight: Amount = 1  # relative to the others in its category
    category: str | None = None
    attempt: AttemptRule | None = None
    free_days: Count | None = None  # the most of the allowance that may be spent on it
    limits: Annotated[Limits | None, BeforeValidator(_limits)] = None

    @field_validator("due", mode="before")
    @classmethod
    def _in_course_zone(cls, written: object, info: ValidationInfo) -> datetime | None:
        zone = (info.context or {}).get("zone")
        return None if written is None else parse_deadline(written, zone)


def is_safe_for_token(url: str) -> bool:
    """Whether nobody on the way can read what is sent there."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or ""))


def _site(url: str) -> str:
    url = url.strip().rstrip("/")
    if not re.fullmatch(
        r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", url
    ) or re.search(r"\.php$|/(api/v1|courses/\d+)(/|$)", url):
        raise ValueError("Give the site's front page, such as https://moodle.example.org.")
    if not is_safe_for_token(url):
        raise ValueError("It must start with https://, since your token is sent there.")
    return url


class LmsSettings(_Table):
    kind: Literal["moodle", "canvas"]
    url: Annotated[str, AfterValidator(_site)]
    course: Annotated[int, BeforeValidator(_not_boolean), Field(gt=0)]
    # An assignment's title there, or the number in its address, if it has another name.
    assignments: dict[str, int | str] = {}


class Settings(_Table):
    version: Literal[1] = 1
    # The address that stubs install mlgrader from.
    package: Annotated[str, AfterValidator(_address)] | None = None
    timezone: Annotated[ZoneInfo, PlainValidator(_zone)] | None = None
    limits: Annotated[Limits, BeforeValidator(_limits)] = Limits()
    late: LatePolicy = LatePolicy()
    lms: LmsSettings | None = None
    attempt: AttemptRule = "latest"
    same_class: bool = False  # however far apart its work and its due dates lie
    mail: MailSettings | None = None
    categories: Annotated[dict[str, Category], BeforeValidator(_categories)] = {}
    assignments: dict[str, AssignmentSettings] = {}

    def of(self, assignment: str) -> AssignmentSettings:
        return self.assignments.get(assignment) or AssignmentSettings()

    def limits_of(self, assignment: str) -> Limits:
        return self.of(assignment).limits or self.limits

    def counts_best(self, assignment: str) -> bool:
        return (self.of(assignment).attempt or self.attempt) == "best"

    def free_days_on(self, assignment: str) -> int:
        """The most late days that it can take. Work that is not in the total takes none."""
        own = self.of(assignment)
        if own.free_days is None:
            return self.late.free_days if own.weight else 0
        return min(own.free_days, self.late.free_days)

    @field_validator("version", mode="before")
    @classmethod
    def _not_newer(cls, version: object) -> object:
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(f"Format {version} needs a newer mlgrader. Upgrade mlgrader.")
        return version

    @field_validator("timezone")
    @classmethod
    def _share_zone(cls, zone: ZoneInfo | None, info: ValidationInfo) -> ZoneInfo | None:
        if info.context is not None:
            info.context["zone"] = zone  # for the due dates, which are validated later
        return zone

    @field_validator("limits")
    @classmethod
    def _share_limits(cls, limits: Limits, info: ValidationInfo) -> Limits:
        if info.context is not None:
            info.context["limits"] = asdict(limits)  # for the assignments' own, likewise
        return limits

    @field_validator("assignments")
    @classmethod
    def _known_categories(
        cls, assignments: dict[str, AssignmentSettings], info: ValidationInfo
    ) -> dict[str, AssignmentSettings]:
        categories = info.data.get("categories", {})
        for name, assignment in assignments.items():
            if assignment.free_days and not info.data.get("late", LatePolicy()).free_days:
                raise ValueError(
                    f"`free_days` of `{name}` only limits the term's allowance, and there is "
                    "none. Set `free_days` under [late]."
                )
            if assignment.category is not None and assignment.category not in categories:
                raise ValueError(
                    f"The category of `{name}`, `{assignment.category}`, is not under "
                    f"[categories]. {choices(assignment.category, categories)}"
                )
        return assignments


def _read_settings(path: Path) -> Settings:
    try:
        table: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings.model_validate(table, context={})
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise GraderError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise GraderError(
            f"{path} is not valid TOML: {error}. "
            'Text goes in straight quotes, as in due = "2027-03-25 17:00".'
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        cause = first.get("ctx", {}).get("error") or f"{first['msg']}, not {first['input']!r}."
        if first["type"] == "missing":
            cause = "It is missing."
        if first["type"] in ("model_type", "dict_type", "dataclass_type"):
            cause = f"It must be a table: write [{key}], with its keys on the lines below."
        raise GraderError(f"{path}{f', at `{key}`' if key else ''}: {cause}") from None


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings = field(default_factory=Settings)

    @classmethod
    def find(cls, start: Path) -> "Course":
        """The course in or above `start`."""
        start = start.resolve()
        for folder in (start, *start.parents):
            if (folder / "course.toml").is_file():
                course = cls(folder, _read_settings(folder / "course.toml"))
                course._refuse_misspelt_assignments()
                return course
            if (folder / "solutions").is_dir():
                return cls(folder)
        raise GraderError(
            f"There is no course in or above {start}: no folder has a course.toml or solutions/. "
            "Change to your course's folder, or make one with `grader init DIR`."
        )

    def _refuse_misspelt_assignments(self) -> None:
        """A table may precede its notebook, but a misspelt one would drop a deadline unseen."""
        written, listed = set(self.assignments()), set(self.settings.assignments)
        for name in sorted(listed - written):
            if match := nearest(name, sorted(written - listed)):
                raise GraderError(
                    f"{self.root / 'course.toml'}, at `assignments.{name}`: solutions/ has no "
                    f"`{name}`. Did you mean `{match}`? If `{name}` is still to be written, "
                    f"add a line [assignments.{match}] as well."
                )

    @property
    def gradebook(self) -> Path:
        return self.root / "gradebook.db"

    @property
    def cache(self) -> Path:
        """Holds only what can be computed again."""
        return self.root / ".grader"

    def assignments(self) -> list[str]:
        folders = filter(Path.is_dir, self.root.glob("solutions/[!.]*"))
        return sorted(folder.name for folder in folders if notebooks_in(folder))

    def name_of(self, typed: str) -> str:
        """The assignment's name, from that or from a path into its solution."""
        path, solutions = Path(typed).resolve(), self.root / "solutions"
        inside = typed not in self.assignments() and path.exists() and solutions in path.parents
        return path.relative_to(solutions).parts[0] if inside else typed

    def solution(self, name: str) -> Path:
        if name not in (names := self.assignments()):
            stem = Path(name).name.removesuffix(".ipynb").removesuffix(".py")
            for loose in (f"{stem}.ipynb", f"{stem}.py"):
                if (self.root / "solutions" / loose).is_file():
                    raise GraderError(
                        f"Each assignment needs a folder of its own. Move solutions/{loose}, "
                        f"with any data files, into solutions/{stem}/."
                    )
            raise GraderError(
                f"There is no assignment `{name}` in solutions/. {choices(name, names)}"
            )
        return self.root / "solutions" / name

    def exercise(self, name: str) -> Path:
        return self.root / "exercises" / name

    def worked(self, name: str) -> Path:
        return self.root / "worked" / name

    def reports(self, name: str) -> Path:
        return self.root / "reports" / name
