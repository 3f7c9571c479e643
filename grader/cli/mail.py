"""`grader mail`."""

import getpass
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.marks import Name
from grader.cli.output import label, progress, section
from grader.errors import GraderError
from grader.text import count

if TYPE_CHECKING:
    from grader.gradebook import Gradebook
    from grader.interop.mail.letters import Letter
    from grader.settings import MailSettings

Yes = Annotated[bool, typer.Option("--yes", help="Send without asking.")]


def mail(
    name: Name,
    yes: Yes = False,
    again: Annotated[
        list[str] | None,
        typer.Option(metavar="STUDENT", help="Send it to this student even if they have had it."),
    ] = None,
    zero_missing: Annotated[
        bool, typer.Option("--zero-missing", help="Also tell those who sent nothing of their 0.")
    ] = False,
) -> None:
    """Email each student their report, after a preview. Nobody gets the same one twice.

    Example: grader mail knn
    """
    from grader.course import Course
    from grader.gradebook import Gradebook
    from grader.interop.mail.letters import message_of, outbox

    course = Course.find(Path.cwd())
    name = course.name_of(name)
    if (settings := course.settings.mail) is None:
        raise GraderError(
            "course.toml names no mail server. Add a [mail] table with `host` and `sender`, "
            "and `user` if the server needs a login."
        )
    with Gradebook.open(course) as book:
        repeated = {book.find_student(text).id for text in again or ()}
        owed = outbox(book, name, repeated, zero_missing)
        for note in owed.left_out.notes():
            print(note)
        if owed.had:
            print(f"{count(owed.had, 'student')} already had the report as it stands.")
        if not owed.letters:
            print("There is nothing to send.")
            return
        section(
            f"To send from {settings.sender}, through {settings.host}:",
            [f"{label(letter.student)}: {letter.address}" for letter in owed.letters],
        )
        if first := message_of(book, name, owed.letters[0], settings):
            text = next(part for part in first.walk() if not part.is_multipart()).get_content()
            section(
                "The first reads:",
                [f"To: {first['To']}", f"Subject: {first['Subject']}", "", *text.splitlines()],
            )
        question = f"Send {count(len(owed.letters), 'message')}?"
        if yes or (sys.stdin.isatty() and typer.confirm(question)):
            _send(book, name, owed.letters, settings)
        else:
            print("Nothing was sent. To send without being asked, add --yes.")


def _send(book: "Gradebook", name: str, letters: list["Letter"], settings: "MailSettings") -> None:
    from grader.interop.lms.grades import Notices
    from grader.interop.mail.letters import post_all

    posting = post_all(book, name, letters, settings, _password(settings))
    sent, failed = 0, Notices()
    try:
        for letter, cause, detail in progress(posting, len(letters), "Sending"):
            if cause:
                failed.add(cause, letter.student, detail)
            else:
                sent += 1
    finally:
        print(f"Sent {sent} of {count(len(letters), 'message')}.", *failed.notes(), sep="\n")
    if sent < len(letters):
        raise typer.Exit(GraderError.exit_status)


def _password(settings: "MailSettings") -> str:
    from grader.interop.mail.server import PASSWORD_VARIABLE

    if not settings.user:
        return ""
    if password := os.environ.get(PASSWORD_VARIABLE):
        return password
    if not sys.stdin.isatty():
        raise GraderError(
            f"`{settings.user}` needs a password. Run this in a terminal to type it, "
            f"or set {PASSWORD_VARIABLE}."
        )
    return getpass.getpass(f"Password of {settings.user} at {settings.host}: ")
