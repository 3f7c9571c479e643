"""Any HTML as text, tables, formulas and pictures, in balanced tags and in linear time.

Ids, classes and styles go too, so two people who display one table give the same text.
"""

import re
from collections.abc import Iterator
from html import escape, unescape

MATH_TAGS = frozenset(
    """math mrow mi mn mo mtext mspace mstyle mpadded mphantom menclose mfrac msqrt mroot
    msub msup msubsup munder mover munderover mtable mtr mtd""".split()  # noqa: SIM905
)
MATH_ATTRIBUTES = tuple(
    """display displaystyle mathvariant stretchy fence form accent movablelimits
    linethickness columnalign width minsize maxsize lspace rspace""".split()  # noqa: SIM905
)
TAGS = MATH_TAGS | frozenset(
    """p div pre blockquote ul ol li dl dt dd table caption thead tbody tfoot tr th td
    h1 h2 h3 h4 h5 h6 b i u s em strong sub sup code br hr img""".split()  # noqa: SIM905
)
_EMPTY = {"br", "hr", "img"}
_ATTRIBUTES: dict[str, tuple[str, ...]] = dict.fromkeys(("td", "th"), ("colspan", "rowspan"))
_ATTRIBUTES["img"] = ("src", "alt")
_ATTRIBUTES |= dict.fromkeys(MATH_TAGS, MATH_ATTRIBUTES)
# Tags that need no closing, and the open ones that each of them ends.
_ENDS = {"td": {"td", "th"}, "li": {"li"}, "dt": {"dt", "dd"}, "p": {"p"}, "tr": {"td", "th", "tr"}}
_ENDS |= {"th": _ENDS["td"], "dd": _ENDS["dt"]}
_UNREAD = {"script", "style", "svg", "iframe", "template", "title", "button"}  # with their content
_UNREAD |= {"annotation", "annotation-xml"}  # a formula's source
_DEEPEST = 30
_TAG = re.compile(r"""<!--|<([/!?]?)([a-zA-Z][\w:-]*+)((?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)>""")
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++)))?""")


def simple_html(html: str) -> str:
    pieces, opened = list[str](), list[str]()

    def close() -> None:
        pieces.append(f"</{opened.pop()}>")

    for text, tag in _tokens(html):
        is_layout = text.isspace() and "pre" not in opened
        pieces.append(" " if is_layout else text.replace("<", "&lt;"))
        if tag is None or (name := tag[2].lower()) not in TAGS:
            continue
        if tag[1]:
            while name in opened and opened[-1] != name:
                close()
            if name in opened:
                close()
            continue
        while opened and opened[-1] in _ENDS.get(name, ()):
            close()
        if len(opened) < _DEEPEST:
            pieces.append(opening(name, tag[3]))
            opened += [name] * (name not in _EMPTY)
            if name in MATH_TAGS and tag[3].endswith("/"):  # as in `<mspace/>`
                close()
    while opened:
        close()
    return "".join(pieces).strip()


def opening(name: str, attributes: str) -> str:
    """The tag, with only those of its attributes that say what it holds."""
    if name not in _ATTRIBUTES:
        return f"<{name}>"
    found = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(attributes)}
    kept = (f' {key}="{escape(unescape(found[key]))}"' for key in _ATTRIBUTES[name] if key in found)
    return f"<{name}{''.join(kept)}>"


def _tokens(html: str) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Each stretch of text, with the tag after it."""
    at = 0
    while tag := _TAG.search(html, at):
        text, at, name = html[at : tag.start()], tag.end(), (tag[2] or "").lower()
        if name and (name not in _UNREAD or tag[1]):
            yield text, tag
            continue
        yield text, None
        end = re.compile(rf"</{name}\s*+>" if name else "-->", re.IGNORECASE).search(html, at)
        at = end.end() if end else len(html)
    yield html[at:], None
