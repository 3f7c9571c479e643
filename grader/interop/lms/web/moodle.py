"""Moodle's web service for its mobile app, which any teacher's token can use."""

import html
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from threading import Lock
from typing import Any

from grader.errors import GraderError
from grader.interop.lms.grades import as_html
from grader.interop.lms.moodle import UNRELEASED, UNREVEALED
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
from grader.interop.lms.web.site import ONLY_READS, Site
from grader.settings import LmsSettings

Json = Mapping[str, Any]

_KEYS = {"number": "idnumber", "username": "username", "email": "email", "moodle": "id"}
_WRITES = ("mod_assign_save_grade", "core_comment_add_comments")
_SAVE_SECONDS = 5  # a grade may be stored this long after the time that it is given
_NO_SERVICE = "Ask its administrator to enable web services for mobile devices."
_ADVICE = {
    "userisfilteredout": "Clear your filters, and any initials, on Moodle's submissions page.",
    "accessexception": f"Run `grader login` for a new token of the mobile service. {_NO_SERVICE}",
    "enablewsdescription": _NO_SERVICE,
    "servicenotavailable": _NO_SERVICE,
    "invalidlogin": "With single sign-on, give no username, and paste a token.",
    "commentsnotenabled": "Early feedback needs comments: ask the administrator to enable them.",
}


def log_in(settings: LmsSettings, username: str, password: str) -> str:
    fields = {"username": username, "password": password, "service": "moodle_mobile_app"}
    site = Site(settings.url)
    return str(
        _parsed(site, site.post(f"{site.url}/login/token.php", fields).content, password)["token"]
    )


class Moodle:
    system = "Moodle"

    def __init__(self, settings: LmsSettings, token: str) -> None:
        self._site, self._course, self._token = Site(settings.url), settings.course, token
        self._grades: dict[int, dict[int, Json]] = defaultdict(dict)  # by task and user
        self._reading_grades = Lock()

    def tasks(self) -> list[Task]:
        courses = self._call("mod_assign_get_assignments", courseids=[self._course])["courses"]
        if not courses:
            raise GraderError(
                f"You are not enrolled in course {self._course} of {self._site.url}. "
                "Set `course` in course.toml to the number in the course's address."
            )
        return [_task(assignment) for assignment in courses[0]["assignments"]]

    def accounts(self, task: Task) -> list[Account]:
        submissions = self._rows("submissions", task, needed=True)
        flags = {row["userid"]: row for row in self._rows("user_flags", task, needed=True)}
        people = self._people(task)
        if blind := _is_blind(task.raw):
            people = self._people(task)  # the first listing gives out the numbers
        numbers = {row["userid"]: row["id"] for row in self._rows("user_mappings", task)}
        handed_in = {(row["userid"], row["groupid"]): row for row in submissions}
        accounts = []
        for person in people:
            user, group = person["id"], ""
            keys = {} if blind else {kind: person.get(field) for kind, field in _KEYS.items()}
            keys["email"] = (keys.get("email") or "").lower()
            keys["participant"] = numbers.get(user) or max(person.get("recordid", 0), 0)
            submission = handed_in.get((user, 0))
            if task.raw["teamsubmission"]:
                group = html.unescape(person.get("groupname", "Default group"))
                submission = handed_in.get((0, person.get("groupid", 0)))
            raw = {
                "user": user,
                "flags": flags.get(user, {}),
                "item": submission and submission["id"],
                "attempt": submission and submission["attemptnumber"],
            }
            if submission and submission["status"] == "reopened":
                submission = _previous(self._status(task, user)).get("submission")
            known = {kind: str(key) for kind, key in (keys | {"account": user}).items() if key}
            accounts.append(
                Account("" if blind else person["fullname"], known, group, _work(submission), raw)
            )
        return accounts

    def deadline(self, task: Task, account: Account) -> datetime | None:
        return _time(
            account.raw["flags"].get("extensionduedate")
            or self._call(
                "mod_assign_get_participant", assignid=task.raw["id"], userid=account.raw["user"]
            )["duedate"]
        )

    def earlier(self, task: Task, account: Account) -> list[RemoteWork]:
        """Only reopened attempts: handing in again within one replaces its files."""
        status = self._status(task, account.raw["user"]) if account.raw["attempt"] else {}
        works = (_work(attempt.get("submission")) for attempt in status.get("previousattempts", ()))
        return sorted((w for w in works if w and w != account.work), key=lambda work: work.time)

    def download(self, file: RemoteFile) -> bytes:
        data = self._site.post(file.url, {"token": self._token}, headers=ONLY_READS).content
        if len(data) != file.size and data.startswith(b'{"error"'):  # even with status 200
            _parsed(self._site, data, self._token)
        return data

    def read(self, task: Task, account: Account) -> Record:
        status = self._status(task, user := account.raw["user"])
        attempt, feedback = status.get("lastattempt", {}), status.get("feedback", {})
        state = attempt.get("gradingstatus", "")
        unreleased = bool(task.raw["markingworkflow"]) and state != "released"
        grade, plugins = feedback.get("grade", {}), feedback.get("plugins", [])
        latest = attempt.get("teamsubmission") or attempt.get("submission") or {}
        if not grade and (unreleased or state != "notgraded"):  # it is not in the gradebook yet
            grade = self._grade(task, user, latest.get("attemptnumber", 0))
        if latest.get("status") == "reopened" and not _value(grade) and not _comment(plugins):
            previous = _previous(status)  # saving a grade can open a new attempt
            grade, plugins = previous.get("grade", {}), previous.get("feedbackplugins", [])
        # Looking at a student makes an empty record, which is dated before its own making.
        saved = grade and (grade["grader"] > 0 or grade["timemodified"] >= grade["timecreated"])
        files = _files(plugins)
        return Record(
            grade=_value(grade),
            comment=None if unreleased and not plugins else _comment(plugins),
            report=next((file for file in files if file.name == REPORT), None),
            edition=f"{grade['timemodified']} {grade['grader']}" if saved else "",
            unseen=UNRELEASED if unreleased else UNREVEALED * _is_blind(task.raw),
            raw={"state": state if task.raw["markingworkflow"] else "", "files": files},
        )

    def is_locked(self, task: Task, account: Account) -> bool:
        """Or overridden. Some roles may not ask, and for them reading back shows it."""
        with suppress(Refused):
            report = self._call(
                "gradereport_user_get_grade_items",
                courseid=self._course,
                userid=account.raw["user"],
            )
            return any(
                item.get("gradeislocked") or item.get("gradeisoverridden")
                for grades in report["usergrades"]
                for item in grades["gradeitems"]
                if item.get("cmid") == task.number and not item.get("itemnumber")
            )
        return False

    def write(
        self, task: Task, account: Account, over: Record, grade: str, comment: str, report: bytes
    ) -> None:
        # A save must have a comment, and one that is the same as before is left alone.
        text = as_html(comment) or over.comment or ""
        data: dict[str, object] = {"assignfeedbackcomments_editor": {"text": text, "format": 1}}
        if report:
            # The files replace all that were there, so a teacher's go up again.
            draft = self._upload(REPORT, report, 0)
            for file in (file for file in over.raw["files"] if file.name != REPORT):
                if len(theirs := self.download(file)) != file.size:
                    raise Refused(f"The teacher's file `{file.name}` could not be kept.")
                self._upload(file.name, theirs, draft)
            data["files_filemanager"] = draft
        self._call(
            "mod_assign_save_grade",
            assignmentid=task.raw["id"],
            userid=account.raw["user"],
            grade=grade,
            attemptnumber=-1,
            addattempt=0,
            workflowstate=over.raw["state"],
            applytoall=0,
            plugindata=data,
        )

    def submission_comments(self, task: Task, account: Account) -> list[str]:
        found = self._call("core_comment_get_comments", **_thread(task, account))
        return [comment["content"] for comment in found["comments"]]

    def add_submission_comment(self, task: Task, account: Account, text: str) -> None:
        content = f'<div style="white-space: pre-wrap">{as_html(text)}</div>'
        self._call(
            "core_comment_add_comments", comments=[_thread(task, account) | {"content": content}]
        )

    def _people(self, task: Task) -> list[Json]:
        fields = {"assignid": task.raw["id"], "groupid": 0, "filter": "", "includeenrolments": 0}
        return list(self._call("mod_assign_list_participants", **fields))

    def _status(self, task: Task, user: int) -> Json:
        return dict(
            self._call("mod_assign_get_submission_status", assignid=task.raw["id"], userid=user)
        )

    def _grade(self, task: Task, user: int, attempt: int) -> Json:
        """Moodle gives only the whole class's, so it is asked for those that have changed."""
        with self._reading_grades:
            known = self._grades[task.number]
            last = max((row["timemodified"] for row in known.values()), default=0)
            changed = self._rows("grades", task, since=max(0, last - _SAVE_SECONDS))
            known |= {row["userid"]: row for row in changed}
            return known[user] if user in known and known[user]["attemptnumber"] >= attempt else {}

    def _rows(self, kind: str, task: Task, needed: bool = False, **which: int) -> list[Json]:
        reply = self._call(f"mod_assign_get_{kind}", assignmentids=[task.raw["id"]], **which)
        if needed and any(warning["warningcode"] == "1" for warning in reply["warnings"]):
            raise GraderError(
                f"Moodle does not let you grade “{task.title}”. Run `grader login` as a teacher."
            )
        key = {"user_flags": "userflags", "user_mappings": "mappings"}.get(kind, kind)
        return [row for assignment in reply["assignments"] for row in assignment[key]]

    def _upload(self, path: str, data: bytes, draft: int) -> int:
        folder, _, name = f"/{path}".rpartition("/")
        reply = self._site.post(
            f"{self._site.url}/webservice/upload.php",
            {"token": self._token, "itemid": draft, "filepath": f"{folder}/"},
            files={"file": (name, data)},
        )
        [stored] = _parsed(self._site, reply.content, self._token)
        if "error" in stored:
            raise Refused(f"Moodle refused `{name}`: {stored['error']}")
        return int(stored["itemid"])

    def _call(self, function: str, **arguments: object) -> Any:
        # Raw, so that a teacher's comment can go back exactly as it is stored.
        settings = {"moodlewssettingraw": 1, "moodlewssettingfileurl": 0}
        fields = {"wstoken": self._token, "wsfunction": function, "moodlewsrestformat": "json"}
        reply = self._site.post(
            f"{self._site.url}/webservice/rest/server.php",
            dict(_flat(fields | settings | arguments)),
            headers={} if function in _WRITES else ONLY_READS,
        )
        return _parsed(self._site, reply.content, self._token)


def _parsed(site: Site, body: bytes, secret: str) -> Any:
    """Moodle sends its errors with status 200."""
    try:
        reply = json.loads(body)
    except ValueError:
        raise site.not_an_lms("Moodle") from None
    if not (isinstance(reply, dict) and (code := reply.get("errorcode"))):
        return reply
    if code == "invalidtoken":
        raise BadToken("Moodle")
    if code == "sitemaintenance":
        raise site.not_an_lms("Moodle")
    said = str(reply.get("message") or reply.get("error")).rstrip(".")
    said = said.replace(secret, "…") if secret else said
    raise Refused(f"Moodle refused: {said} ({code}). {_ADVICE.get(code, '')}".strip())


def _flat(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """As PHP reads nested fields."""
    if not isinstance(value, dict | list):
        yield name, str(value)
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _flat(part, f"{name}[{key}]" if name else str(key))


def _task(raw: Json) -> Task:
    feedback = {
        setting["plugin"]
        for setting in raw["configs"]
        if (setting["subtype"], setting["name"], setting["value"])
        == ("assignfeedback", "enabled", "1")
    }
    return Task(
        raw["cmid"],
        html.unescape(raw["name"]),
        _time(raw["duedate"]),
        raw["grade"],
        raw,
        takes_comment="comments" in feedback,
        takes_report="file" in feedback,
        no_grades="It is not graded in points. Set its grade type to Point." * (raw["grade"] <= 0),
    )


def _is_blind(raw: Json) -> bool:
    return bool(raw["blindmarking"] and not raw["revealidentities"])


def _time(seconds: int) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def _work(submission: Json | None) -> RemoteWork | None:
    if not submission or submission["status"] not in ("submitted", "draft"):
        return None
    time = datetime.fromtimestamp(submission["timemodified"], UTC)
    files, is_draft = _files(submission["plugins"]), submission["status"] == "draft"
    return RemoteWork(time, files, is_draft) if files or not is_draft else None


def _files(plugins: list[Json]) -> tuple[RemoteFile, ...]:
    return tuple(
        RemoteFile(
            f"{file['filepath']}{file['filename']}".lstrip("/"), file["filesize"], file["fileurl"]
        )
        for plugin in plugins
        if plugin["type"] == "file"
        for area in plugin.get("fileareas", ())
        for file in area.get("files", ())
    )


def _comment(plugins: list[Json]) -> str:
    fields = (f for p in plugins if p["type"] == "comments" for f in p.get("editorfields", ()))
    return next((field["text"] or "" for field in fields), "")


def _value(grade: Json) -> str:
    value = float(grade.get("grade") or -1)
    return f"{value:.2f}" if value >= 0 else ""


def _previous(status: Json) -> Json:
    attempts: list[Json] = status.get("previousattempts", [])
    return max(attempts, key=lambda attempt: attempt["attemptnumber"], default={})


def _thread(task: Task, account: Account) -> dict[str, object]:
    """The comments beside a submission, which neither blind marking nor a workflow hides."""
    return {
        "contextlevel": "module",
        "instanceid": task.number,
        "component": "assignsubmission_comments",
        "area": "submission_comments",
        "itemid": account.raw["item"],
    }
