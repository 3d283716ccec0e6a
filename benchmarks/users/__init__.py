"""The benchmarks of user sentiment."""
