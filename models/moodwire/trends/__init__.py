"""Each subject's windows of time, and alerts on what is unusual in them."""
