"""Reading and writing Kafka a batch at a time."""
