"""The last report that was mailed to each address."""

from typing import NamedTuple

from grader.gradebook.register import Register


class Mailing(NamedTuple):
    report: bytes  # a digest
    confirmed: bool  # the server said that it took the message


class Mailings(Register):
    """By address and not by student: an id can change, and a corrected address has had nothing."""

    def mailings(self, assignment: str, address: str | None = None) -> dict[str, Mailing]:
        with self._database.transaction() as db:
            rows = db.execute(
                """SELECT address, report, confirmed FROM mailings
                WHERE assignment = ? AND address = coalesce(?, address)""",
                [assignment, address],
            )
            return {to: Mailing(report, bool(confirmed)) for to, report, confirmed in rows}

    def note_mailing(self, assignment: str, address: str, mailing: Mailing | None) -> None:
        key = [assignment, address]
        with self._database.transaction(write=True) as db:
            db.execute("DELETE FROM mailings WHERE assignment = ? AND address = ?", key)
            if mailing:
                db.execute("INSERT INTO mailings VALUES (?, ?, ?, ?)", [*key, *mailing])
