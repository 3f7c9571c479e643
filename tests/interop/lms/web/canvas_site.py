"""Canvas's REST API, as its documentation and source describe it. No live Canvas was asked."""

import html
import re
from collections import defaultdict
from urllib.parse import urlencode

from tests.interop.lms.web.stand_in import DUE, Reply, Server, StandIn

TEACHER = 7
_PAGE = 3  # a site may give fewer than were asked for
_ASSIGNMENT = "/assignments/9001"


def _time(time):
    return time and f"{time:%Y-%m-%dT%H:%M:%SZ}"


class CanvasSite(StandIn):
    kind, keeps_attempts = "canvas", True

    def __init__(self):
        super().__init__()
        self.settings, self.is_teacher, self.deducts = {}, True, None
        self.comments, self.facts = defaultdict(list), defaultdict(dict)
        self.named = ""  # its own address, where that is not the one that was asked
        self.storage = Server(self._storage)  # files are on another host

    def close(self):
        self.storage.close()
        super().close()

    # What people do and see.
    def extend(self, pupil, time):
        pupil.due = time

    def type_in(self, pupil, grade=None, comment=None, author=TEACHER):
        if grade is not None:
            pupil.grade, self.facts[pupil]["grader_id"] = grade, TEACHER
        self.comments[pupil] += [{"author_id": author, "comment": comment}] if comment else []

    def comment_of(self, pupil):
        return "\n".join(self.remarks_to(pupil))

    def report_of(self, pupil):
        files = [file for c in self.comments[pupil] for file in c.get("attachments", ())]
        return self.stored[files[-1]["id"]] if files else None

    def remarks_to(self, pupil):
        return [comment["comment"] for comment in self.comments[pupil]]

    def is_save(self, request):
        return request.method == "PUT"

    def is_download(self, request):
        return request.path.endswith("/download")

    def zip_name(self, pupil):
        who = f"anon_x{pupil.id}" if self.blind else f"{pupil.login}_{pupil.id}"
        return f"{who}_{pupil.files['hw.ipynb']}_hw.ipynb"

    def answer(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            errors = {"errors": [{"message": "Invalid access token."}]}
            return Reply(errors, 401, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'})
        if found := re.fullmatch(r"/files/(\d+)/download", request.path):
            return Reply(b"", 302, {"Location": f"{self.storage.url}/{found[1]}?signature=1"})
        if found := re.fullmatch(r"/api/v1/files/(\d+)/create_success", request.path):
            return Reply(self._file("feedback.html", int(found[1])))
        path = request.path.removeprefix("/api/v1/courses/42")
        if path == "/assignments":
            other = self._assignment() | {"id": 77, "name": "HW 2"}
            return self._page(request, [other, self._assignment()])
        if not self.is_teacher:
            return Reply({"status": "unauthorized", "errors": [{"message": "not authorized"}]}, 403)
        if path in ("/search_users", "/users"):
            users = [
                {"id": p.id, "name": p.name, "email": p.email, "login_id": p.login}
                for p in self.pupils
            ]
            return self._page(request, users)
        if path == "/groups":
            names = sorted({p.group for p in self.pupils} - {""})
            users = {n: [{"id": p.id} for p in self.pupils if p.group == n] for n in names}
            groups = [{"name": n, "group_category_id": 3, "users": users[n]} for n in names]
            lab = {
                "name": "Lab",
                "group_category_id": 4,
                "users": [{"id": p.id} for p in self.pupils],
            }
            return self._page(request, [*groups, lab])
        if path == "/late_policy" and self.deducts is not None:
            return Reply({"late_policy": {"late_submission_deduction_enabled": self.deducts}})
        if path == f"{_ASSIGNMENT}/submissions":
            test_student = self._submission(self.pupils[0]) | {"id": 99, "user_id": 99}
            return self._page(request, [*map(self._submission, self.pupils), test_student])
        if re.fullmatch(rf"{_ASSIGNMENT}/submissions/\d+/comments/files", path):
            return Reply({"upload_url": self.storage.url, "upload_params": {"key": "signed"}})
        if found := re.fullmatch(rf"{_ASSIGNMENT}/submissions/(\d+)", path):
            pupil = self.pupil(found[1])
            if request.method == "PUT":
                pupil = self._update(pupil, request.fields)
            if request.fields.get("include[]") == "submission_history":
                history = list(map(self._submission, [*pupil.earlier, pupil, pupil]))
                return Reply(self._submission(pupil) | {"submission_history": history})
            return Reply(self._submission(pupil) | {"submission_comments": self.comments[pupil]})
        return Reply({"errors": [{"message": "The specified resource does not exist."}]}, 404)

    def _storage(self, request):
        if request.method == "GET":
            self.fetched.append(number := int(request.path[1:]))
            return Reply(self.stored[number])
        number = self.store(request.fields["file"][1])
        return Reply(b"", 303, {"Location": f"{self.url}/api/v1/files/{number}/create_success"})

    def _update(self, pupil, fields):
        self.saves += "submission[posted_grade]" in fields or "submission[excuse]" in fields
        if fields.get("submission[excuse]") == "true":
            pupil.grade, self.facts[pupil]["excused"] = None, True
        if grade := fields.get("submission[posted_grade]"):
            alone = self.settings.get("grade_group_students_individually")
            mates = [pupil] if alone else self.mates(pupil)
            graded = [m for m in mates if m is pupil or not self.facts[m].get("excused")]
            for mate in graded:
                self.type_in(mate, float(grade))
            pupil = graded[0]  # Canvas goes on with the first that it graded
        if text := fields.get("comment[text_comment]"):  # HTML, of which the API gives the text
            self.type_in(pupil, comment=html.unescape(re.sub(r"<[a-z/][^>]*>", "", text)))
        if number := fields.get("comment[file_ids][]"):
            self.comments[pupil][-1]["attachments"] = [self._file("feedback.html", int(number))]
        return pupil

    def _page(self, request, rows):
        page = int(request.fields.get("page", 1))
        query = urlencode(request.fields | {"page": page + 1})
        link = f'<{self.named or self.url}{request.path}?{query}>; rel="next"'
        return Reply(
            rows[(page - 1) * _PAGE : page * _PAGE],
            200,
            {"Link": link} if rows[page * _PAGE :] else {},
        )

    def _assignment(self):
        return {
            "id": 9001,
            "course_id": 42,
            "name": self.title,
            "due_at": _time(DUE.replace(second=59)),
            "points_possible": self.maximum,
            "grading_type": "points",
            "group_category_id": 3 if any(pupil.group for pupil in self.pupils) else None,
            "grade_group_students_individually": False,
            "anonymize_students": self.blind,
            "post_manually": self.blind,
        } | self.settings

    def _submission(self, pupil):
        files = [self._file(name, number) for name, number in pupil.files.items()]
        status = self.facts[pupil].get("late_policy_status")
        is_late = bool(pupil.time and pupil.due and pupil.time > pupil.due)
        return {
            "id": pupil.id + 60_000,
            "assignment_id": 9001,
            "user_id": pupil.id,
            "attempt": pupil.attempt or None,
            "submitted_at": _time(pupil.time),
            "cached_due_date": _time(pupil.due),
            "late": status == "late" if status else is_late,
            "late_policy_status": None,
            "score": pupil.grade,
            "entered_score": pupil.grade,
            "grader_id": None,
            "excused": None,
            "posted_at": None,
            **({"attachments": files} if files else {}),
        } | self.facts[pupil]

    def _file(self, name, number):
        url = f"{self.url}/files/{number}/download"
        return {"id": number, "display_name": name, "size": len(self.stored[number]), "url": url}
