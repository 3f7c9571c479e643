"""Colours Python, valid or not, and numbers its lines."""

from html import escape

from pygments.lexers.python import PythonLexer
from pygments.token import Token

from grader.remembering import Remembered

_LEXER = PythonLexer(stripnl=False, ensurenl=False)
_LONGEST_COLOURED = 20_000  # characters; the lexer is slow, and a longer cell is data
_KINDS = {
    Token.Comment: "comment",
    Token.String: "string",
    Token.Number: "number",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Builtin: "builtin",
}


def code_html(source: str) -> str:
    source = source.rstrip()
    coloured = _coloured(source) if len(source) <= _LONGEST_COLOURED else escape(source)
    lines = "".join(f'<span class="line">{line}\n</span>' for line in coloured.split("\n"))
    return f'<pre class="code"><code>{lines}</code></pre>'


@Remembered  # many students give the same answer
def _coloured(source: str) -> str:
    parts = []
    for token, text in _LEXER.get_tokens(source):
        kind = _KINDS.get(token) or _KINDS.get(token.parent or token)
        lines = escape(text, quote=False).split("\n")
        parts.append(
            "\n".join(f'<span class="{kind}">{line}</span>' if kind else line for line in lines)
        )
    return "".join(parts)
