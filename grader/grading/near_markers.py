"""Finds what an author meant as a marker, a question or a variant, in a cell of the stub."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from grader.assignment import markers
from grader.assignment.model import Cell

_STRAY = re.compile(r"\b(BEGIN|END)[ _]*(SOLUTION|HIDDEN TESTS|MARK SCHEME)")
_QUESTION = re.compile(
    r"""^[#>` \t]*(\w+ *= *(grader\.)?|grader\.)question *\(\s*[# ]*(name *= *)?["']"""
    r"|^[#> \t]*@ *(q\w?\.(check|assertion)\b|\w+\.judge\b|\w+\.\w+\(.*hidden *= *True)",
    re.MULTILINE,
)
_VARIANT = re.compile(r"^[#>` \t]*%% *(mistak|alternat)\w*", re.MULTILINE | re.IGNORECASE)
_LAST_WORD = re.compile(r"\s*[^#\s].*#[ \t]*([A-Z]+\b|[A-Za-z]+(?=[ \t#]*$))")
_CAPITALS = re.compile(r"\W*[A-Z]+[ _]+(OF |HIDDEN |MARK )?[A-Z]+\b")
INVITATION = re.compile(r"your (answer|code) here|type your answer", re.IGNORECASE)
# As other courses mark an answer: `### BEGIN YOUR SOLUTION`, `# *****START OF YOUR CODE*****`.
_OTHERS_OPEN = re.compile(r"\s*#\W*((BEGIN|START)[ _](OF )?(YOUR[ _])?(SOLUTION|CODE)|YOUR CODE)\b")
_OTHERS_CLOSE = re.compile(r"\s*#\W*END[ _](OF )?(YOUR[ _])?(SOLUTION|CODE)\b")
_UNFILLED = re.compile(r"\.\.\.|\bNotImplemented|= *None\b|^\s*(pass|raise|return None)\b")
_OPENS = {"START": True, "STOP": False, "FINISH": False}
_USE_MARKERS = (
    f"Put {markers.BOTH} on lines of their own, and hidden tests under `@q.check(hidden=True)`."
)


def without_effect(cell: Cell) -> Iterator[str]:
    """The right words, where they have no effect."""
    if stray := _STRAY.search(cell.stub):
        yield (
            f"`{stray[0]}` is not a marker there, so students would see what follows. "
            + _USE_MARKERS
        )
    remedy = "Delete it, or uncomment it." if cell.kind == "code" else "Make it a code cell."
    if _QUESTION.search(cell.stub):
        yield f"students would see this question's cell as text, hidden checks and all. {remedy}"
    if variant := _VARIANT.search(cell.stub):
        yield f"students would see this `{variant[0].lstrip('#>` ')}`, as text. {remedy}"


def misspelt(cells: tuple[Cell, ...]) -> Iterator[tuple[Cell, str]]:
    """A block's marker counts if it is in capitals, or has a partner with work between them."""
    opened: tuple[Cell, str] | None = None
    between: list[str] = []
    for cell in cells:
        for line in cell.stub.split("\n"):
            before, _, comment = line.partition("#") if cell.kind == "code" else ("", "", line)
            if cell.kind == "code" and (capitals := _CAPITALS.match(comment)):
                comment = capitals[0]  # a marker may go on, as with "(2 points)"
            # After code, `# answer start` only says what the line sets.
            opens, is_ours = _edge("" if before.strip() and not comment.isupper() else comment)
            if opens is None:
                between.append(line)
                if _ends_in_marker(line, cell.kind):
                    yield (
                        cell,
                        f"`{line.strip()}` seems to mark a solution, but students would see it. "
                        f"Write `# SOLUTION` in capitals, and in text use {markers.BOTH}. If it is "
                        "only a comment, reword it, as in `# the solution`.",
                    )
            elif is_ours and comment.isupper():
                yield cell, _no_marker(line)
            elif opens:
                opened, between = (cell, _no_marker(line)), []
            elif opened:
                text = "\n".join(between)
                if re.search(r"\w", text) and not INVITATION.search(text):
                    yield opened
                opened = None


def filled_in(source: str) -> str | None:
    """Code that stands between another course's markers, with nothing left to fill in."""
    opening, has_code = "", False
    for line in source.split("\n"):
        if _OTHERS_OPEN.match(line):
            opening, has_code = line, False
        elif _OTHERS_CLOSE.match(line) and opening and has_code:
            return _no_marker(opening)
        elif _OTHERS_CLOSE.match(line) or _UNFILLED.search(line.partition("#")[0]):
            opening = ""
        has_code |= bool(line.partition("#")[0].strip())
    return None


def _no_marker(line: str) -> str:
    return f"`{line.strip()}` is not a marker, so students would see what it marks. {_USE_MARKERS}"


def _ends_in_marker(line: str, kind: str) -> bool:
    if len(line) > 2000 or not (last := _LAST_WORD.match(line)):
        return False
    if last[1].isupper():
        return last[1] == "SOLN" or _is_near(last[1], "SOLUTION")
    word = last[1].upper()
    return kind == "code" and word != "SOLUTIONS" and _is_near(word, "SOLUTION")


def _edge(text: str) -> tuple[bool | None, bool]:
    """Whether these words open a block or close one, if either; and whether by one of our names."""
    words = [word for word in re.findall(r"[^\W\d_]+", text[:200].upper()) if word != "OF"]
    if not 0 < len(words) <= 3:
        return None, False
    glued = "".join(words)
    for cut in (len(words[0]), 3, 4, 5, -len(words[-1])):
        edge, noun = (glued[:cut], glued[cut:]) if cut > 0 else (glued[cut:], glued[:cut])
        opens = _OPENS.get(edge)
        for word in ("BEGIN", "END"):
            if edge[:1] == word[0] and (_is_near(edge, word) or sorted(edge) == sorted(word)):
                opens = word == "BEGIN"
        is_ours = any(_is_near(noun, word) for word in ("SOLUTION", "HIDDENTESTS", "MARKSCHEME"))
        if opens is not None and (is_ours or noun in ("SOL", "SOLN", "ANSWER", "HIDDEN")):
            return opens, is_ours
    return None, False


def _is_near(word: str, meant: str) -> bool:
    """Not `RESOLUTION` or `EVOLUTION`."""
    starts_alike = word[:1] == meant[0] or len(word) <= len(meant)
    return starts_alike and SequenceMatcher(None, word, meant).ratio() >= 0.8
