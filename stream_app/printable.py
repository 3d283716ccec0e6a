"""Users' text in a form that is safe for a terminal, a log or a metric's label."""

import re

# Control characters, line separators, and the marks that reorder text on the screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
# Those of them that JSON allows in a string, in UTF-8. They are listed by their first byte, because
# looking for one byte costs next to nothing.
_UNSAFE_IN_JSON = {
    b"\x7f": re.compile(rb"\x7f"),
    b"\xc2": re.compile(rb"\xc2[\x80-\x9f]"),
    b"\xd8": re.compile(rb"\xd8\x9c"),
    b"\xe2": re.compile(rb"\xe2(?:\x80[\x8e\x8f\xa8-\xae]|\x81[\xa6-\xa9])"),
}


def printable(text: str) -> str:
    r"""The text on one line, with nothing in it that a terminal would obey.

    >>> printable("red\x1b[31m")
    'red [31m'
    """
    return _UNSAFE.sub(" ", text)


def printable_json(json: bytes) -> bytes:
    """JSON with the same values, in which every character that a terminal would obey is an escape."""
    for first_byte, pattern in _UNSAFE_IN_JSON.items():
        if first_byte in json:
            json = pattern.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), json)
    return json
