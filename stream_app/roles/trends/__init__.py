"""The trends role: each subject's hours, and alerts."""
