"""The posts model, which joins text, topics and emotions, and the pipeline that serves it."""
