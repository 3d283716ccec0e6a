import subprocess
import sys

import pytest

from moodwire.errors import BadRecordError
from moodwire.text.markup import MAX_DEPTH, plain_text


@pytest.mark.parametrize(
    ("html", "plain"),
    [
        ("<p>One</p><p>Two<br>three</p>", "One\n\nTwo\nthree"),
        ("wrapped\n   source&nbsp;&amp; <i>it</i>alic", "wrapped source & italic"),
        ("<ul><li>cheap<li>loud</ul>after", "cheap\n\nloud\n\nafter"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("mine<blockquote>his<blockquote><pre>x</pre></blockquote></blockquote>too", "mine\n\ntoo"),
        ("<pre><code>fail()</code></pre>Call <code>kill</code>.", "Call `kill`."),
        ("<script>bad()</script><style>p{}</style><!-- no -->yes", "yes"),
        ("<del>awful</del> fine", "fine"),
        ('<a href="x" title="a > b">link</a> 1 < 2 <3', "link 1 < 2 <3"),
        ("<b>never closed", "never closed"),
        ("<frameset></frameset>", ""),
        ("", ""),
        ('<meta charset="latin1">café</body></html> 好', "café 好"),
        ('<aside class="quote"><div>bob:</div><blockquote>no</blockquote></aside>yes', "yes"),
        ("<p>one" * 300, "\n\n".join(["one"] * 300)),
    ],
)
def test_html_gives_the_writers_own_words(html, plain):
    assert plain_text(html, "html") == plain


@pytest.mark.parametrize(
    ("markdown", "plain"),
    [
        ("# Title\n\nSome *stress* and a [link](http://a.b).", "Title\n\nSome stress and a link."),
        ("> theirs\n\nmine", "mine"),
        ("```\nfail()\n```\n\n    fail()\n\nsee `x`", "see `x`"),
        ("1. one\n2. two", "one\n\ntwo"),
        ("~~bad~~ good <b>snake_case_name</b>", "good snake_case_name"),
        ("before\0after", "beforeafter"),
    ],
)
def test_markdown_gives_the_writers_own_words(markdown, plain):
    assert plain_text(markdown, "markdown") == plain


def test_plain_text_is_left_alone():
    assert plain_text(" <b>*as is*</b> ", "text") == " <b>*as is*</b> "


def test_markup_is_read_up_to_its_limit_and_refused_past_it():
    assert plain_text("<div>" * MAX_DEPTH + "deep", "html") == "deep"
    with pytest.raises(BadRecordError, match="limit of 200 levels"):
        plain_text("<div>" * (MAX_DEPTH + 1), "html")
    with pytest.raises(BadRecordError, match="limit"):
        plain_text(">" * 50_000 + " deep", "markdown")


def test_a_table_is_read_as_cells_unless_padding_would_outgrow_the_text():
    assert plain_text("a|b\n-|-\nc|d", "markdown") == "a b\n\nc d"
    padded = "|a" * 720 + "\n" + "|-" * 720 + "\n" + "good\n" * 720
    assert plain_text(padded, "markdown").count("good") == 720


GROWTH = """
import psutil
from moodwire.text.markup import plain_text
plain_text("a", "markdown")
before = psutil.Process().memory_info().rss
for number in range({count}):
    plain_text({text}, {format!r})
print((psutil.Process().memory_info().rss - before) / 1e6)
"""


@pytest.mark.parametrize(
    ("count", "text", "format"),
    [
        (20_000, "f'I *love* [it](http://a.b/{number})'", "markdown"),
        (1, r"'|a' * 720 + '\n' + '|-' * 720 + '\n' + 'a\n' * 720", "markdown"),
        (8_000, "''.join(f'<t{number}x{n} a{number}y{n}{90 * chr(97)}/>' for n in range(20))", "html"),
    ],
    ids=["short posts", "a padded table", "ever new names"],
)
def test_markup_leaves_no_memory_behind(count, text, format):
    program = GROWTH.format(count=count, text=text, format=format)
    assert float(subprocess.check_output([sys.executable, "-c", program])) < 15
