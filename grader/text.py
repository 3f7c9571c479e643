"""Text that is safe to store and to show, and numbers as pages and messages write them."""

import re

# Terminals obey most of these, and a workbook cannot hold them.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
# Colours and the like, with any other control character but the `\r` of a line's end.
TERMINAL_CODES = re.compile(rf"\x1b\[[0-9;?]*[A-Za-z]|(?!\r){CONTROLS.pattern}")


def encodable(text: str) -> str:
    """JSON and Python can both spell half a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def decoded(source: bytes) -> str:
    """A student's module or script as text, for reading. What runs is their bytes."""
    return with_plain_line_ends(source.decode("utf-8-sig", "replace"))


def without_controls(text: str) -> str:
    """With a visible mark for each control character, so that two names do not become one."""
    return CONTROLS.sub("\ufffd", encodable(text).replace("\r\n", "\n"))


def with_plain_line_ends(text: str) -> str:
    return encodable(text).replace("\r\n", "\n").replace("\r", "\n")


def one_line(text: str) -> str:
    """For a line of a list or a subject, where a line break in a name could forge another."""
    return re.sub("[\n\t]", " ", without_controls(text))


def number(points: float) -> str:
    return f"{points:z.2f}".rstrip("0").rstrip(".")


def count(amount: float, noun: str) -> str:
    shown = f"{amount:z,.2f}".rstrip("0").rstrip(".")
    return f"{shown} {noun}{'s' * (shown != '1')}"
