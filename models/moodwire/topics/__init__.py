"""The biterm topic model (Cheng, Yan, Lan and Guo 2014)."""
