"""Moodle's web service. Its replies are those of a real Moodle 4.5.5, with our class put in."""

import html
import json
from collections import defaultdict
from copy import deepcopy
from itertools import count
from pathlib import Path

from tests.interop.lms.web.stand_in import DUE, Reply, StandIn

REAL = json.loads(Path(__file__).with_name("moodle_replies.json").read_text())


def _seconds(time):
    return int(time.timestamp()) if time else 0


class MoodleSite(StandIn):
    kind = "moodle"

    def __init__(self):
        super().__init__()
        self.settings, self.is_teacher, self.clock = {}, True, count(_seconds(DUE) + 10**6)
        self.comments, self.feedback = defaultdict(str), defaultdict(dict)
        self.threads, self.drafts = defaultdict(list), defaultdict(dict)
        self.extensions, self.states, self.saved_at = {}, {}, {}
        self.locked, self.tells_of_locks, self.reopened = set(), True, set()

    # What people do and see.
    def extend(self, pupil, time):
        self.extensions[pupil] = time

    def type_in(self, pupil, grade=None, comment=None):
        pupil.grade = pupil.grade if grade is None else grade
        self.comments[pupil] = comment or self.comments[pupil]
        self.saved_at[pupil] = next(self.clock)

    def comment_of(self, pupil):
        return self.comments[pupil]

    def report_of(self, pupil):
        return self.stored.get(self.feedback[pupil].get("feedback.html"))

    def remarks_to(self, pupil):
        return self.threads[self.mates(pupil)[0].id]

    def is_save(self, request):
        return request.fields.get("wsfunction") in (
            "mod_assign_save_grade",
            "core_comment_add_comments",
        )

    def is_download(self, request):
        return "pluginfile" in request.path

    def zip_name(self, pupil):
        name = "Participant" if self.blind else pupil.name
        return f"{name}_{pupil.id - 5000}_assignsubmission_file/hw.ipynb"

    def answer(self, request):
        fields = request.fields
        if request.path == "/login/token.php":
            is_right = (fields["username"], fields["password"]) == ("tess", "open sesame")
            return Reply({"token": self.token} if is_right else REAL["bad password"])
        if request.path == "/webservice/rest/server.php":
            if fields["wstoken"] != self.token:
                return Reply(REAL["bad token"])
            return Reply(getattr(self, fields["wsfunction"].removeprefix("mod_assign_"))(fields))
        if fields.get("token") != self.token:
            return Reply(REAL["bad file token"])
        if request.path == "/webservice/upload.php":
            draft, (name, data) = int(fields["itemid"]) or next(self.clock), fields["file"]
            self.drafts[draft][name] = self.store(data)
            return Reply([REAL["upload"] | {"itemid": draft}])
        self.fetched.append(number := int(request.path.rpartition("/")[2]))
        return Reply(self.stored[number])

    def get_assignments(self, fields):
        ours = {"name": html.escape(self.title), "duedate": _seconds(DUE), "grade": self.maximum}
        ours |= {"blindmarking": int(self.blind), "teamsubmission": int(self._has_teams)}
        other = REAL["assignment"] | {"id": 2, "cmid": 77, "name": "HW 2"}
        other["duedate"] = _seconds(DUE) - 86_400
        course = {"assignments": [other, REAL["assignment"] | ours | self.settings]}
        return {"courses": [course] * (fields["courseids[0]"] == "42"), "warnings": []}

    def list_participants(self, fields):
        listed = []
        for p in self.pupils:
            named = REAL["participant"] | {"fullname": p.name, "email": p.email}
            person = REAL["blind participant"] | {"recordid": p.id - 5000} if self.blind else named
            group = {"groupid": self.mates(p)[0].id, "groupname": html.escape(p.group)}
            listed.append(person | {"id": p.id} | (group if p.group else {}))
        return listed

    def get_participant(self, fields):
        return REAL["one participant"] | {"duedate": _seconds(self.pupil(fields["userid"]).due)}

    def get_user_mappings(self, fields):
        return self._rows("mappings", [{"id": p.id - 5000, "userid": p.id} for p in self.pupils])

    def get_user_flags(self, fields):
        rows = [
            REAL["flags"] | {"userid": pupil.id, "extensionduedate": _seconds(time)}
            for pupil, time in self.extensions.items()
        ]
        return self._rows("userflags", rows)

    def get_submissions(self, fields):
        rows = [self._submission(p) for p in self.pupils if self.mates(p)[0] is p]
        return self._rows("submissions", rows)

    def get_grades(self, fields):
        return self._rows(
            "grades",
            [self._grade(p) for p, time in self.saved_at.items() if time >= int(fields["since"])],
        )

    def get_submission_status(self, fields):
        pupil, workflow = self.pupil(fields["userid"]), self.settings.get("markingworkflow")
        state = "notgraded" if pupil.grade is None or pupil in self.reopened else "graded"
        state = self.states.get(pupil, "notmarked") if workflow else state
        attempt = {"submission": self._submission(pupil), "gradingstatus": state}
        status = {"lastattempt": REAL["last attempt"] | attempt}
        plugins = {plugin["type"]: plugin for plugin in deepcopy(REAL["feedback"]["plugins"])}
        plugins["comments"]["editorfields"][0]["text"] = self.comments[pupil]
        plugins["file"]["fileareas"][0]["files"] = self._files(self.feedback[pupil])
        has_any = (
            self.comments[pupil] or self.feedback[pupil] or (state == "graded" and not self.blind)
        )
        status["previousattempts"] = [
            {"attemptnumber": number, "submission": self._submission(past)}
            for number, past in enumerate(pupil.earlier)
        ][::-1]
        if pupil in self.reopened:
            work = self._submission(pupil, "submitted")
            earlier = {"grade": self._grade(pupil), "feedbackplugins": list(plugins.values())}
            status["previousattempts"] = [{"attemptnumber": 0, "submission": work} | earlier]
        elif has_any and not (workflow and state != "released"):
            status["feedback"] = {"grade": self._grade(pupil), "plugins": list(plugins.values())}
        return status

    def gradereport_user_get_grade_items(self, fields):
        item = REAL["grade item"] | {
            "gradeisoverridden": self.pupil(fields["userid"]) in self.locked
        }
        reply = {"usergrades": [{"gradeitems": [item]}]}
        return reply if self.tells_of_locks else REAL["not in service"]

    def save_grade(self, fields):
        """As Moodle's, it says nothing of a grade that it drops."""
        pupil, grade = self.pupil(fields["userid"]), float(fields["grade"])
        text = fields.get("plugindata[assignfeedbackcomments_editor][text]")
        if text is None and self.comments[pupil]:
            return REAL["no comment"]
        self.saves += 1
        self.comments[pupil], self.saved_at[pupil] = text, next(self.clock)
        self.states[pupil] = fields["workflowstate"] or "notmarked"
        if draft := fields.get("plugindata[files_filemanager]"):
            self.feedback[pupil] = self.drafts[int(draft)]
        if pupil not in self.locked and 0 <= grade <= self.maximum:
            pupil.grade = grade
        if self.settings.get("attemptreopenmethod") == "automatic":
            self.reopened.add(pupil)
        return None

    def core_comment_get_comments(self, fields):
        thread = self.threads[int(fields["itemid"])]
        return {"comments": [REAL["comment"] | {"content": text} for text in thread]}

    def core_comment_add_comments(self, fields):
        self.threads[int(fields["comments[0][itemid]"])].append(fields["comments[0][content]"])
        return [REAL["comment"]]

    @property
    def _has_teams(self):
        return any(pupil.group for pupil in self.pupils)

    def _rows(self, kind, rows):
        return (
            {"assignments": [{kind: rows}], "warnings": []}
            if self.is_teacher
            else REAL["no access"]
        )

    def _grade(self, pupil):
        value, time = -1 if pupil.grade is None else pupil.grade, self.saved_at.get(pupil)
        return REAL["grade"] | {"userid": pupil.id, "grade": f"{value:.5f}", "timemodified": time}

    def _submission(self, pupil, status=""):
        status = status or (
            "reopened" if pupil in self.reopened else "submitted" if pupil.time else "new"
        )
        row = deepcopy(REAL["submission"]) | {"id": pupil.id, "status": status}
        row["plugins"][0]["fileareas"][0]["files"] = self._files(pupil.files) * (
            status == "submitted"
        )
        whose = {"userid": 0, "groupid": pupil.id} if pupil.group else {"userid": pupil.id}
        row["attemptnumber"] = len(pupil.earlier)
        return row | whose | {"timemodified": _seconds(pupil.time)}

    def _files(self, files):
        [real] = REAL["submission"]["plugins"][0]["fileareas"][0]["files"]
        return [
            real
            | {"filename": name, "filesize": len(self.stored[number])}
            | {"fileurl": f"{self.url}/webservice/pluginfile.php/{number}"}
            for name, number in files.items()
        ]
