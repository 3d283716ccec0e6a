"""The pipelines as the settings describe them, so that the worker and the file commands agree."""
