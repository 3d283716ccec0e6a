"""The worker: one process that runs roles, each a Faust App with a consumer group of its own."""
