"""The service: the Faust worker, its Kafka plumbing and the command line."""
