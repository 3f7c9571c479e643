"""IPython's own syntax as Python, line for line.

IPython reads the whole cell again for each magic in it, so here it is given one at a time.
"""

import re
from collections.abc import Iterator
from typing import Any

STRING = r"""
    \"\"\"(?:[^"\\]|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]|\\.|'(?!''))*+'''
  | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?"""
_TOKEN = re.compile(rf"\#[^\n]* | {STRING} | \\. | [=()\[\]{{}}\n]", re.VERBOSE | re.DOTALL)
# Quotes and brackets mean nothing in these.
_COMMAND = re.compile(r"(?:[ \t]*+[!%?,;/]|=[ \t]*+[!%])(?:\\\n|.)*+\n?")
_MAGIC = r"(?:\w{1,80} *= *)?(?:%%?[a-zA-Z]|![a-zA-Z./~$])"
# Narrower than jupytext's idea, which makes a command of the comment `# copy the array`.
MAYBE_COMMENTED = re.compile(rf"^[ \t#]*+{_MAGIC}", re.MULTILINE)
# With a space too, but an indented `% n` or a `!= n` goes on from the line above.
_MAGIC_LINE = re.compile(rf"^([ \t]*)(?:{_MAGIC}|(?:\w{{1,80}} *= *)?!(?!=)|^%).*", re.MULTILINE)
_LONGEST_QUESTION = 500  # characters in a line that ends in `?`, which IPython is slow to read


def without_magics(source: str) -> str:
    """With `pass` for each. Unlike `as_python`, it is safe on broken code."""
    return _MAGIC_LINE.sub(r"\1pass", source)


def as_python(source: str) -> str:
    """It may raise anything, since IPython's tokenizer fails in many ways on broken code."""
    # Importing IPython is slow, and most cells are plain Python.
    from IPython.core.inputtransformer2 import TransformerManager

    ipython: Any = TransformerManager()
    lines = (source.removesuffix("\n") + "\n").splitlines(keepends=True)
    blank = next((n for n, line in enumerate(lines) if line.strip()), 0)
    for transform in ipython.cleanup_transforms + ipython.line_transforms:
        lines = transform(lines)
    parts = ["\n" * blank]
    for line, is_command in _logical_lines("".join(lines)):
        python, asks = line, line.rstrip().endswith("?")
        if (is_command or asks) and not (asks and len(line) > _LONGEST_QUESTION):
            python = "".join(ipython.do_one_token_transform(line.splitlines(keepends=True))[1])
        parts += [python, "\n" * (line.count("\n") - python.count("\n"))]
    return "".join(parts)


def _logical_lines(source: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is a command, or assigns the result of one."""
    start = 0
    while start < len(source):
        end, is_command = _end_of_line(source, start)
        yield source[start:end], is_command
        start = end


def _end_of_line(source: str, start: int) -> tuple[int, bool]:
    if command := _COMMAND.match(source, start):
        return command.end(), True
    depth = 0
    for token in _TOKEN.finditer(source, start):
        depth = max(0, depth + (token[0] in "([{") - (token[0] in ")]}"))
        if not depth and token[0] == "\n":
            return token.end(), False
        if not depth and token[0] == "=" and (command := _COMMAND.match(source, token.start())):
            return command.end(), True
    return len(source), False
