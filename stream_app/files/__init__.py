"""Reading files as a stream of JSON messages, and writing results to files."""
