"""Seeded scripts that rebuild the starter models."""
