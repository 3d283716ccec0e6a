"""The input fields that are copied into a result, under `kept`."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import UNSET, Raw

from moodwire.errors import UsageError
from moodwire.ingest.paths import Paths
from moodwire.messages.batch import Translation


class FieldCopier:
    """Copies the named fields as they were written, so that no number loses a digit.

    A name with dots is a path, unless the message has a field of that very name.

    >>> copy = FieldCopier(["lang", "site", "by.name"])
    >>> bytes(copy(b'{"text": "hello", "lang": "en", "by": {"name": "ada"}}'))
    b'{"lang":"en","by.name":"ada"}'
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
        self._paths = {field: Paths([name], Raw) for field, name in rename.items() if "." in name}

    def __call__(self, message: bytes) -> Raw:
        """The kept fields of a message that is known to be a JSON object, as one line of JSON."""
        message = message.original if type(message) is Translation else message
        fields = self._decode(message)
        for field, path in self._paths.items():
            with suppress(msgspec.ValidationError):
                if getattr(fields, field) is UNSET and (found := path(message)[0]) is not None:
                    setattr(fields, field, found)
        kept = msgspec.json.encode(fields)
        # Only the fields that a record uses have been checked for UTF-8, and these may be others.
        valid = kept if kept.isascii() else kept.decode(errors="replace").encode()
        return Raw(valid.replace(b"\n", b" ").replace(b"\r", b" "))
