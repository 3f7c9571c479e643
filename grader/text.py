"""Users' text, made safe to store and to show."""

import re


def encodable(text: str) -> str:
    """JSON and Python can both spell half a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def with_plain_line_ends(text: str) -> str:
    return encodable(text).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """One line that a terminal only shows, and does not obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
