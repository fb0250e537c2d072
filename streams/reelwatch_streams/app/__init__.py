"""The two Faust agents, embedded and on Kafka."""
