"""What staff should know about a download, beyond who is in it."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime

from grader.interop.lms.download import HandIn
from grader.interop.lms.identity import Identities, Member
from grader.interop.lms.people import ONE_ASSIGNMENT, unlike_names
from grader.interop.lms.worksheet import Sheet
from grader.text import one_line

_DRAFT = re.compile(r"(?i)draft|entwurf|brouillon|borrador")
DRAFTS = "Graded, though still a draft"
MATCHED_BY_NAME = "Matched by name, as no id was shared"
_MOST_NAMED = 30
_MOODLE_SHEET = "--worksheet and the file from Moodle's “Download grading worksheet”"
SET_ZONE = (
    'Put a line such as timezone = "Europe/London" at the top of course.toml, and grade again.'
)


def naming(what: str, people: Iterable[object], advice: str = "") -> list[str]:
    """One sentence that names these people, or none if there is nobody."""
    names = [one_line(str(person)) for person in people]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return [f"{what}: {'; '.join(names[:_MOST_NAMED])}{more}. {advice}".strip()] if names else []


def notes_on_identity(
    identities: Identities, latest: Mapping[Member, HandIn], system: str, sheet: Sheet | None
) -> list[str]:
    notes = naming(MATCHED_BY_NAME, (m for m in identities.joined_by_name if m.hand_ins))
    numbered = [m for m in latest if not m.id and m.keys.keys() <= set(ONE_ASSIGNMENT)]
    if numbered:
        remedy = "the download" if system == "Canvas" else "a --worksheet with emails or ids"
        if system == "Moodle" and sheet is None:
            remedy = _MOODLE_SHEET
        when = "" if any(member.name for member in numbered) else ", once names are shown"
        notes.append(
            f"{len(numbered)} of these are known only by {system}'s number for this assignment. "
            f"For course totals, grade again with {remedy}{when}; marks are kept."
        )
    notes += naming("Only the latest attempt counts for", (m for m in latest if m.hand_ins[1:]))
    if sheet is None:
        return notes
    unlisted = [member for member in latest if not member.row]
    column = f"{system} ID" if system in ("Brightspace", "Canvas") else "Identifier"
    notes += naming(
        "Graded, but the name alone does not say which row of the worksheet is theirs",
        (member for member in unlisted if member.namesakes),
        f"Add a column `{column}` to it, with these numbers in their rows.",
    )
    notes += naming("Graded, but not in the worksheet", (m for m in unlisted if not m.namesakes))
    return notes + naming(
        "Handed in under another name, which may be a group's",
        (
            f"{member} as {hand_in.person.name}"
            for member, hand_in in latest.items()
            if member.row and not member.row.group and unlike_names(member, hand_in.person)
        ),
        "To share a group's grade, give a --worksheet with a Group column.",
    )


def lacks_a_zone(stated: Mapping[Member, datetime | None]) -> bool:
    return any(time and not time.tzinfo for time in stated.values())


def notes_on_times(
    latest: Mapping[Member, HandIn],
    stated: Mapping[Member, datetime | None],
    due: datetime | None,
    given: Sheet | None,
    system: str,
    replaces: bool,
) -> list[str]:
    notes = []
    if lacks_a_zone(stated):
        notes.append(f"The submission times name no time zone, so they were not used. {SET_ZONE}")
    untimed = [member for member, time in stated.items() if time is None]
    advice = "Give a --worksheet with the times, such as in a column `Submitted at`."
    if system == "Moodle" and given is None:
        advice = f"For late penalties, grade again with {_MOODLE_SHEET}."
    if due and untimed:
        fate = "If the student's previous attempt has a time, that is used."
        if replaces:
            fate = "New files among them are not late, since --replace sets other attempts aside."
        notes.append(f"No time came with {len(untimed)} of these. {fate} {advice}")
    flagged = (member for member in untimed if latest[member].lms.get("late") == "yes")
    drafts = (m for m in latest if given and m.row and _DRAFT.search(m.row.facts.get("status", "")))
    return [
        *notes,
        *naming("Canvas calls these late, but not by how much", flagged),
        *naming(DRAFTS, drafts),
    ]
