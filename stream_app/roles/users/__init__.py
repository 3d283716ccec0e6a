"""The users role: the user-link table in Kafka, its owners and their metrics."""
