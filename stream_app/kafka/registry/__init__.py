"""Avro, Protobuf and JSON Schema through a Schema Registry: for inputs, and for results in Avro."""
