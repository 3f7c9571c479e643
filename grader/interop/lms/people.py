"""What a record says about a person, and finding the same person in another record."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

# A key is anything that identifies a student. These are its kinds.
# One list's "number" may be another's "username", so these are all compared with each other.
# A "label" is a file's or folder's name, which may be any of them, or the student's name.
HANDLES = ("number", "username", "email", "label")
LMS_IDS = ("canvas", "brightspace", "moodle")
ONE_ASSIGNMENT = ("participant", "anonymous", "upload", "account")  # new with each assignment
_ONE_EACH = ("number", "username", *LMS_IDS, "participant", "anonymous")  # nobody has two


@dataclass(eq=False)
class Person:
    name: str = ""
    keys: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        key = next(iter(self.keys.values()), "")
        return f"{self.name} ({key})" if self.name and key else self.name or key

    @property
    def called(self) -> str:
        return self.name or self.keys.get("label", "")


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def squash(text: str) -> str:
    """Only the letters and digits, which is all that some systems keep of a name."""
    return "".join(words(text))


def unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def loosely(key: str) -> str:
    """A key without what typing or a spreadsheet changes: letter case and leading zeros."""
    return key.lstrip("0") if key.isdecimal() else key.casefold()


def differing(a: Person, b: Person, kinds: Iterable[str] = _ONE_EACH) -> bool:
    """Whether they have different keys of one kind."""
    return any(
        loosely(a.keys[k]) != loosely(b.keys[k]) for k in kinds if k in a.keys and k in b.keys
    )


def unlike_names(a: Person, b: Person) -> bool:
    """Whether the names plainly differ. Other scripts may have been garbled, so they never do."""
    first, second = (squash(unaccented(person.name)) for person in (a, b))
    if not (first and second and unaccented(a.name + b.name).isascii()) or "?" in a.name + b.name:
        return False
    parts = words(unaccented(a.name)), words(unaccented(b.name))
    return not any(word in second for word in parts[0]) and not any(w in first for w in parts[1])


P = TypeVar("P", bound=Person)


class Directory(Generic[P]):
    """People, to be looked up by what another record says of one of them."""

    def __init__(self, people: Iterable[P]) -> None:
        self._index: dict[tuple[str, ...], list[P]] = defaultdict(list)
        for person in people:
            for kind, key in person.keys.items():
                self._index["exact", _namespace(kind), key].append(person)
                self._index["loose", _namespace(kind), loosely(key)].append(person)
            for spelling in _spellings(person):
                self._index["name", spelling].append(person)

    def by_exact_key(self, person: Person) -> list[P]:
        return self._find(("exact", _namespace(kind), key) for kind, key in person.keys.items())

    def by_key(self, person: Person) -> list[P]:
        """Each key is taken loosely only where nobody has it exactly."""
        return self._find(
            exact
            if (exact := ("exact", _namespace(kind), key)) in self._index
            else ("loose", _namespace(kind), loosely(key))
            for kind, key in person.keys.items()
        )

    def by_name(self, person: Person) -> list[P]:
        """Those with this whole name, whom no key shows to be someone else."""
        namesakes = [
            other
            for other in self._find([("name", squash(person.called))])
            if not differing(person, other, (*_ONE_EACH, "email"))
        ]
        # A class list's plain "id" may be the LMS's own, which is believed only with the name.
        keys = set(person.keys.values())
        return [other for other in namesakes if keys & set(other.keys.values())] or namesakes

    def _find(self, entries: Iterable[tuple[str, ...]]) -> list[P]:
        return list(dict.fromkeys(p for entry in entries for p in self._index.get(entry, ())))


def _namespace(kind: str) -> str:
    return "handle" if kind in HANDLES else kind


def _spellings(person: Person) -> set[str]:
    """Ann Quill, user aq1, ann@example.org may be annquill, quillann, aq1annquill or ann."""
    parts = words(person.name)
    names = {"".join(parts[turn:] + parts[:turn]) for turn in range(len(parts))}
    username = squash(person.keys.get("username", ""))
    mailbox = squash(person.keys.get("email", "").partition("@")[0])
    return {*names, *(username + name for name in names), mailbox} - {""}
