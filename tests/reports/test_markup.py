import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.reports.markup import (
    FORMATTED_ON_A_PAGE,
    LONGEST_FORMATTED,
    PageOfCells,
    output_html,
    text_html,
)
from grader.reports.prose import comment_html
from grader.results.record import Output, Text
from tests.reports.samples import CODE


def words(html):
    return unescape(re.sub("<[^>]*>", "", html))


def prose(source):
    return str(text_html(Text("markdown", source)))


def printed(text):
    return words(output_html(Output("text/plain", text))).strip()


def test_code_is_coloured_line_by_line():
    lines = str(text_html(Text("code", CODE))).split('<span class="line">')[1:]
    assert len(lines) == 5
    assert '<span class="keyword">def</span>' in lines[0]
    assert '<span class="string">    with respect to m."""</span>' in lines[2]
    assert '<span class="comment"># how far' in lines[3]
    assert '<span class="number">2</span> / <span class="builtin">len</span>' in lines[4]


def test_an_unclosed_quote_colours_only_its_line():
    assert '<span class="keyword">pass' in text_html(Text("code", "x = 'open\npass"))


@given(st.lists(st.sampled_from([*"<>&;'\"\\#\n 1e.", '"""', "if", "rb", "&lt;", "</span>"])))
def test_colouring_keeps_every_character(pieces):
    source = "".join(pieces)
    html = str(text_html(Text("code", source)))
    assert words(html) == source.rstrip() + "\n"
    assert html.count("<span") == html.count("</span>")


@pytest.mark.parametrize(
    ("source", "part"),
    [
        (r"$\alpha<x^2$", "<mi>α</mi><mo>&lt;</mo><msup>"),
        (r"so $$\frac12$$ it is", '<math display="block">'),
        (r"\begin{align} a &= b \\ c &= d \end{align}", "<mtable"),
        (r"$\text{<b>}$", "<mtext>&lt;b&gt;</mtext>"),
        ("$x^$", "<code>$x^$</code>"),
        (r"$\def\a{\a\a}\a$", r"<code>$\def"),
        (r"$\sideset{_a}{_b}{x}$", r"<code>$\sideset"),
        ("from $5 to $10", "from $5 to $10"),
        ("a<b and c>d", "a&lt;b and c&gt;d"),
        ("x<sub>1</sub> <b>open", "x<sub>1</sub> <b>open</b>"),
        ("</div><script>x</script>", "&lt;/div&gt;&lt;script&gt;"),
        ("# Full marks", '<p class="heading">Full marks</p>'),
        ("![plot](https://uni.test/a.png)", "[plot: not shown"),
        ("![plot](data:image/png;base64,AAAA)", 'alt="plot" src="data:image/png;base64,AAAA">'),
        ('<img width=9 src="data:image/gif;base64,AAAA">', 'src="data:image/png;base64,AAAA">'),
        ("<table><tr><td colspan=2 id=a>1</td></tr></table>", '<td colspan="2">1</td>'),
        ("[notes](https://uni.test)", 'href="https://uni.test" rel="noopener noreferrer"'),
        ("[x](javascript:alert(1))", "[x](javascript:alert(1))"),
        ("half \ud800", "half ?"),
    ],
)
def test_markdown(source, part):
    assert part in prose(source)


PIECES = [*"$\\{}[]()<>|`*_^&#!- \nx", "$$", r"\frac", r"\text", r"\begin{align}", r"\end{align}"]


@given(st.lists(st.sampled_from([*PIECES, "<script>", "<div>", "</div>", "\n\n", "> "])))
def test_any_markdown_stays_within_its_box(pieces):
    html = prose("".join(pieces))
    assert re.findall("</?(?:div|script)", html) == ["<div", "</div"]


def test_mathematics_carries_no_link_or_style():
    html = prose(r"$\href{https://uni.test}{x} \color{white}{y} \style{position:fixed}{z}$")
    assert "<math" in html
    assert not re.search("href=|color=|style=", html)


def test_a_huge_cell_is_shown_whole_but_plain():
    source = "*<a>* " * LONGEST_FORMATTED
    assert words(prose(source)) == "\n" + source


def test_output_reads_as_it_did_on_screen():
    assert printed("1/2\b\b\r\x1b[1m2/2\x1b[0m <done>\r\nnext\n") == "2/2 <done>\nnext"


def test_a_long_log_keeps_both_ends():
    lines = printed("\n".join(map(str, range(5000))) + "x" * 5000).split("\n")
    assert (lines[0], lines[50], len(lines)) == ("0", "… 4,900 lines left out …", 101)
    assert lines[-1].startswith("4999x")
    assert lines[-1].endswith("x …")


def test_a_comment_has_formulas_and_code_but_no_other_markup():
    shown = comment_html("See $\\sigma$, `a<b` and w*x*y: <img src=x> costs $5 or $6.")
    assert "<mi>σ</mi>" in shown
    assert shown.endswith("<code>a&lt;b</code> and w*x*y: &lt;img src=x&gt; costs $5 or $6.")


GROWING = {
    "link": "[a]: https://uni.test/" + "a" * 24_000 + "\n\n" + "[a] " * 6000,
    "title": '[a]: b "' + "a" * 24_000 + '"\n\n' + "[a] " * 6000,
    "table": ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 3,
    "formula": "$" + r"\LaTeX" * 300 + "$",
}


@pytest.mark.parametrize("kind", GROWING)
def test_markdown_that_would_grow_out_of_proportion_is_shown_as_typed(kind):
    assert words(prose(GROWING[kind])) == "\n" + GROWING[kind]


def test_a_picture_that_is_named_many_times_is_shown_once():
    html = prose("[a]: data:image/png;base64," + "A" * 24_000 + "\n\n" + "![a]" * 600)
    assert (html.count("<img"), html.count("[a: shown above]")) == (1, 599)


def test_ordinary_references_tables_and_blocks_are_formatted():
    assert prose("[a]: https://uni.test\n\n" + "[a] " * 50).count("<a href") == 50
    assert prose("|a|b|\n|-|-|\n" + "|1|2|\n" * 2000).count("<td>") == 4000
    for block in ("$$\na\n- b\n$$", "$$a$$ (1)", "> $$\n> a\n> $$  \nafter"):
        assert '<math display="block">' in prose(block)


def test_the_end_of_an_unclosed_block_is_not_searched_for_line_by_line(monkeypatch):
    monkeypatch.setattr("grader.reports.prose._math_block", None)
    assert prose("$$a\n\n" * 500).count("<p>$$a</p>") == 500


def test_a_page_formats_only_so_much():
    cell_html, cell = PageOfCells(), Text("code", "x\n" * 20_000)
    kinds = ['class="code"' in cell_html(cell) for _ in range(8)]
    assert kinds.count(True) == FORMATTED_ON_A_PAGE // len(cell.source)
    assert words(cell_html(cell)) == "\n" + cell.source
