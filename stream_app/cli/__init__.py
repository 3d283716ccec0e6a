"""The `moodwire` command, a module for each subcommand."""
