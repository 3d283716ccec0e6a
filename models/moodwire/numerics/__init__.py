"""Numerical building blocks that know nothing of sentiment: kernels, products, L-BFGS and hash tables."""
