"""What course.toml can say."""

import re
import tomllib
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from email.policy import SMTP
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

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
from grader.times import parse_deadline

FORMAT_VERSION = 1
_LIMITS = list(asdict(Limits()))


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
    kind: Annotated[Literal["moodle", "canvas"], BeforeValidator(lambda word: str(word).lower())]
    url: Annotated[str, AfterValidator(_site)]
    course: Annotated[int, BeforeValidator(_not_boolean), Field(gt=0)]
    # An assignment's title there, or the number in its address, if it has another name.
    assignments: dict[str, int | str] = {}


_UNSET = AssignmentSettings()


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
        return self.assignments.get(assignment, _UNSET)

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


def read_settings(path: Path) -> Settings:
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
