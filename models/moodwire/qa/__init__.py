"""Q&A pairs: opinion or fact, which way it leans, and what it is about."""
