"""What a reader of one system's layout is given, and what it finds."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from grader.interop.lms.people import Person
from grader.interop.lms.times import read_time
from grader.submissions import Entry


@dataclass(eq=False)
class HandIn:
    """One attempt by one person or group."""

    source: str  # its file or folder in the download, for messages
    person: Person
    files: dict[str, Entry] = field(default_factory=dict)
    time: datetime | None = None
    order: str = ""  # sorts attempts whose time has no known zone
    lms: dict[str, str] = field(default_factory=dict)  # for the way back; none in a plain folder
    shared_by: str = ""  # the group's name


@dataclass
class Download:
    """One attempt to read a folder as one system's. A reader takes the files that it knows."""

    system: str
    assignment: str
    folder: str  # the name of the folder that `files` are in
    files: dict[str, Entry]  # those not taken yet
    zone: ZoneInfo | None
    known_ids: Container[str] = ()  # the class's Canvas ids
    hand_ins: list[HandIn] = field(default_factory=list)
    absent: list[Person] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def tops(self) -> Iterator[tuple[str, str, str]]:
        """Each path that is left, its first part, and the rest."""
        for path in list(self.files):
            top, _, rest = path.partition("/")
            yield path, top, rest

    def add(self, source: str, person: Person, lms: Mapping[str, str] | None = None) -> HandIn:
        self.hand_ins.append(HandIn(source, person, lms={"system": self.system, **(lms or {})}))
        return self.hand_ins[-1]

    def take(self, path: str, hand_in: HandIn, name: str) -> None:
        while name in hand_in.files:
            name = f"copy/{name}"
        hand_in.files[name] = self.files.pop(path)

    def time(self, text: str, source: str) -> datetime | None:
        try:
            return read_time(text.strip()[:100], self.zone)
        except ValueError as error:
            cause = str(error).partition(". ")[0]
            self.notes.append(f"`{source}` has no usable time, so it is not late: {cause}.")
            return None
