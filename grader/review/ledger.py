"""The latest changes by request id, so that a repeat gets the same reply, and undo finds one."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass

from grader.gradebook import Stamp
from grader.review.facts import Facts

KEPT = 10_000


@dataclass(frozen=True)
class Done:
    message: str
    students: Collection[str] = ()  # whose reports it changes
    look: Callable[[], Facts] = dict  # reads the facts that it set
    reverse: Callable[[Stamp], object] | None = None


@dataclass(frozen=True)
class Reply:
    message: str
    facts: dict[str, str]  # the states that the change left
    undoable: bool


class Ledger:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # held from looking an id up until its change is added
        self.entries: dict[str, tuple[Done, Reply]] = {}

    def add(self, request: str, done: Done, reply: Reply) -> None:
        self.entries[request] = done, reply
        if len(self.entries) > KEPT:
            del self.entries[next(iter(self.entries))]
