"""How every change is asked for, checked against what the TA saw, made once, and undone."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, TypeVar

from fastapi import APIRouter
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from grader.gradebook import ConflictError
from grader.review.facts import Facts, states
from grader.review.ledger import Done, Reply
from grader.review.shared import Visit

router = APIRouter()


def _number(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    # A comma before three digits might part thousands, so it is not taken as the decimal mark.
    return re.sub(r",(?=\d\d?$)", ".", typed.strip().replace("−", "-"))


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_number)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]


class Edit(BaseModel):
    id: str = Field(min_length=1, max_length=100)  # the same when the request is repeated
    assignment: str
    seen: dict[str, str] = {}  # the state of each fact, as the TA acknowledged it

    def rely_on(self, visit: Visit, facts: Facts) -> None:
        for name, fact in facts.items():
            if name not in self.seen and fact.owner not in ("", visit.ta):
                raise ConflictError(f"The page had not shown you this yet. {fact.news}")
            if name in self.seen and self.seen[name] != fact.state:
                raise ConflictError(f"This changed after you opened it. {fact.news}")


class OnQuestion(Edit):
    question: str

    @property
    def place(self) -> tuple[str, str]:
        return self.assignment, self.question


class Undo(Edit):
    of: str


UNCHANGED = Done("Already saved")
E = TypeVar("E", bound=Edit)


def change(router: APIRouter, name: str) -> Callable[[Callable[[Visit, E], Done]], None]:
    """Serves the function at /do/NAME, in one transaction, and once for each request's id."""

    def serve(make: Callable[[Visit, E], Done]) -> None:
        @router.post(f"/do/{name}", response_model=Reply)
        @wraps(make)
        def once(visit: Visit, edit: E) -> Reply:
            ledger = visit.shared.ledger
            with ledger.lock:
                if edit.id in ledger.entries:
                    return ledger.entries[edit.id][1]
                with visit.book.atomic():
                    done = make(visit, edit)
                    reply = Reply(done.message, states(done.look()), bool(done.reverse))
                ledger.add(edit.id, done, reply)
            if done.students:
                visit.shared.reports.owe(edit.assignment, done.students)
            return reply

    return serve


@change(router, "undo")
def undo(visit: Visit, edit: Undo) -> Done:
    done, reply = visit.shared.ledger.entries.get(edit.of, (None, None))
    if not (done and reply and done.reverse):
        raise ConflictError("That changed nothing, or the server has been restarted since.")
    facts = done.look()
    for name, state in reply.facts.items():
        if name not in facts or facts[name].state != state:
            news = facts[name].news if name in facts else "A student has handed in again."
            raise ConflictError(f"This has changed since. {news}")
    done.reverse(visit.stamp("undo"))
    return Done("Undone", done.students, done.look)
