"""The shapes of well-known sources. Each preset's `read(kind, item)` gives the events in an item."""
