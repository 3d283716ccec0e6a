"""From raw messages to checked records, in three steps.

1. `decoding` makes plain JSON of each message, whatever serializer wrote it.
2. `translator` makes native messages of a source's own, by a preset or a field mapping, and joins them.
3. `reading` checks each native message, and gives it an id, a time and a version.
"""
