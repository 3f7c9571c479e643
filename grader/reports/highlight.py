"""Colours Python, valid or not, and numbers its lines."""

import builtins
import keyword
import re
from html import escape

# One pass of one pattern: a full lexer alone would cost more than the rest of a report.
_TOKEN = re.compile(
    r"""(?P<comment>\#.*)
    |(?P<string>(?:\b[rbfuRBFU]{1,2})?(?:
        (?P<fence>'''|\"\"\")(?s:\\.|.)*?(?:(?P=fence)|\Z)
        |(?P<quote>['"])(?:\\\n|\\.|.)*?(?:(?P=quote)|$)))
    |(?P<number>\b\d[\w.]*(?:(?<=[eE])[+-]\d+)?)
    |(?<![.\w])(?P<word>\w+)""",
    re.VERBOSE | re.MULTILINE,
)
_WORDS = {name: "builtin" for name in dir(builtins) if not name.startswith("_")}
_WORDS |= dict.fromkeys(keyword.kwlist, "keyword")


def code_html(source: str) -> str:
    coloured = _TOKEN.sub(_coloured, escape(source.rstrip(), quote=False))
    lines = "".join(f'<span class="line">{line}\n</span>' for line in coloured.split("\n"))
    return f'<pre class="code"><code>{lines}</code></pre>'


def _coloured(token: re.Match[str]) -> str:
    kind = _WORDS.get(token[0]) if token.lastgroup == "word" else token.lastgroup
    if kind is None:
        return token[0]
    return "\n".join(f'<span class="{kind}">{part}</span>' for part in token[0].split("\n"))
