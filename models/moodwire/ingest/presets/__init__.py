"""The shapes of well-known sources. Each module has `read(kind, item)`, which gives an item's events."""
