"""All that is written to a topic: records, events and their schemas."""
