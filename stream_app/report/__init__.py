"""The report: one page that says how each subject is doing, what changed, and why."""
