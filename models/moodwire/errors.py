"""The errors that users are meant to see, each with a message of one line that names the cause."""


class MoodwireError(Exception):
    """Something that the user can mend. The command line prints it and exits with 1."""


class UsageError(MoodwireError):
    """A wrong argument or setting. The command line exits with 2."""


class BadRecordError(MoodwireError, ValueError):
    """One record cannot be used. Its neighbours are not affected."""
