"""Untrusted Markdown as sanitised HTML, with LaTeX as MathML, which needs no script or font."""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.dollarmath.index import math_block_dollar

from grader.kernel.simple_html import MATH_ATTRIBUTES, MATH_TAGS, TAGS, opening, simple_html

LONGEST_FORMULA = 2000  # characters; a longer one is shown as it was typed
MOST_GROWTH = 30  # characters of HTML for each of Markdown; dense formulas need 20

_TYPED_TAGS = "b i u em strong sub sup br code"
_TYPED_TAG = re.compile(rf"</?({_TYPED_TAGS.replace(' ', '|')})\s*/?>", re.IGNORECASE)
# With attributes, each of which has a value.
_TYPED_LAYOUT = re.compile(
    r"""<(/?)(img|table|thead|tbody|tr|th|td)((?:\s++[\w-]++=(?:"[^"]*+"|'[^']*+'|[^\s>]++))*+)\s*+/?>""",
    re.IGNORECASE,
)
_BLOCK_END = re.compile(r"\$\$[ \t]*+(\([^)$\n]++\)[ \t]*+)?\n")  # perhaps with a label
# Nested, these double the formula at each level.
_EXPANDING = re.compile(r"\\(def|(re)?new(command|environment)|Declare|sideset)")

_CLEANER = nh3.Cleaner(
    tags={"a", *TAGS},
    attributes={"a": {"href"}, "img": {"title", "alt"}, "ol": {"start"}}
    | {cell: {"colspan", "rowspan"} for cell in ("td", "th")}
    | {tag: set(MATH_ATTRIBUTES) for tag in MATH_TAGS},
    allowed_classes={"p": {"heading"}},
    set_tag_attribute_values={"table": {"tabindex": "0"}},  # it may need to be scrolled
    url_schemes={"http", "https", "mailto"},
)


class _TooLarge(Exception):
    """The HTML would be out of all proportion to the text."""


def markdown_html(source: str) -> str | None:
    """None for text that would grow too much, as one long link does that is used many times."""
    room = 2000 + MOST_GROWTH * len(source)
    try:
        tokens = _MARKDOWN.parse(source + "\n", {"most_tokens": 1000 + 3 * len(source)})
    except _TooLarge:
        return None
    # References share one string until they are written out.
    links = (child for token in tokens for child in token.children or ())
    if sum(len(str(value)) for link in links for value in link.attrs.values()) > room:
        return None
    html = _clean(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    return f'<div class="prose">{html}</div>' if len(html) <= room else None


def displayed_html(source: str) -> str:
    """Of what a cell displayed as HTML."""
    # A student's headings must not enter the page's outline.
    html = re.sub(r"<h\d>", '<p class="heading">', re.sub(r"</h\d>", "</p>", simple_html(source)))
    return f'<div class="prose">{_clean(html)}</div>'


def _clean(html: str) -> str:
    """A picture's address goes in its `title`, where it loads nothing, for `markup` to look up."""
    return _CLEANER.clean(html.replace("<img src=", "<img title="))


def comment_html(source: str) -> str:
    """Only `code` and formulas are set apart, so that w*x*y keeps its stars."""
    return _CLEANER.clean(_COMMENT.renderInline(source))


def _count_tokens(state: StateBlock, *_: object) -> bool:
    """Asked at each row of a table, where the cells that were left out are filled in."""
    if len(state.tokens) > state.env["most_tokens"]:
        raise _TooLarge
    return False


def _closed_block(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """The plugin alone reads to the end of the text for each `$$` that is never closed."""
    start = state.bMarks[line] + state.tShift[line]
    return (
        state.src.startswith("$$", start)
        and bool(_BLOCK_END.search(state.src, start + 2, start + LONGEST_FORMULA))
        and _math_block(state, line, last, silent)
    )


def _formula(token: Token) -> str:
    latex = token.content.strip()
    typed = f"<code>{escape(token.markup + latex + token.markup)}</code>"
    if len(latex) > LONGEST_FORMULA or _EXPANDING.search(latex):
        return typed
    display = "inline" if token.type == "math_inline" else "block"
    try:
        return _mathml(latex, display)
    except Exception:  # the converter's errors share no base class
        return typed


def _mathml(latex: str, display: str) -> str:
    math = convert_to_element(latex, display=display)
    for element in math.iter():
        # The converter leaves symbols as entities. Its own serialiser would also free any `<`.
        element.text = element.text and unescape(element.text)
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _image(token: Token) -> str:
    return f'<img src="{escape(str(token.attrs["src"]))}" alt="{escape(token.content)}">'


def _typed_tag(token: Token) -> str:
    """Any other tag is shown as typed, so that `a<b and c>d` loses no words."""
    if tag := _TYPED_LAYOUT.fullmatch(token.content):
        return f"</{tag[2]}>" if tag[1] else opening(tag[2].lower(), tag[3])
    return token.content if _TYPED_TAG.fullmatch(token.content) else escape(token.content)


def _rule(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return _RULES[tokens[index].type](tokens[index])


_RULES = {
    "image": _image,
    "html_inline": _typed_tag,
    # A student's headings must not enter the page's outline.
    "heading_open": lambda _: '<p class="heading">',
    "heading_close": lambda _: "</p>",
    **dict.fromkeys(
        ["math_inline", "math_inline_double", "math_block", "math_block_label", "amsmath"], _formula
    ),
}

_MARKDOWN = MarkdownIt().enable(["table", "strikethrough"]).disable("html_block")
_MARKDOWN.use(dollarmath_plugin, double_inline=True, allow_digits=False).use(amsmath_plugin)
_math_block = math_block_dollar(allow_blank_lines=True)
_MARKDOWN.block.ruler.at("math_block", _closed_block)
_MARKDOWN.block.ruler.before("table", "count_tokens", _count_tokens, {"alt": ["blockquote"]})
_COMMENT = MarkdownIt("zero").enable("backticks")
_COMMENT.use(dollarmath_plugin, double_inline=True, allow_digits=False)
for _name in _RULES:
    _MARKDOWN.add_render_rule(_name, _rule)
    _COMMENT.add_render_rule(_name, _rule)
