"""Sentiment models for posts, users and Q&A pairs."""
