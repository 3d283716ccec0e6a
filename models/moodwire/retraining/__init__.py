"""Retraining without getting worse: the buffer of labels, paired comparisons of models, and the gate."""
