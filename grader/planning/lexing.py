"""Reads code as text, in one pass, so that it works on code that does not parse."""

import re
from collections.abc import Iterator

from grader.assignment.magics import STRING
from grader.assignment.markers import PLACEHOLDER

_TOKEN = re.compile(rf"\#[^\n]* | {STRING} | \\. | \w+ | \n | \.\.\. | \S", re.VERBOSE | re.DOTALL)
_NO_MEANING = re.compile(
    r" (?:raise NotImplementedError(?: \( \))?|(?:return )?\.\.\.|pass|,(?= [)\]}])|;$)"
)
_STARTS = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_STARTS_SURELY = re.compile(r"(?:def|class|import|from) |@\w|[\w, ]{1,80} = |grader\.|[!%]\w")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def code_tokens(source: str) -> list[str]:
    return [
        token.replace("'", '"')
        for token in _TOKEN.findall(source)
        if token[0] != "#" and token not in ("\n", "\\\n")
    ]


def remarks(source: str) -> list[str]:
    """The comments and strings."""
    return [token for token in _TOKEN.findall(source) if token[0] in "#'\""]


def lines_in_strings(source: str) -> set[int]:
    """The lines, from 0, that begin inside a string."""
    lines, line = set[int](), 0
    for token in _TOKEN.findall(source):
        ends = token.count("\n")
        lines.update(range(line + 1, line + ends + 1) if token[0] in "'\"" else ())
        line += ends
    return lines


def key_of(tokens: list[str]) -> str:
    """Equal for code that differs only in comments, spacing, quotes and kind of placeholder."""
    return _NO_MEANING.sub("", " " + " ".join(tokens)).strip()


def line_keys(source: str) -> frozenset[str]:
    """The lines of code or prose, without spacing and placeholder comments."""
    return frozenset(filter(None, map(line_key, PLACEHOLDER.sub("", source).split("\n"))))


def line_key(line: str) -> str:
    return "".join(line.split())


def statement_starts(source: str) -> Iterator[int]:
    """The lines, from 0, on which top-level statements seem to start."""
    line = depth = 0
    at_start, decorated, shell = True, False, False
    for token in _TOKEN.finditer(source):
        text = token[0]
        if at_start and text != "\n":
            # After a bracket that was never closed, only a sure start counts.
            starts = _STARTS_SURELY if depth > 0 else _STARTS
            if source[token.start() - 1 : token.start()] in "\n" and starts.match(
                source, token.start()
            ):
                if not decorated:
                    yield line
                depth, decorated = 0, text == "@"
            shell = depth <= 0 and text in "!%"
        at_start = text == "\n"
        depth += 0 if shell else _DEPTH.get(text, 0)
        line += text.count("\n")
