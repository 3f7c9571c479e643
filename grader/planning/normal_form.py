"""One spelling for all code that differs only in comments, spacing and quoting.

That spelling is what runs, so a result is the same whether or not it came from the cache.
"""

import ast

from grader.assignment import code
from grader.planning.lexing import code_tokens
from grader.remembering import Remembered


@Remembered
def normal_form(source: str) -> str:
    tree = code.parse(source)
    if tree is None or not tree.body:
        return source
    try:
        text = ast.unparse(tree)
        # Each of these does something that the tree does not show.
        if (magic := code.WRAPPING_MAGIC.match(source)) and magic[2] == "capture":
            text = f"%%capture{magic[3]}\n{text}"
        if code_tokens(source)[-1:] == [";"] and isinstance(tree.body[-1], ast.Expr):
            text += ";"
        # Nested f-strings are the one thing that `unparse` is known to get wrong.
        if "f'" in text or 'f"' in text:
            again = code.parse(text)
            return text if again and ast.dump(again) == ast.dump(tree) else source
    except (ValueError, RecursionError):
        return source
    return text


def original_line(source: str, line: int) -> int:
    """The line of `source` that became this line of its normal form."""
    original, normal = code.parse(source), code.parse(normal_form(source))
    if original is None or normal is None or original is normal:
        return line
    pairs = zip(ast.walk(normal), ast.walk(original), strict=False)
    lines = (
        getattr(was, "lineno", line) for node, was in pairs if getattr(node, "lineno", 0) == line
    )
    return next(lines, line)
