"""The catalog topic, and the local catalog that is kept equal to it."""
