"""Takes in a download: who handed in what, who sent nothing, and what matches nobody."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.grading.whole_class import Intake
from grader.interop.lms import deadlines, moodle
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.identity import Identities, Member, groups_of, refuse_foreign_sheet
from grader.interop.lms.layouts import FOLDER, recognise
from grader.interop.lms.notes import SET_ZONE, lacks_a_zone, notes_on_identity, notes_on_times
from grader.interop.lms.people import Directory, squash
from grader.interop.lms.times import instant
from grader.interop.lms.worksheet import Row, Sheet, keep_sheet, kept_sheet, open_sheet
from grader.roster import Submission
from grader.submissions import Contents, open_files


@contextmanager
def intake(
    book: Gradebook,
    name: str,
    path: Path,
    worksheet: Path | None = None,
    replaces: bool = False,
    own_files: Iterable[str] = (),
) -> Iterator[Intake]:
    """The submissions can be read until the block ends. Nothing is stored before `save()`.

    `own_files` are the paths in the assignment, by which one student's own folder is known.
    """
    settings, zone = book.course.settings, book.course.settings.timezone
    given = open_sheet(worksheet) if worksheet else None
    # A sheet from an earlier day still says who is who, but not when a new file came.
    sheet = given or kept_sheet(book, name)
    times = given.times(zone) if given else {}
    with open_files(path, settings.limits_of(name)) as listing:
        identities, unmatched = Identities(book, name), list[str]()
        people = (*identities.members, *(sheet.rows if sheet else ()))
        canvas_ids = {person.keys.get("canvas", "") for person in people}
        download = recognise(listing, path, name, zone, canvas_ids, own_files)
        if given and given.system == download.system:
            refuse_foreign_sheet(given, [h.person for h in download.hand_ins if h.lms])
        _share_out(download, identities, sheet, unmatched)
        latest = {m: found for m in identities.members if (found := _latest(m, unmatched))}
        if given and unmatched and not latest:
            raise GraderError(f"No file matches anyone in {given.name}. {unmatched[0]}")
        members = [m for m in identities.members if m.listed or m in latest]
        notes = download.notes + notes_on_identity(identities, latest, download.system, sheet)
        identities.give_ids(members, username_first=download.system == "Blackboard")
        stated = {m: h.time or (times.get(m.row) if m.row else None) for m, h in latest.items()}
        _share_times(latest, stated)
        due = settings.of(name).due
        if due and settings.late.percent_per_day and lacks_a_zone(stated):
            cause = "The submission times name no time zone, and the late penalty needs one."
            raise GraderError(f"{cause} {SET_ZONE}")
        notes += notes_on_times(latest, stated, due, given, download.system, replaces)

        def save() -> None:
            identities.save(members)
            if given:
                keep_sheet(book, name, given)
                deadlines.note_worksheet(book, name, given, {m.id: m.row for m in members if m.row})

        submissions = [_submission(m, latest[m], stated[m], due) for m in latest]
        yield Intake(
            download.system,
            sorted(submissions, key=lambda submission: submission.student.id),
            sorted(set(unmatched)),
            notes,
            save,
            replaces,
        )


def _share_out(
    download: Download, identities: Identities, sheet: Sheet | None, unmatched: list[str]
) -> None:
    """Gives each member their hand-ins, and reports the rest."""
    shared = _group_work(download, sheet) if sheet else {}
    for hand_in in download.hand_ins:
        if hand_in in shared:
            continue
        person = hand_in.person
        found = identities.candidates(person, by_name=sheet is None)
        if len(found) > 1:
            unmatched.append(_could_be(hand_in, [str(member) for member in found]))
        elif not person.keys:
            unmatched.append(
                f"{hand_in.source}: it names no student, nor a group of the --worksheet."
            )
        else:
            identities.add(person, found[0] if found else None).hand_ins.append(hand_in)
    for person in download.absent:
        if not sheet and len(found := identities.candidates(person, by_name=False)) <= 1:
            identities.add(person, found[0] if found else None).listed = True
    if sheet:
        identities.join(sheet)
    for hand_in, rows in shared.items():
        hand_in.shared_by = rows[0].group
        for row in rows:
            if member := identities.by_row.get(row):
                member.hand_ins.append(hand_in)
    # Without a list or an LMS to say who is in the class, a new name is a new student.
    if not (sheet or identities.from_lms) and download.system in (FOLDER, "nbgrader"):
        return
    for member in identities.members:
        if not (member.row or member.listed or member.has_ids):
            namesakes = [str(row) for row in member.namesakes]
            unmatched += [_could_be(hand_in, namesakes) for hand_in in member.hand_ins]
            member.hand_ins.clear()


def _group_work(download: Download, sheet: Sheet) -> dict[HandIn, list[Row]]:
    """Only work in a group's own name is shared, since a list's group may be a whole lab."""
    groups, rows, shared = groups_of(sheet), Directory(sheet.rows), {}
    for hand_in in download.hand_ins:
        person = hand_in.person
        group = groups.get(squash(person.called), [])
        # The groups "1.1" and "11" have the same letters and digits, so compare more closely.
        if download.system == sheet.system == "Moodle" and _several_groups(group):
            group = [row for row in group if moodle.is_folder_of(row.group, person.name)]
            if _several_groups(group) or not group:
                person.keys, group = {}, []  # the folder's number is a group's, not a student's
        if group and not ("label" in person.keys and rows.by_key(person)):
            shared[hand_in] = group
    return shared


def _several_groups(rows: list[Row]) -> bool:
    return len({row.group for row in rows}) > 1


def _share_times(latest: dict[Member, HandIn], stated: dict[Member, datetime | None]) -> None:
    """A list may give a group's time only in the row of the member who handed in."""
    times = defaultdict(set)
    for member, time in stated.items():
        if time:
            times[latest[member]].add(time)
    for member, hand_in in latest.items():
        if len(times[hand_in]) == 1:
            (stated[member],) = times[hand_in]


def _could_be(hand_in: HandIn, people: list[str]) -> str:
    cause = "it is nobody's id, username, email or name in this class"
    if len(people) > 1:
        cause = f"it could be {' or '.join(people)}"
    elif people:
        cause = f"it is one of several that could be {people[0]}"
    return f"{hand_in.source}: {cause}. Name it by the student's id, or add them to the worksheet."


def _latest(member: Member, unmatched: list[str]) -> HandIn | None:
    """The attempt that counts. Where no record orders them, an LMS's copy outranks a loose file."""
    attempts = member.hand_ins
    if any(hand_in.lms for hand_in in attempts):
        unmatched += [
            f"{hand_in.source}: {member} is also in the download, and that copy counts. "
            "Grade this one by itself, with --replace, to make it count."
            for hand_in in attempts
            if not hand_in.lms
        ]
        attempts = [hand_in for hand_in in attempts if hand_in.lms]
    if len(attempts) <= 1:
        return attempts[0] if attempts else None
    ranks: list[float] | list[str] = [instant(h.time) for h in attempts if h.time]
    if len(ranks) < len(attempts):
        ranks = [hand_in.order for hand_in in attempts if hand_in.order]
    if len(ranks) == len(attempts):
        last = [h for h, rank in zip(attempts, ranks, strict=True) if rank == max(ranks)]
        if len(last) == 1:
            return last[0]
    unmatched += [
        f"{hand_in.source}: {member} has {len(attempts)} submissions, and no record says which "
        "is the latest. Grade the one that counts by itself, with --replace."
        for hand_in in attempts
    ]
    return None


def _submission(
    member: Member, hand_in: HandIn, time: datetime | None, due: datetime | None
) -> Submission:
    zoned = time if time and time.tzinfo else None
    lms = member.lms | hand_in.lms | {"team": hand_in.shared_by}
    if zoned and "late" in lms and "account" not in lms:  # a pull has told us more
        lms |= deadlines.of_canvas(lms["late"] == "yes", zoned, due).as_fact()
    return Submission(member.student, partial(Contents, hand_in.files), zoned, lms)
