"""The posts role and its metrics."""
