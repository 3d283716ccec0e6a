"""HTML and Markdown as the plain text that their writer wrote.

libxml2 reads HTML as a stream of events, so no tree is built, and cmark-gfm turns Markdown into HTML
first. Both are imported on first use, since most streams hold plain text alone.
"""

import re
import threading
from collections.abc import Mapping

from moodwire.errors import BadRecordError
from moodwire.messages.fields import Markup

# The parser looks through the open elements at each tag, so its time grows with their depth.
MAX_DEPTH = 200

_NOT_THE_WRITERS = frozenset(
    ["blockquote", "pre", "del", "s", "strike", "script", "style", "title", "template", "noscript", "svg"]
)
_BLOCKS = (
    "p div li ul ol dl dt dd h1 h2 h3 h4 h5 h6 table tr hr section article header footer details summary "
    "figure figcaption blockquote aside pre"
)
# HTML's own line ends are mere spaces, so these stand for real ones until spaces are collapsed.
_LINE, _PARAGRAPH = "\u2028", "\u2029"
_EDGES = dict.fromkeys(_BLOCKS.split(), _PARAGRAPH) | {"code": "`", "kbd": "`", "td": " ", "th": " "}
_SPACES = re.compile(r"[\t\n\r\f\xa0][ \t\n\r\f\xa0]*| [ \t\n\r\f\xa0]+")

_kept = threading.local()


def plain_text(text: str, format: Markup | None) -> str:
    """Return the writer's own words, with a blank line between blocks.

    Quoted blocks, code blocks and struck-out words are left out. Inline code stays, in backticks.

    >>> plain_text("<blockquote>It is junk</blockquote><p>I <b>like</b> R&amp;D.</p>", "html")
    'I like R&D.'
    >>> plain_text("Run `make`, as [the guide](https://example.org) says.", "markdown")
    'Run `make`, as the guide says.'
    """
    if format is None or format == "text":
        return text
    return _html_text(_markdown_html(text) if format == "markdown" else text)


def _markdown_html(markdown: str) -> str:
    import cmarkgfm  # type: ignore[import-untyped]

    # "Unsafe" passes embedded HTML on to the next parser. Nothing here is ever rendered.
    html: str = cmarkgfm.markdown_to_html_with_extensions(
        markdown.replace("\0", ""),
        options=cmarkgfm.Options.CMARK_OPT_UNSAFE,
        extensions=["table", "strikethrough"],
    )
    return html


def _html_text(html: str) -> str:
    from lxml import etree  # type: ignore[import-untyped]

    # Making a parser costs more than parsing a post, so each thread keeps one until an error cuts it short.
    parser = vars(_kept).pop("parser", None) or etree.HTMLParser(target=_Words(), encoding="utf-8")
    text = etree.fromstring(b"<body>" + html.encode(errors="replace"), parser)
    _kept.parser = parser
    paragraphs = (
        "\n".join(line.strip() for line in paragraph.split(_LINE)).strip()
        for paragraph in _SPACES.sub(" ", text).split(_PARAGRAPH)
    )
    return "\n\n".join(filter(None, paragraphs))


class _Words:
    """Takes the parser's events, in which every element that starts also ends."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._shown = [True]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._shown) > MAX_DEPTH + 2:  # The parser adds html and body.
            raise BadRecordError(f"the markup is nested past the limit of {MAX_DEPTH} levels")
        self.data(_LINE if tag == "br" else _EDGES.get(tag, ""))
        # Discourse puts the quoted writer's name beside the blockquote, in an aside.
        quotes = tag == "aside" and "quote" in attributes.get("class", "").split()
        self._shown.append(self._shown[-1] and tag not in _NOT_THE_WRITERS and not quotes)

    def end(self, tag: str) -> None:
        self._shown.pop()
        self.data(_EDGES.get(tag, ""))

    def data(self, text: str) -> None:
        if self._shown[-1]:
            self.pieces.append(text)

    def close(self) -> str:
        text, self.pieces, self._shown = "".join(self.pieces), [], [True]
        return text
