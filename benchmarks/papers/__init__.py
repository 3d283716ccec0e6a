"""The three papers' methods and published figures, beside ours and the baselines'."""
