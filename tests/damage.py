"""Messages that have gone wrong, for property tests."""

import copy
import json

_ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    "",
    "x",
    "\0",
    "9" * 400,
    "a" * 2000,
    [],
    [[1]],
    {},
    {"id": {}},
]
_ODD_BYTES = [b"\\ud800", b"9e999", b'"', b"[" * 5000, b"\xff", b"null", b"}"]
_WRAPPINGS = [b"\0\0\0\0\1%b", b"\1%b", b"[%b, 1]", b'{"schema": null, "payload": %b}', b"\xef\xbb\xbf%b"]


def damaged(message, draw):
    """A message with a field of the wrong type, a field missing or some bytes changed; or mere noise."""
    way = draw.random()
    if way < 0.05:
        return draw.randbytes(draw.randrange(40))
    message = copy.deepcopy(message)
    if way < 0.7:
        holder, key = draw.choice(list(_places(message)))
        if way < 0.55:
            holder[key] = draw.choice(_ODD_VALUES)
        else:
            del holder[key]
    value = bytearray(json.dumps(message).encode())
    if way >= 0.7:
        at = draw.randrange(len(value))
        value[at : at + draw.randrange(3)] = draw.choice([draw.randbytes(2), *_ODD_BYTES])
    return (draw.choice(_WRAPPINGS) if draw.random() < 0.1 else b"%b") % value


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
