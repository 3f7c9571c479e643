"""Takes in the class, its deadlines and its new work from an LMS."""

import tempfile
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook import Gradebook, LmsDeadline
from grader.grading.whole_class import Intake
from grader.interop.lms.grades import digest
from grader.interop.lms.identity import Identities
from grader.interop.lms.notes import DRAFTS, MATCHED_BY_NAME, naming
from grader.interop.lms.web.service import (
    Account,
    Refused,
    RemoteFile,
    RemoteWork,
    Service,
    Task,
    each,
)
from grader.interop.lms.worksheet import Row, Sheet
from grader.limits import MB, Limits
from grader.roster import Submission
from grader.submissions import Contents, Entry
from grader.submissions.files import over_limit, too_large, without_litter

# Keys of an enrolment's `lms`. Each holds the `version` of the work that was last downloaded, last
# given early feedback, and last downloaded along with its earlier attempts.
FETCHED, TOLD, COMPARED = "fetched", "told", "compared"


@dataclass(frozen=True)
class Pulled(Intake):
    """Its submissions are only the new ones."""

    accounts: Mapping[str, Account]  # by student id


@contextmanager
def pull(
    service: Service,
    task: Task,
    book: Gradebook,
    name: str,
    early: bool = False,
    among: Container[str] | None = None,
) -> Iterator[Pulled]:
    """Nothing is stored before `save()`, so a lost connection leaves no half class.

    With `early`, work is new until its student has had early feedback on it, and only students
    with new work are looked at. With `among`, only the students with these ids are.
    """
    if early and task.no_early_feedback:
        raise GraderError(
            f"No student would see early feedback on “{task.title}”. {task.no_early_feedback}"
        )
    limits, identities = book.course.settings.limits_of(name), Identities(book, name)
    rows = _rows(service.accounts(task))
    identities.join(Sheet(f"{service.system}'s class", rows=list(rows)))
    accounts = {member: rows[row] for row, member in identities.by_row.items()}
    identities.give_ids(accounts, username_first=False)
    stored = {e.student.id: e.lms for e in book.enrolments() if e.assignment == name}
    is_other_class = accounts and not any(member.stored_as for member in accounts)
    was_pulled = any("task" in facts for facts in stored.values())
    if was_pulled and is_other_class and not book.course.settings.same_class:
        raise GraderError(
            f"Nothing was stored, as nobody in “{task.title}” is in the gradebook. For a new "
            "class, start with `grader init NEXT --from .`."
        )

    known = {m: next((stored[i] for i in m.stored_as if i in stored), {}) for m in accounts}
    is_best = book.course.settings.counts_best(name)
    fetching = (FETCHED, COMPARED) if is_best else (FETCHED,)
    wanted = (*fetching, TOLD) if early else fetching
    asked = [member for member in accounts if among is None or member.id in among]
    new = {
        member: work
        for member in asked
        if (work := accounts[member].work)
        and any(known[member].get(fact) != version(work, limits) for fact in wanted)
    }
    asked = list(new) if early else asked
    pasts = each(lambda m: service.earlier(task, accounts[m]) if is_best else [], new)
    works = {member: [*past, new[member]] for member, past in zip(new, pasts, strict=True)}
    deadlines = list(each(lambda member: service.deadline(task, accounts[member]), asked))

    source = {"system": service.system, "task": str(task.number)}
    replaces = any(known[m].get("task", source["task"]) != source["task"] for m in new)

    def save() -> None:
        identities.save(accounts)
        for member, due in zip(asked, deadlines, strict=True):
            deadline = LmsDeadline(due, due, personal=due != task.due)
            book.enrol(name, member.student, source | deadline.as_fact())

    with tempfile.TemporaryDirectory() as folder:
        entries, failed = _download(service, list(chain(*works.values())), Path(folder), limits)
        submissions = []
        for member, theirs in works.items():
            # An earlier file that did not come holds the latest work, as it might have been best.
            lost = [file for work in theirs for file in work.files if file in failed]
            lms = member.lms | {"team": accounts[member].group}
            lms |= dict.fromkeys(fetching, "partly" if lost else version(new[member], limits))
            by_file = name in member.graded and FETCHED not in known[member]
            earlier = [who for who in member.stored_as if by_file and who in stored]
            for work in theirs[-1:] if lost else theirs:
                names = {unicodedata.normalize("NFC", f.name): f for f in (*work.files, *lost)}
                files = {path: entries[names[path]] for path in without_litter(names)}
                time = _as_known(book, name, earlier, work.time)
                submissions.append(Submission(member.student, partial(Contents, files), time, lms))
        book.refuse_new_class(name, submissions)
        gone = (m for m, account in accounts.items() if not account.work and FETCHED in known[m])
        notes = [
            *naming(MATCHED_BY_NAME, identities.joined_by_name),
            *[f"The work in “{task.title}” replaces what came from another assignment."] * replaces,
            *naming(DRAFTS, (member for member, work in new.items() if work.draft)),
            *naming(f"Their work is no longer in {service.system}, but still counts", gone),
            *naming(
                "Left out, as the gradebook has a student of that name with no id in common",
                (row for row in rows if row not in identities.by_row),
                "Grade the earlier download again with its --worksheet.",
            ),
        ]
        by_id = {member.id: account for member, account in accounts.items()}
        yield Pulled(service.system, submissions, [], notes, save, replaces, by_id)


def store(book: Gradebook, name: str, pulled: Pulled) -> None:
    """Keeps the class and its deadlines. New work waits ungraded, if the assignment is known."""
    with book.atomic(create=True):
        pulled.save()
        for submission in pulled.submissions if name in book.assignments() else ():
            book.receive(name, submission, pulled.replaces)


def version(work: RemoteWork, limits: Limits) -> str:
    files = sorted((file.name, file.size, file.size > limits.file_mb * MB) for file in work.files)
    return digest(repr((work.time.timestamp(), files)))


def _rows(accounts: list[Account]) -> dict[Row, Account]:
    """An LMS may let two students have one email address, which then names neither."""
    holders = Counter(key for account in accounts for key in account.keys.items())
    return {
        Row(
            account.name,
            {kind: key for kind, key in account.keys.items() if holders[kind, key] == 1},
            line,
            facts={"group": account.group},
        ): account
        for line, account in enumerate(accounts, 1)
    }


def _as_known(book: Gradebook, name: str, ids: list[str], time: datetime) -> datetime:
    """A worksheet gave the time without its seconds, which must not make the work seem newer."""
    minute = time.replace(second=0)
    stated = [attempt.submitted_at for who in ids for attempt in book.attempts(name, who)]
    return minute if minute in stated else time


def _download(
    service: Service, works: list[RemoteWork], folder: Path, limits: Limits
) -> tuple[dict[RemoteFile, Entry], set[RemoteFile]]:
    """Also gives the files that did not come, and may next time."""
    files = list(dict.fromkeys(file for work in works for file in work.files))
    largest, failed = limits.file_mb * MB, set()
    if sum(file.size for file in files if file.size <= largest) > limits.archive_mb * MB:
        raise over_limit("the new work", f"is over {limits.archive_mb} MB", "archive_mb")

    def fetch(numbered: tuple[int, RemoteFile]) -> Entry:
        number, file = numbered
        if file.size > largest:
            return partial(_refuse, str(too_large(file.name, limits)))
        try:
            if len(data := service.download(file)) != file.size:
                raise Refused("It is not the size that was listed, so it may have just changed.")
        except Refused as error:
            failed.add(file)
            return partial(_refuse, f"`{file.name}` could not be fetched. {error}")
        (path := folder / str(number)).write_bytes(data)
        return path.read_bytes

    return dict(zip(files, each(fetch, enumerate(files)), strict=True)), failed


def _refuse(cause: str) -> bytes:
    raise GraderError(cause)
