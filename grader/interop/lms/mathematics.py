"""Formulas in a comment, as Moodle's MathJax filter wants them. It ignores a single `$`."""

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

# It finds the same formulas as a report does, so prices and `code` stay as they are.
_COMMENT = MarkdownIt("zero").enable("backticks")
_COMMENT.use(dollarmath_plugin, double_inline=True, allow_digits=False)


def for_mathjax(line: str) -> str:
    if "$" not in line:
        return line
    return "".join(map(_written, _COMMENT.parseInline(line)[0].children or ()))


def _written(token: Token) -> str:
    if token.type == "math_inline":
        return rf"\({token.content}\)"
    return token.markup + token.content + token.markup
