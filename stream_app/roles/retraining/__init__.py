"""Retraining while serving: the label buffer, the trainer and its child process."""
