"""The Kafka back end, on kafka-python."""
