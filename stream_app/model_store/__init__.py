"""The models that workers share through Kafka, and which version of each is serving."""
