"""HTML and Markdown as the plain text that their writer wrote.

libxml2 reads HTML as a stream of events, so no tree is built, and pulldown-cmark turns Markdown into
HTML first. Both are imported on first use, since most streams hold plain text alone.
"""

import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from moodwire.errors import BadRecordError
from moodwire.messages.fields import Markup

# Both parsers look through the open elements at each tag or line, so their time grows with the depth.
MAX_DEPTH = 200
_TOO_DEEP = f"the markup is nested past the limit of {MAX_DEPTH} levels"
_DEEP_LINE = re.compile(rf"[\r\n](?:[ \t]*+(?:>|(?:[-+*]|\d{{1,9}}[.)])[ \t])){{{MAX_DEPTH + 1}}}")

_NOT_THE_WRITERS = frozenset(
    ["blockquote", "pre", "del", "s", "strike", "script", "style", "title", "template", "noscript", "svg"]
)
# What a site adds to a post: Discourse's previews of links and pictures, and Mastodon's line for a quote.
_SITES_CLASSES = frozenset(["onebox", "inline-onebox", "lightbox-wrapper", "quote-inline"])
_BLOCKS = (
    "p div li ul ol dl dt dd h1 h2 h3 h4 h5 h6 table tr hr section article header footer details summary "
    "figure figcaption blockquote aside pre"
)
# HTML's own line ends are mere spaces, so these stand for real ones until spaces are collapsed.
_LINE, _PARAGRAPH = "\u2028", "\u2029"
_EDGES = dict.fromkeys(_BLOCKS.split(), _PARAGRAPH) | {"code": "`", "kbd": "`", "td": " ", "th": " "}
_SPACES = re.compile(r"[\t\n\r\f\xa0][ \t\n\r\f\xa0]*| [ \t\n\r\f\xa0]+")

# lxml keeps every name of a tag or an attribute until its thread ends. Real HTML has a few hundred. A thread
# that has met more than this many parses in a short-lived thread from then on.
_MOST_NAMES = 50_000

# Discourse's names for the faces that it makes of :) and :( are its own.
_DISCOURSE_EMOJI = {":slight_smile:": "🙂", ":frowning:": "☹", ":slight_frown:": "🙁", ":roll_eyes:": "🙄"}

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
    markdown = markdown.replace("\0", "")
    if len(markdown) > MAX_DEPTH and _DEEP_LINE.search("\n" + markdown):
        raise BadRecordError(_TOO_DEEP)
    return _markdown_renderer(tables="|" in markdown and _most_cells(markdown) <= len(markdown))(markdown)


def _most_cells(markdown: str) -> int:
    """A bound on the cells of the text's tables.

    A short row is padded to the width of its header, so 4 KB can make half a million cells. A text that
    may have more cells than characters is read without tables, which keeps its words and its bars.
    """
    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return len(lines) * max(line.count("|") for line in lines)


@cache
def _markdown_renderer(tables: bool) -> Callable[[str], str]:
    from pyromark import Markdown, Options

    options = Options.ENABLE_STRIKETHROUGH
    return Markdown(options=options | Options.ENABLE_TABLES if tables else options).html


def _html_text(html: str) -> str:
    from lxml import etree  # type: ignore[import-untyped]

    if etree.memory_debugger.dict_size() <= _MOST_NAMES:
        text = _parsed(html)
    else:
        with ThreadPoolExecutor(1) as new_thread:
            text = new_thread.submit(_parsed, html).result()
    paragraphs = (
        "\n".join(line.strip() for line in paragraph.split(_LINE)).strip()
        for paragraph in _SPACES.sub(" ", text).split(_PARAGRAPH)
    )
    return "\n\n".join(filter(None, paragraphs))


def _parsed(html: str) -> str:
    from lxml import etree

    # Making a parser costs more than parsing a post, so each thread keeps one until an error cuts it short.
    parser = vars(_kept).pop("parser", None) or etree.HTMLParser(target=_TextCollector(), encoding="utf-8")
    text: str = etree.fromstring(b"<body>" + html.encode(errors="replace"), parser)
    _kept.parser = parser
    return text


def _emoji_of(description: str) -> str:
    """A picture of an emoji is described by the emoji, or by a name and a skin tone, as in `:+1:t3:`."""
    if not description.startswith(":"):
        return description
    import emoji

    name = f":{description.split(':')[1]}:"
    return emoji.emojize(_DISCOURSE_EMOJI.get(name, name), language="alias")


class _TextCollector:
    """Takes the parser's events, in which every element that starts also ends."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._shown = [True]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._shown) > MAX_DEPTH + 2:  # The parser adds html and body.
            raise BadRecordError(_TOO_DEEP)
        self.data(_LINE if tag == "br" else _EDGES.get(tag, ""))
        shown = self._shown[-1] and tag not in _NOT_THE_WRITERS
        if attributes and (classes := attributes.get("class", "").split()):
            # Discourse puts the quoted writer's name beside the blockquote, in an aside.
            shown = (
                shown and _SITES_CLASSES.isdisjoint(classes) and not (tag == "aside" and "quote" in classes)
            )
            if tag == "img" and "emoji" in classes:
                self.data(_emoji_of(attributes.get("alt", "")))
        self._shown.append(shown)

    def end(self, tag: str) -> None:
        self._shown.pop()
        self.data(_EDGES.get(tag, ""))

    def data(self, text: str) -> None:
        if self._shown[-1]:
            self.pieces.append(text)

    def close(self) -> str:
        text, self.pieces, self._shown = "".join(self.pieces), [], [True]
        return text
