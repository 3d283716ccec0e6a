"""Retraining while serving: the buffer's intake, the trainer and its child, the model store, and the swap."""
