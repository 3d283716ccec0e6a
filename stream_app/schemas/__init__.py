"""JSON Schemas of the public Kafka topics, and the message reference. Both are generated."""
