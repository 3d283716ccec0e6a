"""Input fields that are copied into a result, under `kept`."""

from collections.abc import Sequence

import msgspec
from msgspec import UNSET, Raw

from moodwire.errors import UsageError


class Keeper:
    """Copies the named top-level fields as they were written, so that no number loses a digit.

    >>> bytes(Keeper(["lang", "site"])(b'{"text": "hello", "lang": "en"}'))
    b'{"lang":"en"}'
    """

    def __init__(self, names: Sequence[str]) -> None:
        rename = {f"field{place}": name for place, name in enumerate(dict.fromkeys(names))}
        try:
            fields = msgspec.defstruct("Kept", [(field, Raw, UNSET) for field in rename], rename=rename)
        except ValueError as error:
            raise UsageError(
                "a field to keep cannot have quotes, backslashes or control characters"
            ) from error
        self._decode = msgspec.json.Decoder(fields).decode

    def __call__(self, message: bytes) -> Raw:
        """The kept fields of a message that is known to be a JSON object, as one line of JSON."""
        kept = msgspec.json.encode(self._decode(message))
        # Only the fields that a record uses have been checked for UTF-8, and these may be others.
        valid = kept if kept.isascii() else kept.decode(errors="replace").encode()
        return Raw(valid.replace(b"\n", b" ").replace(b"\r", b" "))
