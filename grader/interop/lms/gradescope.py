"""Gradescope's export of an assignment's submissions."""

from collections import defaultdict

import yaml
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from grader.errors import GraderError
from grader.interop.lms.download import Download
from grader.interop.lms.notes import naming
from grader.interop.lms.people import Person

_METADATA = "submission_metadata.yml"
# It leaves every value as text, so an id keeps its zeros and Ruby's tags do nothing.
_TEXT_ONLY = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Submitter(BaseModel):
    name: str = Field("", alias=":name")
    number: str = Field("", alias=":sid")
    email: str = Field("", alias=":email")


class _Submission(BaseModel):
    submitters: list[_Submitter] = Field([], alias=":submitters")
    created_at: str = Field("", alias=":created_at")
    results: object = Field("", alias=":results")

    @property
    def needs_staff(self) -> bool:
        """As our own autograder flags it. Another's results may be of any shape."""
        match self.results:
            case {"extra_data": {"needs_staff": "true"}}:
                return True
        return False


def read(download: Download) -> None:
    if _METADATA not in download.files:
        return
    try:
        tree = yaml.load(download.files.pop(_METADATA)(), _TEXT_ONLY)
        records = TypeAdapter(dict[str, _Submission]).validate_python(tree)
    except (yaml.YAMLError, ValidationError):
        raise GraderError(f"`{_METADATA}` is damaged. Export from Gradescope again.") from None
    flagged = (
        who for record in records.values() if record.needs_staff for who in record.submitters
    )
    download.notes += naming(
        "Marked “Needs staff” on Gradescope, whose own grades may have them as 0",
        (who.name or who.email or who.number for who in flagged),
        "Settle them there before you publish, or use the scores from here.",
    )
    folders = defaultdict(list)
    for path, top, rest in download.tops():
        folders[top].append((path, rest or top))
    for folder, record in records.items():
        if not record.submitters:
            continue
        if folder not in folders:
            download.notes.append(f"`{_METADATA}` lists `{folder}`, which has no files.")
            continue
        files = {name: download.files.pop(path) for path, name in folders[folder]}
        time = download.time(record.created_at, folder)
        for who in record.submitters:
            keys = {"number": who.number.strip(), "email": who.email.strip().lower()}
            known = {kind: key for kind, key in keys.items() if key not in ("", "~", "null")}
            hand_in = download.add(folder, Person(who.name, known))
            hand_in.files, hand_in.time = files, time
            hand_in.shared_by = folder if record.submitters[1:] else ""
