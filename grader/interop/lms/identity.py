"""Works out which hand-ins, worksheet rows and students of the gradebook are one person.

A student whom only one assignment's number identifies, as under blind marking, has a provisional
id such as `knn-4821`. When a later record gives their email, their work moves to a lasting id.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, count

from grader.errors import GraderError
from grader.gradebook import Enrolment, Gradebook
from grader.gradebook.model import provisional_id
from grader.interop.lms.download import HandIn
from grader.interop.lms.people import (
    HANDLES,
    LMS_IDS,
    ONE_ASSIGNMENT,
    Directory,
    Person,
    differing,
    loosely,
    squash,
    unlike_names,
)
from grader.interop.lms.worksheet import Row, Sheet
from grader.reports.file_names import file_names
from grader.roster import Student

_EXACT, _LOOSE, _NAME = range(3)  # a row is theirs by an id, by one like it, or by name


@dataclass(eq=False)
class Member(Person):
    """One person, and all that is known of them."""

    id: str = ""  # lasting; empty for a newcomer or a provisional student, until `give_ids`
    stored_as: list[str] = field(default_factory=list)  # their ids in the gradebook now
    graded: set[str] = field(default_factory=set)  # the assignments that they have handed in
    listed: bool = False  # for this assignment
    hand_ins: list[HandIn] = field(default_factory=list)
    row: Row | None = None
    namesakes: list[Row] = field(default_factory=list)  # rows that may or may not be theirs

    @property
    def student(self) -> Student:
        return Student(self.id, self.name, self.keys.get("email", ""))

    @property
    def lms(self) -> dict[str, str]:
        keys = {kind: key for kind, key in self.keys.items() if kind not in ("label", "email")}
        return keys | ({"group": self.row.group} if self.row and self.row.group else {})

    @property
    def has_ids(self) -> bool:
        """Whether more is known of them than a file's name."""
        return bool(self.keys.keys() - {"label"})

    def learn(self, keys: Mapping[str, str]) -> None:
        for kind, key in keys.items():
            old = self.keys.get(kind, "")
            if not (old.isdecimal() and old.lstrip("0") == key):  # a spreadsheet ate its zeros
                self.keys[kind] = key

    def absorb(self, other: "Member") -> None:
        self.name, self.id = self.name or other.name, self.id or other.id
        self.keys = other.keys | self.keys
        self.stored_as += other.stored_as
        self.graded |= other.graded
        self.listed |= other.listed
        self.hand_ins += other.hand_ins


class Identities:
    """The class as one assignment sees it. Add hand-ins, join a sheet, give ids, and save."""

    def __init__(self, book: Gradebook, assignment: str) -> None:
        self._book, self._assignment = book, assignment
        enrolments = book.enrolments()
        self.from_lms = any(
            e.assignment == assignment and e.lms.get("system", "nbgrader") != "nbgrader"
            for e in enrolments
        )
        self._stored = _stored_members(enrolments, assignment)
        self._known = Directory(self._stored.values())
        self._newcomers: dict[tuple[tuple[str, str], ...], Member] = {}
        self._absorbed: dict[Member, Member] = {}
        self._everyone = list(self._stored.values())
        self.by_row: dict[Row, Member] = {}
        self.joined_by_name: list[Member] = []

    @property
    def members(self) -> list[Member]:
        return [member for member in self._everyone if member not in self._absorbed]

    def candidates(self, person: Person, by_name: bool) -> list[Member]:
        """The students of the gradebook whom this could be. More than one leaves it open."""
        label = person.keys.get("label")
        found = [self._stored[label]] if label in self._stored else self._known.by_key(person)
        found = list(dict.fromkeys(map(self._current, found)))
        if not found and label and by_name:
            return [m for m in self._known.by_name(person) if m.listed or m.id]
        if len(found) > 1 and sum(bool(member.id) for member in found) == 1:
            return [self._unite(found)]  # an anonymous student, now named
        return found

    def add(self, person: Person, known: Member | None) -> Member:
        member = known or self._newcomers.get(keys := tuple(person.keys.items()))
        if member is None:
            member = self._newcomers[keys] = Member(keys=dict(person.keys))
            self._everyone.append(member)
        member.name = member.name or person.name
        member.learn({kind: key for kind, key in person.keys.items() if kind != "label"})
        return member

    def join(self, sheet: Sheet) -> None:
        """Gives each row its member, a new one if need be.

        Where two rows have the name of a student whom no id places, neither gets a member.
        """
        claims = self._claims(sheet)
        for row in sheet.rows:
            if chosen := _compatible(claims[row], row, sheet):
                self._give_row(self._unite([member for _, member in chosen]), row)
                if all(fit == _NAME for fit, _ in chosen):
                    self.joined_by_name.append(self.by_row[row])
        in_doubt = {
            row
            for member in self.members
            if not member.row and (member.stored_as or member.has_ids)
            for row in member.namesakes
        }
        for row in sheet.rows:
            if row not in self.by_row and row not in in_doubt:
                self._everyone.append(member := Member())
                self._give_row(member, row)

    def give_ids(self, members: Iterable[Member], username_first: bool) -> None:
        """To those who have no lasting id."""
        taken = set(self._stored)
        for member in members:
            if not member.id:
                wanted = self._natural_id(member, username_first)
                options = (f"{wanted}-{n}" if n > 1 else wanted for n in count(1))
                member.id = next(o for o in options if o not in taken or o in member.stored_as)
                taken.add(member.id)

    def save(self, members: Iterable[Member]) -> None:
        for member in members:
            for old in member.stored_as:
                if old != member.id:
                    self._book.merge(old, member.student)
                    page = file_names([old])[old]
                    (self._book.course.reports(self._assignment) / page).unlink(missing_ok=True)
            self._book.enrol(self._assignment, member.student, member.lms)

    def _claims(self, sheet: Sheet) -> dict[Row, list[tuple[int, Member]]]:
        """The members whom each row could be, and how surely."""
        rows, groups = Directory(sheet.rows), groups_of(sheet)
        claims: dict[Row, list[tuple[int, Member]]] = defaultdict(list)
        for member in self.members:
            if member.stored_as and not member.id and (group := groups.get(squash(member.name))):
                if member.listed:  # a group, which was graded before its members were known
                    member.name, member.keys = "", {}
                    claims[group[0]].append((_EXACT, member))
            elif found := rows.by_key(member):
                _refuse_contradiction(member, found, sheet)
                if differing(member, found[0], ["participant"]):
                    del member.keys["participant"]  # the assignment was made anew in Moodle
                claims[found[0]].append((_EXACT if rows.by_exact_key(member) else _LOOSE, member))
            elif member.keys:
                member.namesakes = rows.by_name(member)
                if len(member.namesakes) == 1:
                    claims[member.namesakes[0]].append((_NAME, member))
        return claims

    def _natural_id(self, member: Member, username_first: bool) -> str:
        keys, label = member.keys, member.keys.get("label", "")
        kinds = ["canvas", "username" if username_first else "number", *HANDLES, *LMS_IDS]
        if key := next((keys[kind] for kind in kinds if kind in keys), None):
            return label if loosely(label) == key and label.isdecimal() else key
        return provisional_id(self._assignment, keys) or member.name

    def _give_row(self, member: Member, row: Row) -> None:
        member.row, member.listed, self.by_row[row] = row, True, member
        if not member.name or (row.name and "?" not in row.name):  # Excel saves 林 as ?
            member.name = row.name
        member.learn(row.keys)

    def _unite(self, members: list[Member]) -> Member:
        first, *others = sorted(members, key=lambda member: (not member.id, -len(member.graded)))
        for other in others:
            first.absorb(other)
            self._absorbed[other] = first
        return first

    def _current(self, member: Member) -> Member:
        return self._current(self._absorbed[member]) if member in self._absorbed else member


def groups_of(sheet: Sheet) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in sheet.rows:
        if name := squash(row.group):
            groups[name].append(row)
    return dict(groups)


def refuse_foreign_sheet(sheet: Sheet, downloaded: list[Person]) -> None:
    """Stops at a sheet that has nobody from its own system's download."""
    kind = {"Moodle": "participant", "Canvas": "canvas", "Blackboard": "username"}.get(sheet.system)
    keys = {loosely(person.keys[kind]) for person in downloaded if kind in person.keys}
    listed = {loosely(row.keys[kind]) for row in sheet.rows if kind in row.keys}
    groups = groups_of(sheet).keys() & {squash(person.name) for person in downloaded}
    if keys and not keys & listed and not groups:
        raise GraderError(
            f"Nobody in the {sheet.system} download is in {sheet.name}. "
            "It is probably another assignment's or class's: download both again."
        )


def _stored_members(enrolments: Iterable[Enrolment], assignment: str) -> dict[str, Member]:
    members: dict[str, Member] = {}
    for enrolment in enrolments:
        student, here = enrolment.student, enrolment.assignment == assignment
        if student.id not in members:
            keys = {"label": student.id} | ({"email": student.email} if student.email else {})
            members[student.id] = Member(student.name, keys, student.id, [student.id])
        member = members[student.id]
        kinds = (*HANDLES, *LMS_IDS, *(ONE_ASSIGNMENT if here else ()))
        member.learn({kind: key for kind, key in enrolment.lms.items() if kind in kinds})
        member.listed |= here
        if enrolment.handed_in:
            member.graded.add(enrolment.assignment)
        if enrolment.is_provisional:
            member.id = ""
        if not member.id or student.id in map(enrolment.lms.get, LMS_IDS):
            member.keys.pop("label", None)  # nobody else uses this id
    return members


def _refuse_contradiction(member: Member, found: list[Row], sheet: Sheet) -> None:
    row = found[0]
    if len(found) > 1:
        raise GraderError(
            f"{sheet.name}, rows {row.line} and {found[1].line} each have an id or email of "
            f"{member}. Correct one of them."
        )
    by_participant = "participant" in row.keys and not member.keys.keys() - {"participant"}
    if unlike_names(member, row) and (
        by_participant or differing(member, row, ["email", "number"])
    ):
        raise GraderError(
            f"{sheet.name}, row {row.line} gives {row.name} an id that belongs to {member}. "
            "Is this the worksheet of another assignment or class?"
        )


def _compatible(
    claims: list[tuple[int, Member]], row: Row, sheet: Sheet
) -> list[tuple[int, Member]]:
    """The claims on one row that can all be one person. The less sure give way."""
    for least_sure in (_NAME, _LOOSE, _EXACT):
        kept = [(fit, member) for fit, member in claims if fit <= least_sure]
        clashes = [
            (a, b)
            for (fit_a, a), (fit_b, b) in combinations(kept, 2)
            if differing(a, b) or (max(fit_a, fit_b) > _EXACT and a.graded & b.graded)
        ]
        if not clashes:
            return kept
    raise GraderError(
        f"{sheet.name}, row {row.line} has ids of two students, {clashes[0][0]} and "
        f"{clashes[0][1]}. Correct that row."
    )
