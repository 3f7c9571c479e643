"""Who is owed a report, what their message says, and sending it once."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from functools import partial

from filelock import FileLock

from grader.gradebook import Gradebook
from grader.gradebook.mailings import Mailing
from grader.grading.whole_class import refuse_outdated
from grader.interop.lms.grades import Notices, sent_nothing, summary
from grader.interop.mail.server import MailServer, Rejected, Unanswered
from grader.reports import student_page
from grader.roster import Student
from grader.settings import MailSettings, is_email
from grader.text import encodable, one_line

_UNSURE = "May have been sent, as the server never answered. Ask them, or use --again STUDENT"
_POLICY = SMTP.clone(cte_type="7bit")


@dataclass(frozen=True)
class Letter:
    student: Student
    address: str
    report: bytes  # a digest
    earlier: Mailing | None


@dataclass(frozen=True)
class Outbox:
    letters: list[Letter]
    had: int  # those who already have their report as it stands
    left_out: Notices


def outbox(book: Gradebook, name: str, again: Collection[str], zero_missing: bool) -> Outbox:
    refuse_outdated(book, name)
    with book.snapshot():
        standings, sent = book.standings(name), book.mailings(name)
    owners = Counter(_address(standing.student).lower() for standing in standings)
    letters, had, left_out = [], 0, Notices()
    for standing in standings:
        student, address = standing.student, _address(standing.student)
        report, earlier = standing.digest, sent.get(address.lower())
        if standing.held:
            left_out.add("Held back", student, f"as {standing.held}")
        elif standing.excused:
            left_out.add("Excused, so not mailed", student)
        elif sent_nothing(standing) and not zero_missing:
            left_out.add("Sent nothing, so not mailed without --zero-missing", student)
        elif not address:
            cause = "No usable email address. Give `grader grade` a --worksheet that has theirs"
            left_out.add(cause, student, student.email)
        elif owners[address.lower()] > 1:
            left_out.add("Not mailed, as they share an address", student, address)
        elif earlier is None or earlier.report != report or student.id in again:
            letters.append(Letter(student, address, report, earlier))
        elif earlier.confirmed:
            had += 1
        else:
            left_out.add(_UNSURE, student, address)
    return Outbox(letters, had, left_out)


def message_of(
    book: Gradebook, name: str, letter: Letter, settings: MailSettings
) -> EmailMessage | None:
    """None if the report has changed since the letter was listed, or is now held."""
    who = letter.student.id
    with book.snapshot():
        standing = book.standing(name, who)
        if standing.held or standing.digest != letter.report:
            return None
        title, page = book.outline(name).title, student_page(book, name, who)
    replaces = letter.earlier and letter.earlier.report != letter.report
    title = one_line(title).replace("`", "")
    lines = [f"Your report on {title} is attached. Open it in a browser."]
    lines += ["It replaces the one that you were sent before."] if replaces else []
    message = EmailMessage(_POLICY)
    message["From"], message["To"] = settings.sender, letter.address
    message["Subject"] = f"{title}: your {'updated ' if replaces else ''}report"
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=message["From"].addresses[0].domain)
    message["Auto-Submitted"] = "auto-generated"  # no out-of-office replies
    message.set_content(encodable("\n".join([*lines, "", *summary(standing)])))
    message.add_attachment(
        page.encode(), "text", "html", filename=f"{name}-report.html", params={"charset": "utf-8"}
    )
    return message


def post_all(
    book: Gradebook, name: str, letters: list[Letter], settings: MailSettings, password: str
) -> Iterator[tuple[Letter, str, str]]:
    """Yields each letter once it has gone, or with the cause and detail of its failure."""
    book.course.cache.mkdir(exist_ok=True, mode=0o700)
    server = MailServer(settings, password)
    with FileLock(book.course.cache / "mail.lock"), closing(server):
        for letter in letters:
            yield (
                letter,
                *_post(book, name, letter, message_of(book, name, letter, settings), server),
            )


def _post(
    book: Gradebook, name: str, letter: Letter, message: EmailMessage | None, server: MailServer
) -> tuple[str, str]:
    address = letter.address.lower()
    # Another `grader mail` may have sent it while this one waited for an answer.
    if message is None or book.mailings(name, address).get(address) != letter.earlier:
        return "Not sent, as something changed after the preview. Run the command again", ""
    note = partial(book.note_mailing, name, address)
    try:
        # Noted before it leaves, so that not even a kill can lead to a second copy.
        server.send(message, letter.address, partial(note, Mailing(letter.report, False)))
    except Rejected as refusal:
        note(letter.earlier)
        return "Refused by the server. The next run tries them again", str(refusal)
    except Unanswered:
        return _UNSURE, letter.address
    note(Mailing(letter.report, True))
    return "", ""


def _address(student: Student) -> str:
    address = (student.email or student.id).strip()
    return address if is_email(address) else ""
