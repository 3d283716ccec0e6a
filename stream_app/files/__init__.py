"""Files as people save them, read as a stream of JSON messages; and results written as a table."""
