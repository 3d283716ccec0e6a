"""Faults on a real three-node Kafka and on workers with every role, and then a check of all that came out."""
