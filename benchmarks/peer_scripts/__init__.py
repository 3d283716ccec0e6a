"""The peers' programs. They import nothing of Moodwire, since most run in an environment without it."""
