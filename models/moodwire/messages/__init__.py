"""The messages that come in and go out, each defined once."""
