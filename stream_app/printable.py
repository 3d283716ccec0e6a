"""Users' text as it may stand in a terminal, a log or a metric's label."""

import re

# Control characters, line separators, and the marks that reorder text on the screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""The text on one line, with nothing in it that a terminal would obey.

    >>> printable("red\x1b[31m")
    'red [31m'
    """
    return _UNSAFE.sub(" ", text)
