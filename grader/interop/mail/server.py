"""Talks to an SMTP server, and knows of each message whether it was taken."""

import smtplib
import ssl
from collections.abc import Callable
from contextlib import suppress
from email.message import EmailMessage

from grader.errors import GraderError
from grader.settings import MailSettings

PASSWORD_VARIABLE = "GRADER_MAIL_PASSWORD"
WAIT_SECONDS = 60
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TLS_PORT = 465  # on any other, TLS begins with STARTTLS
_CLOSING = 421


class Rejected(Exception):
    """The server said no to this message."""


class Unanswered(Exception):
    """The message went out, and no reply says whether it was taken."""


class MailServer:
    def __init__(self, settings: MailSettings, password: str) -> None:
        self._settings, self._password = settings, password
        self._smtp: smtplib.SMTP | None = None

    def close(self) -> None:
        smtp, self._smtp = self._smtp, None
        if smtp:
            with suppress(OSError):
                smtp.quit()
            smtp.close()

    def send(self, message: EmailMessage, address: str, leaving: Callable[[], None]) -> None:
        """Calls `leaving` at the last moment when the message has surely not been delivered.

        Raises Rejected, Unanswered, or GraderError if no message can go.
        """
        data = message.as_bytes()
        try:
            smtp = self._addressed(address)
        except OSError:
            self.close()  # servers end a connection after so many messages, so try a new one
            try:
                smtp = self._addressed(address)
            except OSError as error:
                raise self._failure(error) from None
        leaving()
        try:
            code, reply = smtp.data(data)
        except smtplib.SMTPDataError as error:
            raise Rejected(self._words(error)) from None
        except OSError:
            self.close()
            raise Unanswered from None
        if code < 400 and code != 250:
            self.close()
            raise Unanswered
        if code != 250:
            raise Rejected(self._words(smtplib.SMTPDataError(code, reply)))

    def _addressed(self, address: str) -> smtplib.SMTP:
        smtp = self._smtp or self._connect()
        smtp.rset()
        code, reply = smtp.mail(self._settings.sender)
        if code != 250:
            raise smtplib.SMTPSenderRefused(code, reply, self._settings.sender)
        code, reply = smtp.rcpt(address)
        if code == _CLOSING:
            raise smtplib.SMTPResponseException(code, reply)
        if code not in (250, 251):
            raise Rejected(self._words(smtplib.SMTPResponseException(code, reply)))
        return smtp

    def _connect(self) -> smtplib.SMTP:
        host, port, user = self._settings.host, self._settings.port, self._settings.user
        tls = ssl.create_default_context()
        try:
            if port == _TLS_PORT:
                self._smtp = smtplib.SMTP_SSL(host, port, timeout=WAIT_SECONDS, context=tls)
            else:
                self._smtp = smtplib.SMTP(host, port, timeout=WAIT_SECONDS)
            smtp = self._smtp
            smtp.ehlo_or_helo_if_needed()
            if port != _TLS_PORT and host.lower() not in _LOOPBACK:
                if not smtp.has_extn("starttls"):
                    raise GraderError(
                        f"{host}:{port} offers no TLS, so it was sent no password and no report. "
                        "Use the port that has it, which is usually 587 or 465."
                    )
                smtp.starttls(context=tls)
                smtp.ehlo()
            if user:
                smtp.login(user, self._password)
        except smtplib.SMTPAuthenticationError as error:
            # Its reply is left out, since a server may quote what it was sent.
            raise GraderError(
                f"{host} did not accept the password of `{user}` (code {error.smtp_code}). "
                "Some providers need an app password."
            ) from None
        except UnicodeError:
            raise GraderError(
                "SMTP takes only an ASCII `host`, `user` and password. Use an app password."
            ) from None
        except OSError as error:
            raise self._failure(error) from None
        return smtp

    def _failure(self, error: OSError) -> GraderError:
        return GraderError(
            f"Mail cannot go through {self._settings.host}:{self._settings.port}: "
            f"{self._words(error)}. Check [mail] in course.toml, and run the command again."
        )

    def _words(self, error: OSError) -> str:
        text = error.strerror or str(error)
        if isinstance(error, smtplib.SMTPResponseException):
            said = error.smtp_error
            said = said if isinstance(said, str) else said.decode(errors="replace")
            text = f"{error.smtp_code} {said}"
        text = text.replace(self._password, "…") if self._password else text
        return " ".join(text.split()).rstrip(".")
