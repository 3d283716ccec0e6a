"""Transformer encoders of the BERT family, run in eight bits on the CPU."""
