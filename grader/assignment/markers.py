"""Cuts the marked solutions out of a cell."""

import ast
import re
from urllib.parse import unquote

from grader.assignment import code
from grader.errors import GraderError

PROMPT = "# YOUR CODE HERE"
PLACEHOLDER = re.compile(r"#[# ]{0,8}YOUR CODE HERE[# ]*", re.IGNORECASE)  # as students leave it
WRITTEN_PROMPT = "*YOUR ANSWER HERE*"
BOTH = "`### BEGIN SOLUTION` and `### END SOLUTION`"  # as messages name them

_BLOCK = r"(?P<edge>BEGIN|END)[ _\t]*SOLUTIONS?\b"
_CODE_BLOCK = re.compile(rf"[ \t]*#[#=\- \t]*{_BLOCK}", re.IGNORECASE)
_MARKDOWN_BLOCK = re.compile(rf"[#=*<!\- \t]*{_BLOCK}[#=*>\- \t]*$", re.IGNORECASE)
_LINE = re.compile(r"(?<!#)#++[ \t]*SOLUTION\b")
_PICTURE = re.compile(
    r"""(?:!\[[^]]*]\(\s*<?|<img\b[^>]*?\bsrc\s*=\s*["']?"""
    r"|^ *\[[^]]+]: *(?=\S+\.(?:png|jpe?g|gif|svg)\b))"  # as `![text][label]` shows one
    r"""(?:\./)?([^)"'>?#\n]+)""",
    re.IGNORECASE | re.MULTILINE,
)
_CODE_SPAN = re.compile(r"(`++).*?\1|<!--.*?-->", re.DOTALL)
_LABELLED = re.compile(r"""\s*(\w+\s*=(?!=)\s*|(["']).*?\2\s*:\s*)?""")


def stub_of(source: str, kind: str) -> str:
    """The cell as students get it; unchanged if it holds no solution."""
    lines: list[str | None] = list(source.split("\n"))
    tree = code.parse(source) if kind == "code" else None
    for first, last, indent in _blocks(source, _CODE_BLOCK if kind == "code" else _MARKDOWN_BLOCK):
        lines[first : last + 1] = [None] * (last + 1 - first)
        lines[first] = (
            _block_prompt(tree, first, last, indent) if kind == "code" else WRITTEN_PROMPT
        )
    for index in range(len(lines)):
        line = lines[index]
        if line and tree and _LINE.search(line):
            _blank_statement(lines, index, tree)
    stub = "\n".join(line for line in lines if line is not None)
    if tree and code.parse(stub) is None:
        raise GraderError(
            f"it is not valid Python once the solution is cut out. Put {BOTH} around whole "
            "statements."
        )
    return stub


def without_markers(source: str, kind: str) -> str:
    """The solution as a student might have typed it."""
    lines = source.split("\n")
    if kind != "code":
        return "\n".join(line for line in lines if not _MARKDOWN_BLOCK.match(line))
    return "\n".join(_LINE.split(line)[0].rstrip() for line in lines if not _CODE_BLOCK.match(line))


def times_shown(source: str, attachment: str) -> int:
    """How many times the text shows a picture that was pasted into its cell."""
    return len(
        re.findall(rf"attachment:{re.escape(unquote(attachment))}(?![\w.-])", unquote(source))
    )


def pictures_in(text: str) -> set[str]:
    """The paths of the files that this Markdown shows."""
    targets = _PICTURE.findall(_CODE_SPAN.sub("", text))
    paths = (re.sub(r"\s+\w+=.*", "", target).strip() for target in targets)
    return {unquote(path) for path in paths if not re.match(r"\w+:|//", path)}


def _blocks(source: str, pattern: re.Pattern[str]) -> list[tuple[int, int, str]]:
    blocks = []
    opened: int | None = None
    for index, line in enumerate(lines := source.split("\n")):
        if not (marker := pattern.match(line)):
            continue
        if marker["edge"].upper() == "BEGIN":
            if opened is not None:
                break
            opened = index
        elif opened is None:
            raise GraderError(
                f"`END SOLUTION` on line {index + 1} has no `BEGIN SOLUTION` above it. "
                "Add `### BEGIN SOLUTION` where the solution starts."
            )
        else:
            body = [text for text in lines[opened + 1 : index] if text.strip()[:1] not in "#"]
            first = body[0] if body else lines[opened]
            blocks.append((opened, index, first.removesuffix(first.lstrip())))
            opened = None
    if opened is not None:
        raise GraderError(
            f"`BEGIN SOLUTION` on line {opened + 1} is never closed. "
            "Add `### END SOLUTION` where the solution ends."
        )
    return blocks


def _block_prompt(tree: ast.Module | None, first: int, last: int, indent: str) -> str:
    # At the top level a `raise` would stop "Run all" at the first unanswered question.
    in_function = tree and any(
        isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.lineno <= first
        and any(first < statement.lineno <= last for statement in _statements(node))
        for node in ast.walk(tree)
    )
    if in_function:
        return f"{indent}{PROMPT}\n{indent}raise NotImplementedError"
    return f"{indent}...  {PROMPT}"


def _blank_statement(lines: list[str | None], index: int, tree: ast.Module) -> None:
    number = index + 1
    statement = statement_at(tree, number)
    line = lines[index] or ""
    if statement is None or hasattr(statement, "body") or line.lstrip().startswith("#"):
        raise GraderError(
            f"`# SOLUTION` on line {number} does not end a simple statement. "
            f"Put {BOTH} around the solution instead."
        )
    first, end = statement.lineno - 1, statement.end_lineno or number
    if first < index < end - 1:  # one argument or item of a longer statement
        label = _LABELLED.match(line)
        lines[index] = f"{label[0] if label else ''}...,  {PROMPT}"
        return
    opening = (lines[first] or "").encode()
    keep = statement.col_offset
    value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
    if value and value.lineno == statement.lineno:
        keep = opening.rindex(b"=", 0, value.col_offset) + 1
    prefix = opening[:keep].decode() + " " * (keep > statement.col_offset)
    blank = "..."
    match statement:
        # `df = ...` would destroy the data for a student who leaves this for later.
        case ast.Assign(targets=[ast.Name(id=name)]) if (
            keep > statement.col_offset and name in code.reads(value)
        ):
            blank = name
        case ast.Return():
            blank = "return ..."
        case ast.Assign(targets=[ast.Tuple(elts=targets)]) if keep > statement.col_offset:
            blank = ", ".join(["..."] * len(targets))
        case ast.Assign(targets=targets) if keep == statement.col_offset:
            prefix += "".join(f"{ast.unparse(target)} = " for target in targets)
    lines[first:end] = [f"{prefix}{blank}  {PROMPT}", *[None] * (end - first - 1)]


def statement_at(tree: ast.AST, line: int) -> ast.stmt | None:
    """The innermost statement that holds this line."""
    holders = [s for s in _statements(tree) if s.lineno <= line <= (s.end_lineno or 0)]
    return holders[-1] if holders else None


def _statements(tree: ast.AST) -> list[ast.stmt]:
    """Outer ones before inner ones."""
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
