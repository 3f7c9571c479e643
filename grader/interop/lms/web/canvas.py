"""Canvas's REST API, through canvasapi."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from canvasapi import exceptions
from canvasapi.course import Course
from canvasapi.requester import Requester
from canvasapi.upload import Uploader
from requests import JSONDecodeError, Response

from grader.errors import GraderError
from grader.interop.lms.grades import EXCUSED, SIGNATURE, as_html
from grader.interop.lms.web.service import (
    REPORT,
    Account,
    BadToken,
    Record,
    Refused,
    RemoteFile,
    RemoteWork,
    Task,
)
from grader.interop.lms.web.site import Site
from grader.settings import LmsSettings

_REPORT_NAME = re.compile(r"feedback(-\S+)?\.html")  # Canvas numbers a name that repeats
_UNPOSTED = "Students see nothing until you choose Post Grades in Canvas's gradebook."
_NO_EARLY_FEEDBACK = (
    "Canvas hides comments where grades are posted manually, as they are under anonymous grading. "
    "Set its Grade Posting Policy to Automatically until the deadline."
)


class Canvas:
    system = "Canvas"

    def __init__(self, settings: LmsSettings, token: str) -> None:
        self._site, self._token = Site(settings.url, bearer=token), token
        # canvasapi would send a token to any file's address, so only the session has it.
        self._requester = Requester(settings.url, "")
        self._requester._session = self._site
        self._site.hooks["response"].append(self._check_next_page)
        self._course = Course(self._requester, {"id": settings.course})
        self._students: set[int] = set()

    def tasks(self) -> list[Task]:
        with self._errors():
            try:
                return [
                    _task(a) for a in self._course.get_assignments(override_assignment_dates=False)
                ]
            except (exceptions.ResourceDoesNotExist, exceptions.Unauthorized, exceptions.Forbidden):
                raise GraderError(
                    f"You are not enrolled in course {self._course.id} of {self._site.url}. "
                    "Set `course` in course.toml to the number in the course's address."
                ) from None

    def accounts(self, task: Task) -> list[Account]:
        assignment = task.raw["assignment"]
        with self._errors():
            submissions = list(assignment.get_submissions())
            listed = self._course.get_users(enrollment_type=["student"], include=["email"])
            people = {user.id: vars(user) for user in listed}
            category = vars(assignment).get("group_category_id")
            groups = {
                user["id"]: group.name
                for group in (self._course.get_groups(include=["users"]) if category else ())
                if group.group_category_id == category
                for user in group.users
            }
        self._students = {*people, *(submission.user_id for submission in submissions)}
        is_blind = vars(assignment).get("anonymize_students")
        return [
            _account(submission, {} if is_blind else people[user], groups.get(user, ""))
            for submission in submissions
            if (user := submission.user_id) in people  # not Canvas's test student
        ]

    def deadline(self, task: Task, account: Account) -> datetime | None:
        submission = vars(account.raw["submission"])
        status = submission.get("late_policy_status")  # as a teacher set it
        if status in ("none", "extended"):
            return None
        if status == "late" and account.work:
            return account.work.time - timedelta(seconds=submission["seconds_late"])
        return _minute(submission["cached_due_date"])

    def earlier(self, task: Task, account: Account) -> list[RemoteWork]:
        if (last := account.raw["submission"].attempt or 0) < 2:
            return []
        history = self._submission(task, account, "submission_history")["submission_history"]
        # Grading an attempt repeats it in the history.
        attempts = {each["attempt"]: each for each in history if each["submitted_at"]}
        return [
            _work(attempts[number]["submitted_at"], attempts[number].get("attachments", ()))
            for number in range(1, last)
            if number in attempts
        ]

    def download(self, file: RemoteFile) -> bytes:
        with self._errors():
            return bytes(self._requester.request("GET", _url=file.url).content)

    def read(self, task: Task, account: Account) -> Record:
        found = self._submission(task, account)
        not_staff = {None, *self._students}  # under anonymous grading, a student has no id
        comments = [c for c in found["submission_comments"] if c["author_id"] not in not_staff]
        ours = [
            comment["comment"] for comment in comments if comment["comment"].startswith(SIGNATURE)
        ]
        files = (file for comment in comments for file in comment.get("attachments", ()))
        reports = [
            RemoteFile(REPORT, file["size"], file["url"])
            for file in files
            if _REPORT_NAME.fullmatch(file["display_name"])
        ]
        score = found.get("entered_score", found["score"])
        # Nobody typed the score that Canvas's policy gives to missing work.
        if score is not None and not found["grader_id"]:
            score = None
        hidden = vars(task.raw["assignment"]).get("post_manually") and not found.get("posted_at")
        return Record(
            grade=EXCUSED if found["excused"] else "" if score is None else f"{score:.2f}",
            comment=as_html(ours[-1]) if ours else "",
            report=reports[-1] if reports else None,
            deducts_late=bool(found["late"]) and self._deducts_late,
            unseen=_UNPOSTED * bool(hidden),
        )

    def is_locked(self, task: Task, account: Account) -> bool:
        return False  # it refuses the save, and says why

    def write(
        self, task: Task, account: Account, over: Record, grade: str, comment: str, report: bytes
    ) -> None:
        with self._errors():
            files = [self._upload(account.raw["submission"], report)] if report else []
        value = {"excuse": True} if grade == EXCUSED else {"posted_grade": grade}
        marks = {"submission": value, "prefer_points_over_scheme": True}
        note = (
            _note(account, comment or "Your report is attached.", files) if comment or files else {}
        )
        # A comment that comes with a group's grade goes to its first member, whoever was named.
        for fields in (marks, note) if task.grades_groups and note else (marks | note,):
            self._update(account, fields)

    def submission_comments(self, task: Task, account: Account) -> list[str]:
        comments = self._submission(task, account)["submission_comments"]
        return [as_html(comment["comment"]) for comment in comments]

    def add_submission_comment(self, task: Task, account: Account, text: str) -> None:
        self._update(account, _note(account, text, []))

    def _update(self, account: Account, fields: Mapping[str, object]) -> None:
        with self._errors():  # on a copy, since it turns into whichever member Canvas answers with
            copy(account.raw["submission"]).edit(**fields)

    def _check_next_page(self, reply: Response, **_: object) -> None:
        url = reply.links.get("next", {}).get("url")
        if url and not url.startswith(self._requester.base_url):
            raise self._site.points_to(url)

    @cached_property
    def _deducts_late(self) -> bool:
        with suppress(Refused), self._errors():  # a course may have no policy
            return bool(self._course.get_late_policy().late_submission_deduction_enabled)
        return False

    def _submission(
        self, task: Task, account: Account, part: str = "submission_comments"
    ) -> Mapping[str, Any]:
        user = account.raw["submission"].user_id
        with self._errors():
            found = task.raw["assignment"].get_submission(user, include=[part])
        return dict(vars(found))

    def _upload(self, submission: Any, report: bytes) -> int:
        address = "courses/{course_id}/assignments/{assignment_id}/submissions/{user_id}"
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, REPORT)).write_bytes(report)
            uploader = Uploader(
                self._requester, f"{address.format(**vars(submission))}/comments/files", path
            )
            try:
                return int(uploader.start()[1]["id"])
            except (KeyError, ValueError):
                raise Refused("Canvas would not store the report.") from None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.InvalidAccessToken:
            raise BadToken("Canvas") from None
        except (exceptions.Unauthorized, exceptions.Forbidden):
            raise Refused(
                "Canvas does not allow you that. Run `grader login` as a teacher."
            ) from None
        except exceptions.CanvasException as error:
            raise Refused(f"Canvas refused: {str(error).replace(self._token, '…')[:300]}") from None
        except JSONDecodeError:
            raise self._site.not_an_lms("Canvas") from None


def _task(assignment: Any) -> Task:
    facts, no_grades = vars(assignment), ""
    if facts["grading_type"] in ("pass_fail", "not_graded"):
        no_grades = "It is not graded in points. Set Display Grade As to Points."
    elif facts.get("moderated_grading") and not facts.get("grades_published"):
        no_grades = "Its grading is moderated. Release its grades in Canvas first."
    return Task(
        facts["id"],
        facts["name"],
        _minute(facts["due_at"]),
        facts["points_possible"] or None,
        {"assignment": assignment},
        grades_groups=bool(facts.get("group_category_id"))
        and not facts.get("grade_group_students_individually"),
        no_grades=no_grades,
        no_early_feedback=_NO_EARLY_FEEDBACK * bool(facts.get("post_manually")),
    )


def _account(submission: Any, person: Mapping[str, Any], group: str) -> Account:
    files = sorted(
        submission.attachments, key=lambda f: not f.display_name.lower().endswith(".ipynb")
    )
    keys = {
        "canvas": person.get("id"),
        "number": person.get("sis_user_id"),
        "username": person.get("login_id"),
        "email": (person.get("email") or "").lower(),
        "account": submission.id,
        "upload": files and not group and files[0].id,  # as in the zip, even an anonymous one
    }
    work = submission.submitted_at and _work(submission.submitted_at, map(vars, files))
    known = {kind: str(key) for kind, key in keys.items() if key}
    return Account(person.get("name", ""), known, group, work, {"submission": submission})


def _work(time: str, attachments: Iterable[Mapping[str, Any]]) -> RemoteWork:
    files = (RemoteFile(file["display_name"], file["size"], file["url"]) for file in attachments)
    return RemoteWork(datetime.fromisoformat(time), tuple(files))


def _note(account: Account, text: str, files: list[int]) -> dict[str, object]:
    # Canvas reads it as HTML, and would drop `<class 'list'>`.
    note = {"text_comment": as_html(text) if {"<", "&"} & set(text) else text, "file_ids": files}
    attempt = account.raw["submission"].attempt  # students see the comments on one at a time
    return {"comment": note | {"attempt": attempt} if attempt else note}


def _minute(time: str | None) -> datetime | None:
    return datetime.fromisoformat(time).replace(second=0) if time else None
